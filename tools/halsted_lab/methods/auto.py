"""`--method auto`: the plainest model, unless the inner loop shows another to be clearly better.

With 8 to 40 people, the best of many models in a cross-validation is mostly the luckiest.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from halsted.errors import InputError
from halsted.features.families import EVERY_FAMILY
from halsted.scoring.summary import signatures
from halsted.trial import Floats
from halsted_lab.dataset import Dataset
from halsted_lab.methods import METHODS, RIVALS
from halsted_lab.methods.base import Export, Indices, Learner, Model, Training
from halsted_lab.methods.neighbour import neighbours
from halsted_lab.methods.ridge import DURATION, Ridge, clearly_less
from halsted_lab.metrics import sharpness

INNER_FOLDS = 4
_BY_LUCK = 0.025  # the chance that any of the rivals wins, if none is better
_PACE = 0.8  # of the error so far; a rival that cuts less will hardly end up clearly better


def auto(dataset: Dataset) -> "Auto":
    rivals: list[Learner] = []
    with suppress(InputError):  # they do not suit these recordings
        rivals += neighbours(dataset, EVERY_FAMILY)
    for name in RIVALS:
        with suppress(InputError):
            rivals.append(METHODS[name](dataset))
    described = zip(dataset.overviews, dataset.each(signatures), strict=True)
    return Auto(Ridge([overview.measurements | signature for overview, signature in described]), rivals)


def duration_alone(dataset: Dataset) -> Learner:
    return Ridge([{"time_s": overview.measurements["time_s"]} for overview in dataset.overviews], [DURATION])


class Auto(Learner):
    def __init__(self, ridge: Ridge, rivals: Sequence[Learner]) -> None:
        self._ridge, self._rivals = ridge, rivals

    def fit(self, training: Training) -> Model:
        plain = self._ridge.fit(training)
        people, errors = len(set(training.people)), _errors(plain.inner_scores, training)
        if people < INNER_FOLDS or not self._rivals or not errors.any():
            return plain
        # Student's t, shared among the rivals: the fewer the people, the larger the lead must be.
        margin = stdtrit(people - 1, 1 - _BY_LUCK / len(self._rivals))
        raced = ((rival, _race(rival, training, errors)) for rival in self._rivals)
        better = [
            (rival, scores)
            for rival, scores in raced
            if scores is not None and clearly_less(_errors(scores, training), errors, training, margin)
        ]
        if not better:
            return plain
        rival, scores = min(better, key=lambda one: _errors(one[1], training).sum())
        model = rival.fit(training)
        return _Rescaled(model, sharpness(scores, training.labels)) if training.classes else model


def _errors(scores: Floats, rated: Training) -> Floats:
    errors = scores.argmax(axis=1) != rated.labels if rated.classes else np.abs(scores[:, 0] - rated.labels)
    return np.asarray(errors, np.float64)


def _race(rival: Learner, training: Training, errors: Floats) -> Floats | None:
    """The rival's scores in the inner loop. It drops out as soon as it falls off the pace."""
    scores, lead = np.zeros((len(errors), training.classes or 1)), 0.0
    for inner, test in training.folds(INNER_FOLDS):
        if not len(inner.rows):
            return None
        scores[test] = rival.fit(inner).scores(training.rows[test])
        lead += _PACE * errors[test].sum() - _errors(scores[test], training.only(test)).sum()
        if lead < 0:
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
