"""The experts' range of each measurement, and whether it separates the levels."""

import numpy as np
from scipy.stats import false_discovery_control, rankdata, spearmanr

from halsted.scoring.feedback import rounded
from halsted.scoring.verdict import Reference
from halsted.trial import Floats
from halsted_lab.dataset import Dataset
from halsted_lab.methods.base import Indices

EXPERT = 2 / 3  # of the way from the lowest rating to the highest
FEWEST_EXPERTS = 2  # people; one person's range is only their own
LEAST_CORRELATION = 0.4
FALSE_DISCOVERIES = 0.1


def references(dataset: Dataset) -> dict[str, Reference]:
    skill, people = _skill(dataset), dataset.people
    ranges, tests = {}, {}
    for key in sorted({key for overview in dataset.overviews for key in overview.measurements}):
        values = np.array([overview.measurements.get(key, np.nan) for overview in dataset.overviews])
        known = np.isfinite(values + skill)
        experts = known & (skill >= EXPERT)
        if len(set(people[experts])) >= FEWEST_EXPERTS:
            ranges[key] = [rounded(one) for one in np.percentile(values[experts], [10, 50, 90])]
            tests[key] = _correlation(values[known], skill[known], people[known])
    adjusted = false_discovery_control([p_value for _, p_value in tests.values()]) if tests else []
    found = {}
    for (key, (low, median, high)), p_value in zip(ranges.items(), adjusted, strict=True):
        found[key] = Reference(low=low, median=median, high=high, better=None)
        if p_value <= FALSE_DISCOVERIES and abs(correlation := tests[key][0]) >= LEAST_CORRELATION:
            found[key].better = "higher" if correlation > 0 else "lower"
    return found


def expert_rows(dataset: Dataset) -> np.ndarray:
    return _skill(dataset) >= EXPERT


def _skill(dataset: Dataset) -> Floats:
    """From 0 to 1 for each row, over the targets that have an order. NaN where there is none."""
    total, count = np.zeros((2, len(dataset.kept)))
    for target in (target for target in dataset.study.targets if target.ordered):
        rated = dataset.rated(target)
        levels = rated.labels if rated.classes else rankdata(rated.labels)
        total[rated.rows] += (levels - levels.min()) / np.ptp(levels)
        count[rated.rows] += 1
    return np.asarray(total / np.where(count, count, np.nan))


def _correlation(values: Floats, skill: Floats, people: Indices) -> tuple[float, float]:
    """Over people's means, with its p-value."""
    a, b = ([one[people == person].mean() for person in np.unique(people)] for one in (values, skill))
    if len(a) < 5 or not (np.ptp(a) and np.ptp(b)):
        return 0, 1
    result = spearmanr(a, b)
    return result.statistic, result.pvalue
