"""A running stroke count and area, for the screen during a case. The result is computed afresh at the end."""

import math
from collections import defaultdict

from halsted.features.septoplasty.case import Part
from halsted.features.septoplasty.hull import Hull
from halsted.features.septoplasty.poses import Flags, Sightings
from halsted.features.septoplasty.registration import Registration, Tips, usable_head
from halsted.features.septoplasty.segments import Segment, follow
from halsted.features.septoplasty.setups import Setup
from halsted.features.septoplasty.strokes import Strokes
from halsted.features.septoplasty.usage import find_bouts
from halsted.trial import PoseStream

_SETTLING_S = 2.0  # a newer stroke may still grow, or turn out to be the head moving


class Tally:
    """One surgeon's. An update costs the same however long the case has run."""

    WINDOW_S = 15.0

    def __init__(self) -> None:
        self.starts_mm: list[tuple[float, float]] = []
        self.area_mm2 = 0.0
        self._counted_s = -math.inf
        self._hulls: dict[str, Hull] = defaultdict(Hull)

    @classmethod
    def of(cls, part: Part) -> "Tally":
        """Carries on from what has been analysed so far."""
        tally = cls()
        tally._count(part.strokes, part.segments, slice(None))
        return tally

    @property
    def strokes(self) -> int:
        return len(self.starts_mm)

    def skip_to(self, at_s: float) -> None:
        """Leaves out what came before, such as another surgeon's turn or the circle round the nose."""
        self._counted_s = max(self._counted_s, at_s)

    def update(
        self, cottle: PoseStream, head: PoseStream | None, tips: Tips, registration: Registration
    ) -> None:
        """Call it about once a second, with streams that hold at least the last `WINDOW_S`."""
        if not len(cottle):
            return
        now_s = float(cottle.time_s[-1])
        start_s = now_s - self.WINDOW_S
        if not (tool := Sightings.of(cottle, start_s)):
            return
        setup = Setup(start_s, math.inf, tips, registration, usable_head(head, start_s, math.inf))
        for bout in find_bouts(tool, setup, ()):
            if bout.end_s <= self._counted_s:
                continue
            segments, strokes = follow(tool, setup, bout, paper=False, number=0)
            new = (strokes.start_s >= self._counted_s) & (strokes.end_s <= now_s - _SETTLING_S)
            self._count(strokes, segments, new)

    def _count(self, strokes: Strokes, segments: list[Segment], which: Flags | slice) -> None:
        columns = strokes.start_mm[which], strokes.end_s[which], strokes.segment[which]
        for (x, y, _), end_s, segment in zip(*(column.tolist() for column in columns), strict=True):
            self.starts_mm.append((x, y))
            self.area_mm2 += self._hulls[segments[segment].side].add(x, y)
            self._counted_s = end_s
