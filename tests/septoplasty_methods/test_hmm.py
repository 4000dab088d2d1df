import numpy as np
import pytest
from hmmlearn.hmm import GMMHMM

from halsted.features.septoplasty import analyse
from halsted.features.septoplasty_methods.hmm import Hmm, Sequences, observe
from halsted.features.septoplasty_methods.paths import View
from halsted_lab.septoplasty.baum_welch import coefficients, fit_hmm, maximise
from halsted_sim.septoplasty import Operation, Surgeon, simulate


def random_model(states, mixtures, seed=0):
    random = np.random.default_rng(seed)
    start, *transition = random.dirichlet(np.ones(states), states + 1)
    weight, shape = random.dirichlet(np.full(mixtures, 9), states), (states, mixtures, 4)
    return Hmm(start, np.array(transition), weight, random.normal(0, 2, shape), random.uniform(0.5, 2, shape))


def peer(model, **options):
    theirs = GMMHMM(*model.weight.shape, covariance_type="diag", init_params="", random_state=0, **options)
    theirs.startprob_, theirs.transmat_, theirs.weights_ = model.start, model.transition, model.weight
    theirs.means_, theirs.covars_ = model.mean, model.variance
    return theirs


def sampled(model, *sizes):
    frames, _ = peer(model).sample(sum(sizes))
    return Sequences(frames, np.cumsum(sizes))


@pytest.mark.parametrize(("states", "mixtures"), [(1, 3), (4, 1), (20, 20)])
def test_the_likelihood_is_hmmlearns_even_with_a_wild_frame(states, mixtures):
    model = random_model(states, mixtures)
    seen = sampled(random_model(3, 2, seed=1), 1, 300, 99)
    seen.frames[50] = 1e4
    assert 400 * model.likelihood_per_frame(seen) == pytest.approx(
        peer(model).score(seen.frames, [1, 300, 99]), abs=1e-5
    )


def test_a_step_of_baum_welch_is_hmmlearns():
    before = random_model(3, 2)
    seen = sampled(before, 400, 300, 300)
    ours = maximise(before.expect(seen)[1], before, prior_frames=0)
    theirs = peer(before, n_iter=1).fit(seen.frames, [400, 300, 300])
    # hmmlearn takes the variance about the means of the step before.
    variance = theirs.covars_ - (theirs.means_ - before.mean) ** 2
    expected = theirs.startprob_, theirs.transmat_, theirs.weights_, theirs.means_, variance
    for found, wanted in zip(vars(ours).values(), expected, strict=True):
        assert found == pytest.approx(wanted, abs=1e-5)


def test_a_fit_explains_new_data_nearly_as_well_as_the_truth():
    truth = random_model(3, 2)
    *training, test = sampled(truth, *[500] * 8, 2000).pieces()
    fitted, test = fit_hmm([Sequences.of(training)], 3, 3), Sequences.of([test])
    assert fitted.likelihood_per_frame(test) > truth.likelihood_per_frame(test) - 0.15


def test_q_is_the_likelihood_where_nothing_is_hidden():
    model, other = random_model(1, 1), random_model(1, 1, seed=1)
    seen = sampled(model, 50, 50)
    bound = np.concatenate(coefficients(other), None) @ np.concatenate(model.expect(seen)[1], None)
    assert bound == pytest.approx(100 * other.likelihood_per_frame(seen))


def test_a_channel_that_never_changes_and_too_many_gaussians_still_fit():
    seen = Sequences.of([np.column_stack([np.arange(30.0), np.ones(30)])])
    assert np.isfinite(fit_hmm([seen], 20, 20).likelihood_per_frame(seen))


def test_a_long_case_is_sampled_from_its_start_to_its_end():
    trial, _ = simulate(Operation(surgeons=(Surgeon("a", 0.5),), seconds=600))
    segments = analyse(trial).parts["a"].segments
    seen = observe(segments, View("world"), "position", normalised=False)
    assert len(seen.frames) <= 2000
    assert seen.frames[0, :3] == pytest.approx(segments[0].world.tip_mm[0], abs=8)
    assert seen.frames[-1, :3] == pytest.approx(segments[-1].world.tip_mm[-1], abs=15)
    assert observe(segments, View(), "velocity", normalised=True).frames.std(axis=0) == pytest.approx(1)
