"""What the learners share, to be quick enough for the permutation test."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from halsted.trial import Floats
from halsted_lab.methods.base import Indices, Training

_FOLDS_KEPT = 128

T = TypeVar("T")


def by_rows(fit: Callable[[Indices, Indices], T]) -> Callable[[Training], T]:
    """Keeps `fit(rows, people)`, which sees no labels: every shuffle of them trains on the same rows."""

    @lru_cache(_FOLDS_KEPT)
    def fitted(rows: tuple[int, ...], people: tuple[int, ...]) -> T:
        return fit(np.array(rows), np.array(people))

    return lambda training: fitted(tuple(training.rows.tolist()), tuple(training.people.tolist()))


def class_members(training: Training) -> NDArray[np.bool_]:
    """(classes, rows)."""
    return np.asarray(training.labels == np.arange(training.classes)[:, None])


def members_without_each_person(training: Training) -> tuple[NDArray[np.bool_], Indices]:
    """(people, classes, rows): what may train for each person. Also each row's index among the people."""
    _, person = np.unique(training.people, return_inverse=True)
    own = person == np.arange(person.max() + 1)[:, None]
    shares_a_recording = own @ (training.recordings == training.recordings[:, None])
    return ~shares_a_recording[:, None] & class_members(training), person


def most_accurate(scores: Floats, training: Training) -> int:
    """Of (settings, rows, classes), the first setting with the best balanced accuracy."""
    right = scores.argmax(axis=2) == training.labels
    return int((right @ (1 / np.bincount(training.labels)[training.labels])).round(9).argmax())
