"""Fits a Gaussian-mixture HMM, with the station's own kernel for the expectation step."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans

from halsted.features.septoplasty_methods.hmm import Counts, Hmm, Sequences, spread
from halsted.trial import Floats

_MOST_PIECES = 100  # a quarter of an hour
_MOST_STEPS = 20
_LEAST_GAIN = 0.005  # in log-likelihood per frame
_FLOOR = 0.01  # of the variance of all the frames
_NEVER = 1e-6  # the count of what was not seen, so that nothing is impossible


def fit_hmm(parts: Sequence[Sequences], states: int, mixtures: int) -> Hmm:
    pieces = [piece for part in parts for piece in part.pieces()]
    sample = Sequences.of([pieces[index] for index in spread(len(pieces), _MOST_PIECES)])
    model, before = _first_guess(sample.frames, states, mixtures), -np.inf
    for _ in range(_MOST_STEPS):
        likelihood, counts = model.expect(sample)
        if likelihood - before < _LEAST_GAIN * len(sample.frames):
            break
        model, before = maximise(counts, model, prior_frames=_NEVER), likelihood
    return model


def maximise(counts: Counts, prior: Hmm, prior_frames: float) -> Hmm:
    """The second half of a step. Each Gaussian also counts `prior_frames` of its own in `prior`."""
    frames = counts.frames[..., None] + prior_frames
    sums = counts.sums + prior_frames * prior.mean
    squares = counts.squares + prior_frames * (prior.variance + prior.mean**2)
    overall_mean, overall_square = (each.sum(axis=(0, 1)) / frames.sum() for each in (sums, squares))
    return Hmm(
        _probabilities(counts.starts + prior_frames * prior.start),
        _probabilities(counts.moves + prior_frames * prior.transition),
        _probabilities(counts.frames + prior_frames * prior.weight),
        sums / frames,
        np.maximum(squares / frames - (sums / frames) ** 2, _floor(overall_square - overall_mean**2)),
    )


def coefficients(model: Hmm) -> Counts:
    """Times the counts of some sequences, they sum to a bound on its log-likelihood: Baum's Q function."""
    offset = (np.log(2 * np.pi * model.variance) + model.mean**2 / model.variance).sum(axis=2)
    level = np.log(model.weight) - offset / 2
    slope, curve = model.mean / model.variance, -0.5 / model.variance
    return Counts(np.log(model.start), np.log(model.transition), level, slope, curve)


def _first_guess(frames: Floats, states: int, mixtures: int) -> Hmm:
    """Each state takes the frames nearest a centre of k-means, and puts its Gaussians on some of them."""
    floor = _floor(frames.var(axis=0))
    distances = KMeans(states, n_init=1, max_iter=20, random_state=0).fit_transform(frames / np.sqrt(floor))
    near = frames[np.argsort(distances.T, kind="stable")[:, : len(frames) // states]]
    mean = near[:, np.random.default_rng(0).permutation(near.shape[1])[np.arange(mixtures) % near.shape[1]]]
    variance = np.maximum(near.var(axis=1, keepdims=True), floor).repeat(mixtures, axis=1)
    start, transition, weight = np.ones(states), 1 + states * np.eye(states), np.ones((states, mixtures))
    return Hmm(_probabilities(start), _probabilities(transition), _probabilities(weight), mean, variance)


def _floor(variance: Floats) -> Floats:
    return _FLOOR * variance + 1e-9


def _probabilities(counts: Floats) -> Floats:
    return np.asarray((counts + _NEVER) / (counts + _NEVER).sum(axis=-1, keepdims=True))
