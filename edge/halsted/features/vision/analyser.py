"""Live and stored video alike: frames at any rate in, interest points and frame statistics out."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from halsted.errors import InputError
from halsted.features.vision.detector import Detector
from halsted.features.vision.exposure import Grey, Leveller, Light
from halsted.features.vision.filters import Plane
from halsted.features.vision.spec import MIN_SIDE_PX, POINT_ROW, RATE_HZ, STATS_ROW
from halsted.features.vision.view import View
from halsted.raw import Rows

MIN_RATE_HZ, MAX_RATE_HZ = 1, 1000
_PERIOD_NS = 1e9 / RATE_HZ
_SLACK_NS = 1_000_000  # containers round times to a millisecond, which must not cost the last frame
_BRIDGED_S = 0.08  # this much missing video is filled in; more ends the detector's run


class _Frame(NamedTuple):
    time_ns: int
    image: Plane
    light: Light


class Analyser:
    """Analyses one camera's frames, which come at about `rate_hz` and all have one size.

    The analysed frames lie on an even grid of times from the first frame on, each a blend of the two real
    frames around it. There are none in a long gap. Points follow their frame by up to a second.
    """

    def __init__(self, rate_hz: float) -> None:
        if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
            raise InputError(
                f"Video at {rate_hz:g} frames a second cannot be analysed. "
                f"The rate must be from {MIN_RATE_HZ} to {MAX_RATE_HZ}."
            )
        self._rate_hz = rate_hz
        self._longest_step_ns = 1e9 * (1 / rate_hz + max(_BRIDGED_S, 0.5 / rate_hz))
        self._view = View(rate_hz)
        self._last: _Frame | None = None

    def push(self, time_ns: int, grey: Grey) -> tuple[Rows, Rows]:
        """The POINT_ROW and STATS_ROW records that this frame completes. A frame out of order is ignored."""
        time_ns = int(time_ns)
        if self._last is None:
            self._leveller = Leveller(grey, self._rate_hz, levels=True)
            self._detector = Detector(*self._leveller.shape)
            self._start_ns, self._number = time_ns, 0
        elif time_ns <= self._last.time_ns:
            return self._rows([], [])
        levelled = self._leveller.push(grey)
        measured = self._view.measure(levelled)
        last, frame = self._last, _Frame(time_ns, levelled.image, levelled.light)
        self._last = frame
        points: list[Rows] = []
        stats = []
        if last and (levelled.is_cut or time_ns - last.time_ns > self._longest_step_ns):
            points += self._detector.end_run()
            self._number = max(self._number, math.ceil((time_ns - _SLACK_NS - self._start_ns) / _PERIOD_NS))
            last = None
        while (tick_ns := self._start_ns + round(self._number * _PERIOD_NS)) <= time_ns + _SLACK_NS:
            image = frame.image
            if last and tick_ns < time_ns - _SLACK_NS:
                image = image + np.float32((time_ns - tick_ns) / (time_ns - last.time_ns)) * (
                    last.image - image
                )
            points += self._detector.push(self._number, image, frame.light)
            stats.append((tick_ns, *measured))
            self._number += 1
        return self._rows(points, stats)

    def finish(self) -> tuple[Rows, Rows]:
        """The rows still held back. After this the analyser is as new."""
        rows = self._rows(self._detector.end_run() if self._last else [], [])
        self._view, self._last = View(self._rate_hz), None
        return rows

    def _rows(self, points: list[Rows], stats: Sequence[tuple[float, ...]]) -> tuple[Rows, Rows]:
        rows = np.empty(sum(map(len, points)), POINT_ROW)
        if len(rows):
            found = np.concatenate(points)
            rows[list(POINT_ROW.names or ())[1:]] = found
            rows["host_ns"] = self._start_ns + np.rint(found["t"] * _PERIOD_NS).astype(np.int64)
        return rows, np.array(stats, STATS_ROW)


def warm_up() -> None:
    """Loads the kernels, or compiles them the first time, so that no real frame has to wait for it."""
    analyser = Analyser(RATE_HZ)
    for number in range(24):
        grey = np.zeros((MIN_SIDE_PX, MIN_SIDE_PX), np.uint8)
        grey[12:20, 12:20] = 200 * (number == 12)  # a flash is a point at every time scale
        analyser.push(round(number * _PERIOD_NS), grey)
    analyser.finish()
