"""The features followed through a procedure, and the moments least like the experts'."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from halsted.features.septoplasty.graph import SearchGraph, inconsistency, row_medians
from halsted.features.septoplasty.strokes import Strokes
from halsted.trial import Floats

_WINDOW = 8  # strokes
_STEP = 4
_LONGEST_PAUSE_S = 5.0
_LEAST_DEVIATION = 3.0
_LEAST_SPREAD = 0.02  # of the median, so that a few very alike windows do not make everything unlike them


@dataclass(frozen=True, eq=False)
class Timeline:
    """One row for each window of successive strokes. Times are the trial's, and so the video's."""

    start_s: Floats
    end_s: Floats
    columns: dict[str, Floats]  # NaN where a window cannot give the value

    @classmethod
    def of(cls, strokes: Strokes, graph: SearchGraph) -> "Timeline":
        spell = np.cumsum(strokes.start_s - np.roll(strokes.end_s, 1) > _LONGEST_PAUSE_S)
        first = np.arange(max(0, len(strokes) - _WINDOW + 1))
        in_step = (first - np.searchsorted(spell, spell[first])) % _STEP == 0
        rows = first[in_step & (spell[first] == spell[first + _WINDOW - 1]), None] + np.arange(_WINDOW)
        start_s, end_s = strokes.start_s[rows[:, 0]], strokes.end_s[rows[:, -1]]
        typical = {
            "height_mm": strokes.height_mm,
            "duration_s": strokes.duration_s,
            "curvature": strokes.curvature,
            "arc_length_mm": graph.arc_length_mm,
            "absolute_angle_rad": graph.absolute_angle_rad,
            "relative_angle_rad": np.abs(graph.relative_angle_rad),
        }
        # Roots, because squares have such long tails that they would claim every moment.
        scatter = {"curvature_scatter": strokes.curvature, "duration_scatter_s": strokes.duration_s}
        columns = {
            "strokes_per_s": _WINDOW / (end_s - start_s),
            **{name: row_medians(values[rows]) for name, values in typical.items()},
            **{n: np.sqrt(inconsistency(v, strokes.segment))[rows].mean(axis=1) for n, v in scatter.items()},
            "area_gain_mm2": graph.area_gain_mm2[rows].sum(axis=1),
        }
        return cls(start_s, end_s, columns)


@dataclass(frozen=True)
class Moment:
    start_s: float
    end_s: float
    feature: str  # the column that differs most
    value: float
    expert_value: float
    deviation: float  # in the experts' spreads, positive if above them; neither sign means better


def expert_reference(timelines: Iterable[Timeline]) -> dict[str, tuple[float, float]]:
    """Each column's median and spread, a robust standard deviation, over the experts' windows."""
    timelines = list(timelines)
    reference = {}
    # Area comes early and then stops for everyone, so a gain says when, and not who.
    for name in [name for one in timelines[:1] for name in one.columns if name != "area_gain_mm2"]:
        values = np.concatenate([one.columns[name] for one in timelines])
        if np.isfinite(values).any():
            low, median, high = np.nanpercentile(values, [5, 50, 95])
            reference[name] = float(median), float(max((high - low) / 3.29, _LEAST_SPREAD * median))
    return reference


def unlike_moments(
    timeline: Timeline, reference: Mapping[str, Sequence[float]], most: int = 3
) -> list[Moment]:
    """Windows that do not overlap, the most unlike first. None if all are in the experts' range."""
    names = [name for name, (_, spread) in reference.items() if name in timeline.columns and spread > 0]
    if not names or not len(timeline.start_s):
        return []
    values = np.column_stack([timeline.columns[name] for name in names])
    medians, spreads = np.array([reference[name] for name in names]).T
    deviations = np.nan_to_num((values - medians) / spreads)
    moments: list[Moment] = []
    for _ in range(most):
        row, column = np.unravel_index(np.abs(deviations).argmax(), deviations.shape)
        if abs(deviations[row, column]) < _LEAST_DEVIATION:
            break
        start_s, end_s = float(timeline.start_s[row]), float(timeline.end_s[row])
        figures = values[row, column], medians[column], deviations[row, column]
        moments.append(Moment(start_s, end_s, names[column], *map(float, figures)))
        deviations[(timeline.start_s < end_s) & (timeline.end_s > start_s)] = 0
    return moments
