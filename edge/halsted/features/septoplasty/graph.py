"""The search graph, which joins the starts of successive strokes, and the paper's seven features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from halsted.features.septoplasty.hull import Hull
from halsted.features.septoplasty.poses import Indices
from halsted.features.septoplasty.rigid import length
from halsted.features.septoplasty.strokes import Strokes
from halsted.trial import Floats

_BINS = 10
_TOPS = {"height_mm": 15.0, "arc_length_mm": 20.0, "absolute_angle_rad": np.pi, "relative_angle_rad": np.pi}

# The paper's F1 to F7, each with its names among the features.
FAMILIES: dict[str, tuple[str, ...]] = {
    "scc": ("scc", "scc_mean"),
    "sdc": ("sdc_s2", "sdc_mean_s2"),
    **{name: tuple(f"{name}.bin{i}" for i in range(_BINS)) for name in _TOPS},
    "acr": ("acr_mm2", "area_mm2_per_stroke", "area_mm2_per_s"),
}


@dataclass(frozen=True, eq=False)
class SearchGraph:
    """One row for each stroke. An arc belongs to the stroke it leads to, and is NaN where none does."""

    vertex_mm: Floats  # (S, 2), on the septal plane
    arc_length_mm: Floats
    absolute_angle_rad: Floats  # from the way into the face
    relative_angle_rad: Floats  # from the arc before
    area_gain_mm2: Floats

    @classmethod
    def of(cls, strokes: Strokes, sides: Sequence[str], paper: bool) -> "SearchGraph":
        """`sides` has one for each segment. Each side's flap is a surface of its own, except in the paper."""
        vertex_mm = strokes.start_mm[:, :2]
        arc_mm = np.diff(vertex_mm, axis=0, prepend=np.nan)
        arc_mm[np.diff(strokes.segment, prepend=-1) != 0] = np.nan
        length_mm = length(arc_mm)
        heading_rad = np.where(length_mm > 0, np.arctan2(arc_mm[:, 1], arc_mm[:, 0]), np.nan)
        if paper:
            turn_rad = np.diff(np.abs(heading_rad), prepend=np.nan)
        else:
            turn_rad = np.pi - np.abs(np.pi - np.abs(np.diff(heading_rad, prepend=np.nan)))
        hulls = dict.fromkeys(sides, Hull()) if paper else {side: Hull() for side in set(sides)}
        places = zip(strokes.segment.tolist(), vertex_mm.tolist(), strict=True)
        gain_mm2 = np.array([hulls[sides[segment]].add(x, y) for segment, (x, y) in places], np.float64)
        return cls(vertex_mm, length_mm, np.abs(heading_rad), turn_rad, gain_mm2)


def distributions(strokes: Strokes, graph: SearchGraph) -> dict[str, Floats]:
    """The values behind the four histograms, for a model that chooses its own bins."""
    columns = strokes.height_mm, graph.arc_length_mm, graph.absolute_angle_rad, graph.relative_angle_rad
    return {name: values[np.isfinite(values)] for name, values in zip(_TOPS, columns, strict=True)}


def stroke_features(strokes: Strokes, graph: SearchGraph, in_use_s: float, paper: bool) -> dict[str, float]:
    """Whatever the strokes allow."""
    found = {"strokes": len(strokes), "in_use_s": in_use_s}
    if not len(strokes):
        return {name: float(value) for name, value in found.items()}
    curvature, duration_s2 = (
        inconsistency(v, strokes.segment) for v in (strokes.curvature, strokes.duration_s)
    )
    area_mm2 = graph.area_gain_mm2.sum()
    found |= {
        "strokes_per_s": len(strokes) / in_use_s,
        "scc": np.median(curvature),
        "scc_mean": curvature.mean(),
        "sdc_s2": np.median(duration_s2),
        "sdc_mean_s2": duration_s2.mean(),
        "acr_mm2": np.median(graph.area_gain_mm2),
        "area_mm2": area_mm2,
        "area_mm2_per_stroke": area_mm2 / len(strokes),
        "area_mm2_per_s": area_mm2 / in_use_s,
        "curvature": np.median(strokes.curvature),
        "duration_s": np.median(strokes.duration_s),
        "rise_mm": np.median(strokes.rise_mm),
    }
    for name, values in distributions(strokes, graph).items():
        if len(values):
            top = _TOPS[name]
            bottom = -top if paper and name == "relative_angle_rad" else 0.0
            counts, _ = np.histogram(values.clip(bottom, top), _BINS, (bottom, top))
            found |= {name: np.median(values), **dict(zip(FAMILIES[name], counts / len(values), strict=True))}
    return {name: float(value) for name, value in found.items()}


def inconsistency(values: Floats, segment: Indices) -> Floats:
    """Each value's squared distance from the median of the five around it, within its segment."""
    if not len(values):
        return values
    near = sliding_window_view(np.pad(segment, 2, constant_values=-1), 5) == segment[:, None]
    return (values - row_medians(np.where(near, sliding_window_view(np.pad(values, 2), 5), np.nan))) ** 2


def row_medians(rows: Floats) -> Floats:
    """Ignores NaN, and gives NaN for a row of nothing else, where numpy's own would also warn."""
    count, ordered, each = np.isfinite(rows).sum(axis=1), np.sort(rows, axis=1), np.arange(len(rows))
    return np.asarray((ordered[each, (count - 1) // 2] + ordered[each, count // 2]) / 2)
