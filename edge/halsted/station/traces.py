"""The last few seconds of each sensor, thinned out for drawing."""

import time
from collections import defaultdict, deque
from dataclasses import dataclass

from halsted.raw import Link, PoseQuality, Rows

SPAN_S = 10
RATE_HZ = 25

Point = tuple[float, float, float]


@dataclass(frozen=True)
class Trace:
    unit: str  # g for an accelerometer, mm for a tracked tool
    time_s: list[float]  # of arrival, from -SPAN_S to 0, which is now
    xyz: list[Point | None]  # None where the tracker had no good pose


class Traces:
    def __init__(self) -> None:
        self._rings: dict[tuple[str, str], deque[tuple[int, Point | None]]] = defaultdict(
            lambda: deque(maxlen=SPAN_S * RATE_HZ)
        )

    def add(self, link: Link, rows: Rows) -> None:
        if link.kind == "video" or not len(rows):
            return
        field, unit = ("accel", "g") if link.kind == "accel" else ("position", "mm")
        ring, row = self._rings[link.source, unit], rows[-1]
        host_ns = int(row["host_ns"])
        if not ring or host_ns * RATE_HZ // 10**9 > ring[-1][0] * RATE_HZ // 10**9:
            scaled = zip(row[field].tolist(), link.scale.get(field, (1, 1, 1)), strict=True)
            x, y, z = (round(value * factor, 3) for value, factor in scaled)
            good = link.kind == "accel" or row["quality"] == PoseQuality.GOOD
            ring.append((host_ns, (x, y, z) if good else None))

    def recent(self) -> dict[str, Trace]:
        now_ns, traces = time.monotonic_ns(), {}
        for (source, unit), ring in self._rings.copy().items():
            if points := [point for point in ring.copy() if now_ns - point[0] <= SPAN_S * 10**9]:
                time_s = [round((host_ns - now_ns) / 1e9, 3) for host_ns, _ in points]
                traces[source] = Trace(unit, time_s, [xyz for _, xyz in points])
        return traces
