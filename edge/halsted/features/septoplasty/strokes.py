"""Strokes: the tip lifts from a local minimum of its distance from the septum to the next maximum."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from halsted.errors import InputError
from halsted.features.septoplasty.poses import Indices, runs
from halsted.features.septoplasty.rigid import length
from halsted.trial import Floats

_SMOOTHING_S = 0.06  # a Gaussian's standard deviation
_PROMINENCE_MM = 1.4
_RESTING_MM_PER_S = 0.5
_FLANK = 0.15  # of the rise: the ends of a stroke are looked for outwards from here
_DURATION_S = (0.15, 3.0)
_LONGEST_MM = 30.0
_REACH_MM = 80.0  # from the centre of the nose


@dataclass(frozen=True, eq=False)
class Strokes:
    """One row for each stroke, in order of time."""

    start_s: Floats
    end_s: Floats
    start_mm: Floats  # (S, 3), in the septal frame
    end_mm: Floats
    path_mm: Floats
    segment: Indices  # which of the surgeon's segments holds it

    @classmethod
    def of(cls, time_s: Floats, smooth_mm: Floats, ends: Indices, segment: Indices) -> "Strokes":
        first, last = ends.T
        along_mm = np.append(0, np.cumsum(length(np.diff(smooth_mm, axis=0))))
        path_mm = along_mm[last] - along_mm[first]
        return cls(time_s[first], time_s[last], smooth_mm[first], smooth_mm[last], path_mm, segment)

    @classmethod
    def joined(cls, parts: Sequence["Strokes"]) -> "Strokes":
        none = cls.of(np.empty(0), np.empty((0, 3)), np.empty((0, 2), np.intp), np.empty(0, np.intp))
        return cls(
            *(np.concatenate([getattr(p, field.name) for p in [none, *parts]]) for field in fields(cls))
        )

    def __len__(self) -> int:
        return len(self.start_s)

    @property
    def duration_s(self) -> Floats:
        return self.end_s - self.start_s

    @property
    def height_mm(self) -> Floats:
        """From start to end, as in the paper's formula. It is never 0, because every stroke rises."""
        return length(self.end_mm - self.start_mm)

    @property
    def rise_mm(self) -> Floats:
        return np.abs(self.end_mm[:, 2] - self.start_mm[:, 2])

    @property
    def curvature(self) -> Floats:
        return self.path_mm / self.height_mm


def find_strokes(tip_mm: ArrayLike, rate_hz: float) -> Indices:
    """(S, 2): the first and last sample of each stroke, in (N, 3) positions in the septal frame.

    The origin is the nose's centre, x runs into the face, y along the nose, and z is the septum's normal.
    The strokes may lift towards either sign of z. None crosses a row of NaN.
    """
    tip_mm = np.asarray(tip_mm, np.float64)
    if tip_mm.shape[1:] != (3,):
        raise InputError(f"tip_mm must have the shape (N, 3), not {tip_mm.shape}.")
    if not 0 < rate_hz < math.inf:
        raise InputError(f"rate_hz must be a positive number, not {rate_hz}.")
    found = [np.empty((0, 2), np.intp)]
    for first, end in runs(np.isfinite(tip_mm).all(axis=1)):
        smooth_mm = smooth(tip_mm[first:end], rate_hz)
        z_mm = smooth_mm[:, 2]
        found.append(first + lifts(smooth_mm, lifting_sign(z_mm, offset_hint(z_mm)) * z_mm, rate_hz))
    return np.concatenate(found)


def smooth(values: Floats, rate_hz: float, sigma_s: float = _SMOOTHING_S) -> Floats:
    """A Gaussian moving average down (N, K) values, with the ends held."""
    reach = min(math.ceil(3 * sigma_s * rate_hz), len(values))
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / (sigma_s * rate_hz)) ** 2)
    padded = values.T.take(np.arange(-reach, len(values) + reach), axis=1, mode="clip")
    return np.array([np.convolve(column, weights / weights.sum(), "valid") for column in padded]).T


def offset_hint(z_mm: Floats) -> float:
    """The tip is on the side that it lifts to. But the plane may be misplaced, so this can be outvoted."""
    return float(np.clip(2 * np.median(z_mm), -3, 3))


def lifting_sign(z_mm: Floats, hint: float) -> int:
    """The septum stops every stroke at one level, while the free ends scatter.

    `hint` is other evidence for lifting towards +z, in standard deviations.
    """
    rises = _rises(z_mm)
    if len(rises) >= 4:
        low_mm, high_mm = np.median(np.abs(np.diff(z_mm[rises], axis=0)), axis=0) + 0.1  # below it is noise
        hint += math.log(high_mm / low_mm) * math.sqrt(len(rises)) / 2
    return 1 if hint >= 0 else -1


def lifts(smooth_mm: Floats, distance_mm: Floats, rate_hz: float) -> Indices:
    """The strokes, given the tip's distance from the septum."""
    rises = _rises(distance_mm)
    if not len(rises):
        return rises
    # Noise decides where a pause is lowest, so a stroke starts at the last rest before it rises.
    low_mm, high_mm = distance_mm[rises].T
    flank_mm = _FLANK * (high_mm - low_mm)
    index = np.arange(rises[0, 0], rises[-1, 1] + 1)
    owner = np.searchsorted(rises[:, 0], index, "right") - 1
    rising = np.diff(distance_mm, prepend=np.inf, append=-np.inf) > _RESTING_MM_PER_S / rate_hz
    low = ~rising[index] & (distance_mm[index] <= (low_mm + flank_mm)[owner]) & (index < rises[owner, 1])
    high = ~rising[index + 1] & (distance_mm[index] >= (high_mm - flank_mm)[owner])
    starts = rises[:, 0] - index[0]
    first = np.maximum(rises[:, 0], np.maximum.reduceat(np.where(low, index, 0), starts))
    last = np.minimum.reduceat(np.where(high & (index > first[owner]), index, rises[owner, 1]), starts)
    last = np.minimum(last, rises[:, 1])

    duration_s = (last - first) / rate_hz
    fits = (_DURATION_S[0] <= duration_s) & (duration_s <= _DURATION_S[1])
    fits &= length(smooth_mm[last] - smooth_mm[first]) <= _LONGEST_MM
    fits &= np.maximum(length(smooth_mm[first]), length(smooth_mm[last])) <= _REACH_MM
    return np.asarray(np.column_stack([first, last])[fits])


def _rises(z_mm: Floats) -> Indices:
    """(R, 2): each minimum and the next maximum, ignoring any reversal of less than the prominence."""
    turns = np.flatnonzero(np.diff(np.diff(z_mm) > 0)) + 1
    turns = np.concatenate([[0], turns, [len(z_mm) - 1]])
    found: list[tuple[int, int]] = []
    low, low_mm, high_mm, rising = 0, math.inf, math.inf, False
    for at, level_mm in zip(turns.tolist(), z_mm[turns].tolist(), strict=True):
        if rising:
            if level_mm > high_mm:
                found[-1], high_mm = (low, at), level_mm
            elif level_mm <= high_mm - _PROMINENCE_MM:
                low, low_mm, rising = at, level_mm, False
        elif level_mm <= low_mm:
            low, low_mm = at, level_mm
        elif level_mm >= low_mm + _PROMINENCE_MM:
            found.append((low, at))
            high_mm, rising = level_mm, True
    return np.array(found, np.intp).reshape(-1, 2)
