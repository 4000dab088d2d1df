"""What a column of labels means: classes, levels of skill, or a number."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from halsted.errors import InputError
from halsted.recording import ratings
from halsted.trial import Floats

KINDS = ("classes", "osats", "number")
LEVELS = tuple(dict.fromkeys(ratings.LEVELS.values()))
_OSATS = {"rt", "tm", "ih", "sh", "fo", "op", "fp"}
_MOST_NUMBERED_CLASSES = 3
_RANKS = {
    word: rank
    for rank, words in enumerate(
        [
            "n novice beginner student low poor fail",
            "junior trainee resident",
            "i intermediate fellow medium competent",
            "e expert senior faculty attending consultant experienced proficient high good pass",
        ]
    )
    for word in words.split()
}


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    values: Floats  # class numbers or the number itself, for each example; NaN where it is not rated
    classes: list[str]  # none for a number
    ordered: bool  # whether a higher value means more skill


def split_kind(argument: str) -> tuple[str, str | None]:
    """`--target grs:number` settles what the values leave open."""
    name, _, kind = argument.rpartition(":")
    return (name, kind) if name and kind in KINDS else (argument, None)


def read_target(
    name: str, kind: str | None, cells: Sequence[str | None], places: Sequence[str], criteria: Collection[str]
) -> Target:
    """`places` say where each cell is, for the errors."""
    kind = kind or _kind_of(name, {cell for cell in cells if cell}, criteria)
    if kind == "number":
        values = [
            _value(name, cell, place) if cell else math.nan for cell, place in zip(cells, places, strict=True)
        ]
        return Target(name, np.array(values), [], ordered=True)
    if kind == "osats":
        cells = [cell and _level(name, cell, place) for cell, place in zip(cells, places, strict=True)]
    classes = sorted({cell for cell in cells if cell})
    ranks = {one: _RANKS.get(one.lower(), _number(one)) for one in classes}
    if ordered := len({rank for rank in ranks.values() if math.isfinite(rank)}) == len(classes):
        classes.sort(key=ranks.__getitem__)
    return Target(name, np.array([classes.index(c) if c else math.nan for c in cells]), classes, ordered)


def _kind_of(name: str, seen: set[str], criteria: Collection[str]) -> str:
    if name.lower() in _OSATS | {criterion.lower() for criterion in criteria}:
        return "osats"
    numbers = [number for number in map(_number, seen) if math.isfinite(number)]
    if not numbers or 2 * len(numbers) < len(seen):
        return "classes"
    if min(numbers) >= 1 and 3 < max(numbers) <= 5:
        return "osats"
    return "classes" if len(seen) <= _MOST_NUMBERED_CLASSES else "number"


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan


def _value(name: str, cell: str, place: str) -> float:
    if not abs(value := _number(cell)) < 1e15:
        raise InputError(f"{place}: {name} is {cell!r}. Give a number, or use --target {name}:classes.")
    return value


def _level(name: str, cell: str, place: str) -> str:
    if cell.lower() in LEVELS:
        return cell.lower()
    if not 1 <= (score := _number(cell)) <= 5:
        raise InputError(
            f"{place}: {name} is {cell!r}. Give a score from 1 to 5, or beginner, intermediate or expert; "
            f"or use --target {name}:number or {name}:classes."
        )
    return ratings.LEVELS[int(score + 0.5)]  # the mean of several raters may fall between scores
