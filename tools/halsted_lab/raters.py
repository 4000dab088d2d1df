"""Several raters: their consensus, and how well they agree."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Literal

import numpy as np

from halsted.trial import Floats

if TYPE_CHECKING:
    from halsted_lab.labels import Label

Scale = Literal["score", "number", "class"]

_SCORES = {"0", "1", "2", "3", "4", "5"}
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?")
_LEVELS = {"novice": 0, "beginner": 0, "intermediate": 1, "expert": 2}


@dataclass(frozen=True)
class Agreement:
    raters: tuple[str, ...]
    rated: int  # labels that two or more of them rated
    exact: float  # the share of pairs of ratings that are the same
    kappa: float | None  # None where chance alone would give full agreement
    weighted: bool  # quadratically; False for classes with no order
    icc: float | None  # of one rater's rating; None for classes with no order
    icc_form: str | None  # as Shrout and Fleiss 1979 name it


def scale_of(ratings: Iterable[str]) -> Scale:
    distinct = set(ratings)
    if distinct <= _SCORES:
        return "score"
    return "number" if all(map(_NUMBER.fullmatch, distinct)) else "class"


def consensus(ratings: Sequence[str], scale: Scale) -> str | None:
    """The median score, rounded down; the mean number; the commonest class, or None if that is a tie."""
    if len(ratings) < 2:
        return next(iter(ratings), None)
    if scale == "score":
        return str(math.floor(statistics.median(map(int, ratings))))
    if scale == "number":
        return f"{statistics.fmean(map(float, ratings)):.15g}"
    first, *tied = statistics.multimode(ratings)
    return None if tied else first


def agreement(labels: "Sequence[Label]", target: str) -> Agreement | None:
    """None unless at least two labels have two ratings each."""
    rows = [ratings for label in labels if len(ratings := label.ratings_of(target)) > 1]
    if len(rows) < 2:
        return None
    raters = sorted({rater for row in rows for rater in row})
    distinct = sorted({value for row in rows for value in row.values()})
    order = _order(distinct)
    codes = order or {value: float(i) for i, value in enumerate(distinct)}
    table = np.array([[codes[row[rater]] if rater in row else np.nan for rater in raters] for row in rows])
    return agreement_in(table, raters, ordered=bool(order))


def agreement_in(table: Floats, raters: Sequence[str], *, ordered: bool) -> Agreement:
    """Rows are what was rated and columns are raters, with NaN where a rater did not rate."""
    exact, kappa = _kappa(table, weighted=ordered)
    icc, form = _icc(table) if ordered else (None, None)
    return Agreement(tuple(raters), len(table), exact, kappa, ordered, icc, form)


def _order(distinct: list[str]) -> dict[str, float]:
    """Where each rating lies on the scale; empty for classes with no order."""
    if scale_of(distinct) != "class":
        return {value: float(value) for value in distinct}
    if all(value.lower() in _LEVELS for value in distinct):
        return {value: _LEVELS[value.lower()] for value in distinct}
    return {}


def _kappa(table: Floats, *, weighted: bool) -> tuple[float, float | None]:
    """Exact agreement, and Cohen's kappa pooled over every pair of raters (Conger 1980)."""
    observed = by_chance = same = pairs = 0.0
    for a, b in combinations(table.T, 2):
        both = np.isfinite(a + b)
        if not (count := int(both.sum())):
            continue
        a, b = a[both], b[both]
        pairs += count
        same += np.sum(a == b)
        if weighted:
            observed += np.sum((a - b) ** 2)
            by_chance += count * (a.var() + b.var() + (a.mean() - b.mean()) ** 2)
        else:
            observed += np.sum(a != b)
            in_b = Counter(b.tolist())
            by_chance += count - sum(in_b[value] for value in a.tolist()) / count
    return float(same / pairs), float(1 - observed / by_chance) if by_chance > 1e-12 else None


def _icc(table: Floats) -> tuple[float | None, str]:
    """Absolute agreement: two-way where every rater rated everything, and otherwise one-way."""
    rated, raters = table.shape
    counts = np.isfinite(table).sum(axis=1)
    total = counts.sum()
    table = table - np.nanmean(table)
    means = np.nanmean(table, axis=1)
    between = np.sum(counts * means**2) / (rated - 1)
    within_squares = np.nansum((table - means[:, None]) ** 2)
    if total == table.size:
        form = "ICC(2,1)"
        rater_squares = rated * np.sum(table.mean(axis=0) ** 2)
        error = (within_squares - rater_squares) / ((rated - 1) * (raters - 1))
        spread = between + (raters - 1) * error + raters * (rater_squares / (raters - 1) - error) / rated
    else:
        form = "ICC(1,1)"
        error = within_squares / (total - rated)
        typical_count = (total - np.sum(counts**2) / total) / (rated - 1)
        spread = between + (typical_count - 1) * error
    return float((between - error) / spread) if spread > 1e-12 else None, form
