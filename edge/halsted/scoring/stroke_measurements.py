"""A surgeon's stroke features under plain names."""

import math

from halsted.trial import Measurement

_DEG = math.degrees(1)
# Feature: its key as a measurement, its name, its unit, and the factor to that unit.
_SHOWN = {
    "in_use_s": ("time_s", "Time with the tool in use", "s", 1),
    "strokes": ("strokes", "Strokes", "", 1),
    "strokes_per_s": ("strokes_per_min", "Strokes a minute", "/min", 60),
    "duration_s": ("stroke_duration_s", "Duration of a stroke", "s", 1),
    "height_mm": ("stroke_height_mm", "Height of a stroke", "mm", 1),
    "curvature": ("stroke_curvature", "Curvature of a stroke (1 is straight)", "", 1),
    "scc_mean": ("curvature_scatter", "Change in curvature between nearby strokes, squared", "", 1),
    "sdc_mean_s2": ("duration_scatter_s2", "Change in duration between nearby strokes, squared", "s2", 1),
    "arc_length_mm": ("step_mm", "Step from one stroke to the next", "mm", 1),
    "absolute_angle_rad": ("heading_deg", "Heading of a step (0 is deeper)", "deg", _DEG),
    "relative_angle_rad": ("turn_deg", "Turn from one step to the next", "deg", _DEG),
    "area_mm2": ("area_mm2", "Area covered", "mm2", 1),
    "area_mm2_per_stroke": ("area_mm2_per_stroke", "Area gained by a stroke", "mm2", 1),
}

# These follow how much of the case a surgeon did, so they are not compared with the experts'.
AMOUNTS = {"time_s", "strokes", "area_mm2", "area_mm2_per_stroke"}


def stroke_measurements(features: dict[str, float]) -> dict[str, Measurement]:
    return {
        key: Measurement(name, features[feature] * factor, unit)
        for feature, (key, name, unit, factor) in _SHOWN.items()
        if feature in features
    }
