"""Ridge regression on measurements and signatures, in a few fixed designs that run from plain to rich.

Levels of skill are regressed as one number, which needs far fewer people than telling each from the others.
Everything that does not depend on the labels is worked out once for a fold, including the matrix that gives
each person's prediction from the other people's labels. So the inner loop costs one product.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from os import cpu_count
from typing import NamedTuple

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.linear_model import Ridge as LinearRidge

from halsted.scoring.summary import Scaling, is_signature, on_log_scale
from halsted.trial import Floats
from halsted_lab.methods.base import Export, Indices, Learner, Model, Source, Training, Voter

# Time, distance and the number of movements are what most often tells surgeons apart (Datta et al. 2001).
_EFFORT = ("path_mm", "movements", "rotation_deg", "strokes")
_MOSTLY = 0.8  # a feature is used if this share of the trials has it
_LEAST_LOG_SPREAD = 0.05  # trials that a timer stopped differ in length only by noise
_LEAST_SLOPE = 0.05
_UNSEEN_CLASS = -10.0
_CLEARLY = 2.0  # standard errors, over people
_WORTHWHILE = 0.05  # of the error


class Design(NamedTuple):
    name: str
    shares: Mapping[str, float]  # of the variance, by group of features
    penalty: float  # 1 expects the features to explain half of what differs between people
    curved: bool = False  # a Gaussian kernel, in place of a straight line


_PLAIN = {"time": 0.25, "effort": 0.25, "measurements": 0.5}
_RICH = {"time": 0.05, "effort": 0.05, "measurements": 0.1, "signature": 0.8}
DURATION = Design("duration", {"time": 1}, 1)
DESIGNS = (
    Design("the measurements", _PLAIN, 1),
    Design("time and effort", {"time": 0.5, "effort": 0.5}, 1),
    Design("the measurements, lightly held", _PLAIN, 0.1),
    Design("measurements and signatures", _RICH, 0.1, curved=True),
    Design("signatures", {"signature": 1}, 0.01, curved=True),
)


@dataclass(frozen=True, eq=False)
class _Prepared:
    """A design on one set of training rows."""

    design: Design
    columns: Indices
    scaling: Scaling
    scaled: Floats  # of the training rows
    penalty: float
    inverse: Floats  # of the penalised kernel
    from_others: Floats  # labels to predictions, each made without that person

    def kernel(self, values: Floats) -> Floats:
        return _kernel(self.scaling(values[:, self.columns]), self.scaled, self.design.curved)


class Ridge(Learner):
    def __init__(self, rows: Sequence[Mapping[str, float]], designs: Sequence[Design] = DESIGNS) -> None:
        self.names = sorted({name for row in rows for name in row})
        self.values = np.array([[row.get(name, np.nan) for name in self.names] for row in rows])
        signature = np.array([is_signature(name) for name in self.names])
        self._groups = {
            "time": np.array([name == "time_s" for name in self.names]),
            "effort": np.array([name.rpartition(".")[2] in _EFFORT for name in self.names]),
            "measurements": ~signature,
            "signature": signature,
        }
        self._designs = [one for one in designs if signature.any() or not one.curved]
        self._prepared = lru_cache(maxsize=2 * (cpu_count() or 1))(self._prepare)

    def fit(self, training: Training) -> "Fitted":
        """Keeps the first design until another is clearly better."""
        key = (tuple(one.tolist()) for one in (training.rows, training.people, training.recordings))
        codes = _codes(training)
        wanted = codes[training.labels] if training.classes else training.labels[:, None]
        mean = wanted.mean(axis=0)
        best, *others = self._prepared(*key)

        def errors(prepared: _Prepared) -> Floats:
            return np.asarray(np.square(prepared.from_others @ (wanted - mean) - (wanted - mean)).sum(axis=1))

        least = errors(best)
        for other in others:
            if clearly_less(theirs := errors(other), least, training):
                best, least = other, theirs
        unseen = best.from_others @ (wanted - mean)
        if training.classes:
            mixing, offset = _discriminant(unseen, codes - mean, training.labels)
        else:
            mixing, offset = np.eye(1), mean
        return Fitted(self, best, (wanted - mean) @ mixing, offset, unseen @ mixing + offset)

    def _prepare(
        self, rows: tuple[int, ...], people: tuple[int, ...], recordings: tuple[int, ...]
    ) -> list[_Prepared]:
        values, person, recording = self.values[list(rows)], np.array(people), np.array(recordings)
        usable = np.isfinite(values).mean(axis=0) >= _MOSTLY
        values = np.where(usable, values, 0)
        # Times, lengths and counts differ between people by factors, not by amounts.
        logged = self._groups["measurements"] & (np.nanmin(values, axis=0) > 0)
        centre, spread = (f(on_log_scale(values, logged), axis=0) for f in (np.nanmean, np.nanstd))
        usable &= spread > 1e-9 * (1 + np.abs(centre))
        usable |= self._groups["time"]
        spread = np.maximum(spread, np.where(logged, _LEAST_LOG_SPREAD, 1e-9))
        tests = [person == one for one in set(people)]
        folds = [(test, np.isin(recording, recording[test])) for test in tests]

        prepared = []
        for design in self._designs:
            groups = [(self._groups[name] & usable, share) for name, share in design.shares.items()]
            variance = np.sum([members * share / max(1, members.sum()) for members, share in groups], axis=0)
            columns = np.flatnonzero(variance)
            weight = np.sqrt(variance[columns] / variance.sum())
            scaling = Scaling(logged[columns], centre[columns], spread[columns], weight)
            scaled = scaling(values[:, columns])
            penalty = design.penalty * len(rows) / len(tests)  # more trials of the same people prove little
            penalised = _kernel(scaled, scaled, design.curved) + penalty * np.eye(len(rows))
            inverse = np.asarray(np.linalg.inv(penalised), np.float64)
            from_others = np.eye(len(rows))
            for test, out in folds:
                from_others[test] -= np.linalg.solve(inverse[out][:, out], inverse[out])[test[out]]
            prepared.append(_Prepared(design, columns, scaling, scaled, penalty, inverse, from_others))
        return prepared


@dataclass(frozen=True, eq=False)
class Fitted(Model):
    ridge: Ridge
    prepared: _Prepared
    wanted: Floats  # the scores that the training rows should have, less the offset
    offset: Floats
    inner_scores: Floats  # of each training row, without its person

    def scores(self, rows: Indices) -> Floats:
        prepared = self.prepared
        return prepared.kernel(self.ridge.values[rows]) @ prepared.inverse @ self.wanted + self.offset

    def export(self) -> Export:
        """scikit-learn fits the same model afresh, so checking the bundle checks this algebra too."""
        prepared, design = self.prepared, self.prepared.design
        names = [self.ridge.names[column] for column in prepared.columns]
        if design.curved:
            estimator = GaussianProcessRegressor(
                RBF(), alpha=prepared.penalty, optimizer=None, normalize_y=True
            )
            estimator.fit(prepared.scaled, self.wanted + self.offset)
        else:
            estimator = LinearRidge(prepared.penalty, fit_intercept=False).fit(prepared.scaled, self.wanted)
            estimator.intercept_ = self.offset
        return Export(
            f"{'kernel ' * design.curved}ridge regression on {design.name} ({len(names)} features)",
            [Source("summary", {"features": names}, asdict(prepared.scaling))],
            [Voter(names, estimator)],
        )


def clearly_less(errors: Floats, than: Floats, training: Training, by: float = _CLEARLY) -> bool:
    """By that many standard errors. It is judged person by person, with every class counting alike."""
    weights = 1 / np.bincount(training.labels)[training.labels] if training.classes else 1
    gains = np.bincount(training.people, weights * (than - errors))[np.bincount(training.people) > 0]
    if len(gains) < 2 or gains.sum() <= _WORTHWHILE * np.sum(weights * than):
        return False
    return bool(gains.mean() > by * gains.std(ddof=1) / np.sqrt(len(gains)))


def _codes(training: Training) -> Floats:
    """What each class is regressed as: its rank, or a column of its own."""
    return np.arange(float(training.classes))[:, None] if training.ordered else np.eye(training.classes)


def _discriminant(unseen: Floats, codes: Floats, labels: Indices) -> tuple[Floats, Floats]:
    """Turns predicted codes into log-likelihoods, so that a rare class is not passed over.

    The penalty draws predictions towards the middle. How far is measured on people who were left out.
    """
    wanted = codes[labels]
    slope = max(_LEAST_SLOPE, np.sum(unseen * wanted) / (np.sum(wanted**2) or 1))
    noise = np.mean(np.square(unseen - slope * wanted)) + 1e-3
    seen = np.bincount(labels, minlength=len(codes)) > 0
    centres = slope * codes * seen[:, None]
    offset = -np.square(centres).sum(axis=1) / (2 * noise)
    return centres.T / noise, np.where(seen, offset, offset.min() + _UNSEEN_CLASS)


def _kernel(a: Floats, b: Floats, curved: bool) -> Floats:
    dots = a @ b.T
    return (
        np.exp(dots - (np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1)) / 2) if curved else dots
    )
