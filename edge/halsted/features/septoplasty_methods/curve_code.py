"""Descriptive curve coding: a path as a string of turns, each told in the path's own frame.

The frame is the discrete Frenet frame of the last turn. It is held while the path goes on roughly ahead, so a
slow curve adds up to a turn. The string does not change when the path is moved or rotated as a whole.
"""

import itertools
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from halsted.features.compiled import kernel
from halsted.features.septoplasty import RATE_HZ
from halsted.trial import Floats

Letters = NDArray[np.uint8]

BREAK, STILL, AHEAD = range(3)  # a break is no letter: it ends a segment, and no motif crosses it
_STILL_MM_PER_S = 5.0  # slower than this, the tracker's noise would choose the letters
_LEAST_SINE = 1e-6  # two steps this nearly in line span no plane

_AXES = np.concatenate([np.eye(3), -np.eye(3)])  # tangent, normal, binormal
_DIAGONALS = [(a + b) / np.sqrt(2) for a, b in itertools.combinations(_AXES, 2) if a @ b == 0]
# By their number of letters, with STILL: the paper's A1 turns at 45 degrees, and its A2 at 22.5.
ALPHABETS = {7: _AXES, 19: np.vstack([_AXES, _DIAGONALS])}
SYMBOLS = 1 + max(ALPHABETS)


def encode(paths_mm: Iterable[Floats], alphabet: int) -> Letters:
    """Smooth (N, 3) paths as one string. A run of one letter counts once, so that a motif is a shape."""
    strings = []
    for path_mm in paths_mm:
        steps_mm = np.ascontiguousarray(np.diff(path_mm, axis=0), np.float64)
        letters = _letters(steps_mm, ALPHABETS[alphabet], _STILL_MM_PER_S / RATE_HZ)
        repeats = (np.diff(letters, prepend=BREAK) == 0) & (letters <= AHEAD)  # a second turn is news
        strings += [letters[~repeats], np.array([BREAK], np.uint8)]
    return np.concatenate(strings)


@kernel
def _letters(steps_mm: Floats, directions: Floats, least_mm: float) -> Letters:
    letters = np.full(len(steps_mm), STILL, np.uint8)
    tangent = binormal = held_tangent = held_normal = held_binormal = (0.0, 0.0, 0.0)
    for i in range(len(steps_mm)):
        step = steps_mm[i, 0], steps_mm[i, 1], steps_mm[i, 2]
        if _dot(step, step) < least_mm**2:
            continue
        before, tangent = tangent, _unit(step)
        across = _cross(before, tangent)
        if _dot(across, across) > _LEAST_SINE**2:
            binormal = _unit(across)
        elif _dot(binormal, binormal) == 0:  # still on its first line, where all it can do is go back
            letters[i] = AHEAD if _dot(before, tangent) >= 0 else AHEAD + 3
            continue
        if _dot(held_tangent, held_tangent) == 0:
            held_tangent, held_normal, held_binormal = before, _cross(binormal, before), binormal

        seen = _dot(tangent, held_tangent), _dot(tangent, held_normal), _dot(tangent, held_binormal)
        nearest, best = 0, -1.0
        for k in range(len(directions)):
            closeness = _dot(seen, (directions[k, 0], directions[k, 1], directions[k, 2]))
            if closeness > best:
                nearest, best = k, closeness
        letters[i] = AHEAD + nearest
        if nearest:
            held_tangent, held_normal, held_binormal = tangent, _cross(binormal, tangent), binormal
    return letters


# Tuples stay in registers, where an array would be allocated at every step.
_Vector = tuple[float, float, float]


@kernel
def _dot(a: _Vector, b: _Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _cross(a: _Vector, b: _Vector) -> _Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def _unit(a: _Vector) -> _Vector:
    size = np.sqrt(_dot(a, a))
    return a[0] / size, a[1] / size, a[2] / size
