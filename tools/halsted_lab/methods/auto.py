"""`--method auto`: the plainest model, unless the inner loop shows another to be clearly better.

With 8 to 40 people, the best of many models in a cross-validation is mostly the luckiest.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from halsted.errors import InputError
from halsted.scoring.summary import signatures
from halsted.trial import Floats
from halsted_lab.dataset import Dataset
from halsted_lab.methods import METHODS, RIVALS
from halsted_lab.methods.base import Export, Indices, Learner, Model, Training
from halsted_lab.methods.ridge import DURATION, Ridge, clearly_less
from halsted_lab.metrics import sharpness

INNER_FOLDS = 4


def auto(dataset: Dataset) -> "Auto":
    rivals = []
    for name in RIVALS:
        with suppress(InputError):  # it does not suit these recordings
            rivals.append(METHODS[name](dataset))
    described = zip(dataset.overviews, dataset.each(signatures), strict=True)
    return Auto(Ridge([overview.measurements | signature for overview, signature in described]), rivals)


def duration_alone(dataset: Dataset) -> Learner:
    return Ridge([{"time_s": overview.measurements["time_s"]} for overview in dataset.overviews], [DURATION])


class Auto(Learner):
    regresses = True

    def __init__(self, ridge: Ridge, rivals: Sequence[Learner]) -> None:
        self._ridge, self._rivals = ridge, rivals

    def fit(self, training: Training) -> Model:
        plain = self._ridge.fit(training)
        best: Model = plain
        if len(set(training.people)) < INNER_FOLDS or not training.classes:
            return best
        wrong = (plain.inner_scores.argmax(axis=1) != training.labels).astype(float)
        for rival in self._rivals:
            if (scores := _race(rival, training, wrong)) is not None:
                theirs = (scores.argmax(axis=1) != training.labels).astype(float)
                if clearly_less(theirs, wrong, training):
                    best, wrong = _Rescaled(rival.fit(training), sharpness(scores, training.labels)), theirs
        return best


def _race(rival: Learner, training: Training, wrong: Floats) -> Floats | None:
    """The rival's scores in the inner loop. It drops out as soon as it has made no fewer mistakes."""
    scores, lead = np.zeros((len(wrong), training.classes)), 0.0
    for inner, test in training.folds(INNER_FOLDS):
        if not len(inner.rows):
            return None
        scores[test] = rival.fit(inner).scores(training.rows[test])
        lead += wrong[test].sum() - np.sum(scores[test].argmax(axis=1) != training.labels[test])
        if lead <= 0:
            return None
    return scores


@dataclass(frozen=True)
class _Rescaled(Model):
    """Scores as log-likelihoods, so that folds which chose differently can be calibrated together."""

    model: Model
    factor: float

    def scores(self, rows: Indices) -> Floats:
        return self.factor * self.model.scores(rows)

    def export(self) -> Export:
        export = self.model.export()
        return replace(export, factor=self.factor * export.factor)
