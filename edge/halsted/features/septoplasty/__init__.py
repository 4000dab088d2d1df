"""Septoplasty, after Ahmidi et al. 2015: from a Cottle elevator's poses to strokes and their features.

Everything here is plain numpy, so the page's process can afford to load it.
"""

from halsted.features.septoplasty.calibration import (
    PIVOT_WINDOW_S,
    Pivot,
    PivotProgress,
    pivot,
    pivot_progress,
)
from halsted.features.septoplasty.case import Case, Part, analyse
from halsted.features.septoplasty.graph import FAMILIES, SearchGraph
from halsted.features.septoplasty.live import Tally
from halsted.features.septoplasty.poses import RATE_HZ
from halsted.features.septoplasty.refusals import (
    NoCalibration,
    NoRegistration,
    OutOfRange,
    PoorCircle,
    Unscorable,
)
from halsted.features.septoplasty.registration import Registration, register
from halsted.features.septoplasty.segments import Segment, Track
from halsted.features.septoplasty.strokes import Strokes, find_strokes, smooth
from halsted.features.septoplasty.timeline import Moment, Timeline, expert_reference, unlike_moments

__all__ = [
    "FAMILIES", "PIVOT_WINDOW_S", "RATE_HZ", "Case", "Moment", "NoCalibration", "NoRegistration",
    "OutOfRange", "Part", "Pivot", "PivotProgress", "PoorCircle",
    "Registration", "SearchGraph", "Segment", "Strokes",
    "Tally", "Timeline", "Track", "Unscorable", "analyse", "expert_reference", "find_strokes", "pivot",
    "pivot_progress", "register", "smooth", "unlike_moments",
]  # fmt: skip
