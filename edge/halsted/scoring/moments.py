"""The few moments of an operation that are least like the experts', in words.

They say what differed, and never that it was better or worse: anatomy alone can call for either.
"""

import math
from collections.abc import Mapping

from halsted.features import septoplasty
from halsted.scoring.verdict import Moment

_DEG = math.degrees(1)
# For each column of the timeline: what is said of its value, the unit, and the factor to that unit.
_PHRASES = {
    "strokes_per_s": ("Strokes came at {}", " a minute", 60),
    "height_mm": ("Strokes were {} high", " mm", 1),
    "duration_s": ("Strokes lasted {}", " s", 1),
    "curvature": ("A stroke's path was {} longer than a straight line", "%", 100),
    "arc_length_mm": ("Strokes started {} apart", " mm", 1),
    "absolute_angle_rad": ("The search headed {} away from straight in", " degrees", _DEG),
    "relative_angle_rad": ("The search turned {} from one stroke to the next", " degrees", _DEG),
    "curvature_scatter": ("Nearby strokes differed in curvature by {}", "%", 100),
    "duration_scatter_s": ("Nearby strokes differed in duration by {}", " s", 1),
}


def moments(surgeon: septoplasty.Part, experts: Mapping[str, tuple[float, float]]) -> list[Moment]:
    """In order of time."""
    known = {name: reference for name, reference in experts.items() if name in _PHRASES}
    found = sorted(septoplasty.unlike_moments(surgeon.timeline, known), key=lambda one: one.start_s)
    return [Moment(start_s=round(m.start_s, 1), end_s=round(m.end_s, 1), text=_sentence(m)) for m in found]


def _sentence(moment: septoplasty.Moment) -> str:
    phrase, unit, factor = _PHRASES[moment.feature]
    straight = moment.feature == "curvature"  # which is 1 for a straight line
    value, usual = (
        f"{float(f'{(each - straight) * factor:.2g}'):g}{unit}"
        for each in (moment.value, moment.expert_value)
    )
    return f"{phrase.format(value)}. The experts' usual figure is {usual}."
