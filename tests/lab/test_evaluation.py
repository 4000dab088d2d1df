from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chi2, spearmanr

from halsted.scoring.grading import chances
from halsted_lab import metrics
from halsted_lab.assessment import calibrated
from halsted_lab.evaluation import ALPHA, HOLD_OUTS, cross_validate, permutation_test, shuffled
from halsted_lab.methods.auto import Auto
from halsted_lab.methods.base import Learner, Model, Training, half_of
from halsted_lab.methods.neighbour import Neighbour, Table
from halsted_lab.methods.ridge import DESIGNS, Ridge
from halsted_lab.targets import read_target
from halsted_sim.tables import planted_study


def as_number(everything):
    noise = np.random.default_rng(0).normal(0, 2, len(everything.rows))
    return replace(everything, labels=10 + 8 * everything.labels + noise, classes=0)


@pytest.mark.parametrize("kind", [lambda t: t, lambda t: replace(t, ordered=False), as_number])
def test_a_persons_own_labels_cannot_change_their_predictions(kind):
    learner, everything = planted_study(0, effect=0.8, people=9)
    everything = kind(everything)
    before = cross_validate(learner, everything).scores
    for person in range(9):
        own = everything.people == person
        changed = (everything.labels + 1) % 3 if everything.classes else everything.labels + 100
        after = cross_validate(
            learner, replace(everything, labels=np.where(own, changed, everything.labels))
        ).scores
        assert (after[own] == before[own]).all()
        assert (after[~own] != before[~own]).any()


class Oracle(Learner, Model):
    """Knows every answer, and notes what it was trained and tested on."""

    def __init__(self, answers, rows=(), log=None):
        self.answers, self.rows, self.log = answers, rows, [] if log is None else log

    def fit(self, training):
        return Oracle(self.answers, training.rows, self.log)

    def scores(self, rows):
        self.log.append((self.rows, rows))
        return np.eye(3)[self.answers[rows]] if self.answers.dtype.kind == "i" else self.answers[rows, None]

    def export(self):
        raise NotImplementedError


@pytest.mark.parametrize("split", ["person", "trial", "5-fold", "hold-out 30"])
def test_the_halves_of_a_shared_operation_never_train_for_each_other(split):
    _, everything = planted_study(0, effect=0)
    recordings = (everything.rows + 1) // 2  # each person shares one with the next
    oracle = Oracle(everything.labels)
    assert cross_validate(oracle, replace(everything, recordings=recordings), split).merit == 1
    for trained, tested in oracle.log:
        assert not set(recordings[trained]) & set(recordings[tested])
        assert split != "person" or not set(everything.people[trained]) & set(everything.people[tested])


@pytest.mark.parametrize("design", [DESIGNS[0], DESIGNS[-1]])
def test_the_inner_loops_shortcut_equals_refitting_without_each_person(design):
    random = np.random.default_rng(0)
    rows = np.arange(12)
    training = Training(rows, random.normal(size=12), rows // 3, (rows + 1) // 2, classes=0)
    table = [
        {"time_s": random.lognormal(), "signature.a": random.normal(), "b": random.normal()} for _ in rows
    ]
    fitted = Ridge(table, [design]).fit(training)
    scaled, mean = fitted.prepared.scaled, training.labels.mean()
    gram = (
        np.exp(-np.square(scaled[:, None] - scaled).sum(axis=2) / 2) if design.curved else scaled @ scaled.T
    )
    for inner, test in training.folds():
        penalised = gram[np.ix_(inner.rows, inner.rows)] + fitted.prepared.penalty * np.eye(len(inner.rows))
        expected = gram[np.ix_(test, inner.rows)] @ np.linalg.solve(penalised, inner.labels - mean) + mean
        assert fitted.inner_scores[test, 0] == pytest.approx(expected)


def test_auto_keeps_the_plain_model_unless_a_rival_is_clearly_better():
    studies = [planted_study(seed, effect=0.5) for seed in range(20)]
    plain = [getattr(learner.fit(everything), "prepared", None) for learner, everything in studies]
    assert sum(bool(one and one.design is DESIGNS[0]) for one in plain) >= 15

    everything = studies[0][1]
    useless = Ridge([{"time_s": 1.0 + row % 2} for row in everything.rows])
    for rated, perfect in (everything, 1), (as_number(everything), 0):
        rivals = [Oracle(np.roll(rated.labels, 2)), Oracle(rated.labels)]
        assert cross_validate(Auto(useless, rivals), rated).merit == pytest.approx(perfect, abs=0.2)


def test_the_nearest_neighbour_selects_features_for_a_number():
    random, rows = np.random.default_rng(0), np.arange(60)
    values = random.normal(size=(60, 30))
    rated = Training(rows, 18 + 5 * values[:, 7], rows // 2, rows, classes=0)
    assert np.bincount(rated.in_levels().labels).tolist() == [20, 20, 20]
    table = Table([f"f{index}" for index in range(30)], values)
    learner = Neighbour("entropy", lambda _: table, lambda _: table)
    assert learner.fit(rated).columns[0] == 7
    assert cross_validate(learner, rated).figures()["spearman"] > 0.5


def test_a_hold_out_validates_on_a_tenth_of_the_rest_and_names_the_half_that_it_tests():
    class Watched(Oracle):
        def fit(self, training):
            log.append(training)
            return super().fit(training)

    log, everything = [], planted_study(0, effect=0, people=25)[1]
    outcome = cross_validate(Watched(everything.labels), everything, "hold-out 40")
    assert (len(outcome.tested.rows), len(outcome.validation.tested.rows)) == (20 * HOLD_OUTS, 3 * HOLD_OUTS)
    assert outcome.merit == outcome.validation.merit == 1
    assert {len(training.rows) for training in log} == {27}
    assert {len(set(half_of(np.array(list(training.tested))))) for training in log} == {1}


def test_noise_seldom_beats_the_baseline_and_a_real_effect_does():
    def passes(effect, seeds, kind=lambda everything: everything):
        studies = (planted_study(seed, effect, people=12) for seed in range(seeds))
        return sum(permutation_test(one, cross_validate(one, kind(rated))) <= ALPHA for one, rated in studies)

    assert passes(effect=0, seeds=10) <= 2
    assert passes(effect=0, seeds=10, kind=as_number) <= 2
    assert passes(effect=2, seeds=1) == passes(effect=2, seeds=1, kind=as_number) == 1


def test_probabilities_hold_for_new_people():
    stated, right = [], []
    for seed in range(30):
        learner, everyone = planted_study(seed, effect=0.8, people=60)
        study, new = everyone.only(everyone.people < 18), everyone.only(everyone.people >= 18)
        scale = calibrated(cross_validate(learner, study), ["a", "b", "c"])
        found = chances(learner.fit(study).scores(new.rows), scale)
        stated += list(found.max(axis=1))
        right += list(found.argmax(axis=1) == new.labels)
    for half in np.array_split(np.argsort(stated), 2):
        assert np.mean(np.array(stated)[half]) == pytest.approx(np.mean(np.array(right)[half]), abs=0.1)


def test_shuffling_keeps_the_studys_structure():
    random = np.random.default_rng(0)
    _, everything = planted_study(0, 0)
    traded = shuffled(everything, random)
    assert (traded[::2] == traded[1::2]).all()
    assert sorted(traded) == sorted(everything.labels) != list(traded)

    each_has_both = everything.rows % 2
    within = shuffled(replace(everything, labels=each_has_both), random)
    assert (within[::2] != within[1::2]).all()
    assert (within != each_has_both).any()


def test_copying_a_persons_trials_does_not_narrow_the_interval():
    truth, predicted, people = np.zeros(12, int), np.arange(12) % 3 // 2, np.arange(12)
    copied = (np.repeat(one, 10) for one in (truth, predicted, people))
    assert metrics.interval(metrics.accuracy, *copied) == metrics.interval(
        metrics.accuracy, truth, predicted, people
    )


def test_spearman_and_mcnemar():
    a, b = np.random.default_rng(0).integers(5, size=(2, 40))
    assert metrics.spearman(a, b) == pytest.approx(spearmanr(a, b).statistic)
    first = np.repeat([True, False, True], [120, 90, 50])
    second = np.repeat([False, True, True], [120, 90, 50])
    assert metrics.mcnemar(first, second) == pytest.approx(chi2.sf((120 - 90 - 1) ** 2 / 210, 1), rel=0.02)


@pytest.mark.parametrize(
    ("name", "cells", "classes", "ordered"),
    [
        ("OP", "1 2", ["beginner"], True),
        ("tissue", "1 2.5 4 5", ["beginner", "intermediate", "expert"], True),
        ("level", "E N I", ["N", "I", "E"], True),
        ("role", "Faculty Trainee", ["Trainee", "Faculty"], True),
        ("group", "10 9", ["9", "10"], True),
        ("exercise", "row press", ["press", "row"], False),
        ("grs", "6 12 19 30", [], True),
    ],
)
def test_what_a_column_means(name, cells, classes, ordered):
    target = read_target(name, None, [*cells.split(), None], [""] * (len(cells.split()) + 1), ())
    assert (target.classes, target.ordered) == (classes, ordered)
    assert np.isnan(target.values[-1])
