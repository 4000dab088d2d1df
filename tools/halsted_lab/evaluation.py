"""How well a method does on people it has not seen, and whether guessing could have done as well."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.model_selection import KFold

from halsted.scoring.verdict import Card
from halsted.trial import Floats
from halsted_lab import metrics
from halsted_lab.methods.base import Indices, Learner, Split, Training, half_of
from halsted_lab.metrics import Labels
from halsted_lab.work import in_parallel

ALPHA = 0.05
PERMUTATIONS = 99
HOLD_OUTS = 20
VALIDATED = 0.1  # of what is not held out
_BATCHES = (11, 22, 33, 33)  # of permutations; the test stops once the answer can only be no


@dataclass(frozen=True, eq=False)
class Outcome:
    """The rows that were tested, and what the models that had not seen them said."""

    tested: Training
    scores: Floats
    validation: "Outcome | None" = None  # of a hold-out

    @property
    def predicted(self) -> Labels:
        return np.asarray(self.scores.argmax(axis=1) if self.tested.classes else self.scores[:, 0])

    @property
    def merit(self) -> float:
        """What the permutation test compares. Higher is better."""
        truth = self.tested.labels
        if self.tested.classes:
            return metrics.balanced_accuracy(truth, self.predicted)
        return -metrics.mae(truth, self.predicted)

    def figures(self) -> dict[str, float]:
        pair = (
            (metrics.accuracy, metrics.balanced_accuracy)
            if self.tested.classes
            else (metrics.spearman, metrics.mae)
        )
        return {metric.__name__: metric(self.tested.labels, self.predicted) for metric in pair}

    def confusion(self) -> Indices:
        return metrics.confusion(self.tested.labels, self.predicted, self.tested.classes)

    def per_class(self, classes: Sequence[str]) -> dict[str, dict[str, float | None]]:
        counts = self.confusion()
        totals = {"precision": counts.sum(axis=0), "recall": counts.sum(axis=1)}
        return {
            name: {
                what: float(counts[i, i] / total[i]) if total[i] else None for what, total in totals.items()
            }
            for i, name in enumerate(classes)
        }

    def interval(self, metric: metrics.Metric) -> tuple[float, float]:
        return metrics.interval(metric, self.tested.labels, self.predicted, self.tested.people)


def cross_validate(learner: Learner, everything: Training, split: Split = "person") -> Outcome:
    if split.startswith("hold-out"):
        return _held_out(learner, everything, int(split.removeprefix("hold-out")))
    (outcome,) = _outcomes(learner, everything, split, [everything.labels], "Testing")
    return outcome


def by_the_paper(learner: Learner, everything: Training, split: Split = "trial") -> Outcome:
    """Optimistic: it is tuned with the test rows in view, unless they are held out."""
    tuned = learner if split.startswith("hold-out") else learner.tuned_on(everything, split)
    return cross_validate(tuned, everything, split)


def card(learner: Learner, unseen: Outcome) -> Card:
    tested, p_value = unseen.tested, permutation_test(learner, unseen)
    return Card(
        people=len(set(tested.people)),
        trials=len(tested.rows),
        **unseen.figures(),
        interval=unseen.interval(metrics.balanced_accuracy if tested.classes else metrics.mae),
        p_value=p_value,
        beats_baseline=p_value <= ALPHA,
    )


def permutation_test(learner: Learner, unseen: Outcome) -> float:
    """The chance of doing as well with shuffled labels. Each shuffle repeats all the selection and tuning."""
    random = np.random.default_rng(0)
    tried = as_good = 0
    for size in _BATCHES:
        shuffles = [shuffled(unseen.tested, random) for _ in range(size)]
        title = f"Shuffling labels, {tried + size} of {PERMUTATIONS}"
        outcomes = _outcomes(learner, unseen.tested, "person", shuffles, title)
        tried += size
        as_good += sum(outcome.merit >= unseen.merit - 1e-12 for outcome in outcomes)
        if (as_good + 1) / (PERMUTATIONS + 1) > ALPHA:
            break
    return (as_good + 1) / (tried + 1)


def shuffled(everything: Training, random: np.random.Generator) -> Labels:
    """Labels that keep the study's structure and have nothing to do with the motion."""
    labels = everything.labels
    trials_of = [np.flatnonzero(everything.people == person) for person in np.unique(everything.people)]
    within = all(set(labels[trials]) == set(labels) for trials in trials_of)
    # A person's trials resemble each other, so people trade all of their labels at once.
    donors = np.arange(len(trials_of)) if within else random.permutation(len(trials_of))
    result = np.empty_like(labels)
    for trials, donor in zip(trials_of, donors, strict=True):
        result[trials] = np.resize(random.permutation(labels[trials_of[donor]]), len(trials))
    return result


def _outcomes(
    learner: Learner, everything: Training, split: Split, labelings: Sequence[Labels], title: str
) -> list[Outcome]:
    def run(fold: tuple[Training, Indices]) -> Floats:
        # The labelings are the inner loop, so that a learner can keep what it worked out for the fold's rows.
        training, test = fold
        kept = np.isin(everything.rows, training.rows)
        return np.array(
            [_scores(learner, replace(training, labels=y[kept]), everything.rows[test]) for y in labelings]
        )

    folds = folds_of(everything, split)
    positions = np.concatenate([test for _, test in folds])
    order = positions.argsort(kind="stable")
    scores = np.concatenate(in_parallel(run, folds, title), axis=1)[:, order]
    return [
        Outcome(replace(everything, labels=labels).only(positions[order]), one)
        for labels, one in zip(labelings, scores, strict=True)
    ]


def _held_out(learner: Learner, everything: Training, percent: int) -> Outcome:
    """Zia et al.'s Tables 8 and 9. Neither the test rows nor the validation rows select or train."""
    random, count = np.random.default_rng(0), len(everything.rows)
    tested = max(1, count * percent // 100)
    unseen = tested + max(1, round(VALIDATED * (count - tested)))
    folds, validates = [], []
    for _ in range(HOLD_OUTS):
        out = random.permutation(count)[:unseen]
        training, people = everything.only(everything.apart_from(out)), everything.people[out]
        for half in np.unique(half_of(people)):  # so that no video is scored by a codebook that saw it
            own = np.flatnonzero(half_of(people) == half)
            folds.append((replace(training, tested=frozenset(people[own].tolist())), out[own]))
            validates.append(own >= tested)
    found = in_parallel(lambda fold: _scores(learner, fold[0], everything.rows[fold[1]]), folds, "Testing")
    positions, scores = np.concatenate([out for _, out in folds]), np.concatenate(found)
    aside = np.concatenate(validates)
    validation = Outcome(everything.only(positions[aside]), scores[aside])
    return Outcome(everything.only(positions[~aside]), scores[~aside], validation)


def _scores(learner: Learner, training: Training, rows: Indices) -> Floats:
    if not len(training.rows):  # everyone else only operated with this person
        return np.zeros((len(rows), training.classes or 1))
    scores = learner.fit(training).scores(rows)
    return scores if training.classes else scores.clip(training.labels.min(), training.labels.max())


def folds_of(everything: Training, split: Split) -> list[tuple[Training, Indices]]:
    if split == "person":
        return list(everything.folds())
    count = len(everything.rows)
    folds = count if split == "trial" else min(count, int(split.removesuffix("-fold")))
    splitter = KFold(folds, shuffle=True, random_state=0)
    return [
        (everything.only(everything.apart_from(test)), test) for _, test in splitter.split(everything.rows)
    ]
