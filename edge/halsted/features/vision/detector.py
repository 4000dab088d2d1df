"""Multi-scale Harris3D with HOG/HOF descriptors, on a stream of frames, in constant memory.

Each stage needs some frames of the future from the stage before, so each runs a fixed number of frames behind
the newest. At the end of a run the stages catch up.
"""

import math
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from halsted.features.vision import harris
from halsted.features.vision.descriptors import describe
from halsted.features.vision.exposure import Grey, Leveller, Light
from halsted.features.vision.filters import MARGIN, Plane, Taps, blur, gaussian, zeros
from halsted.features.vision.spec import (
    BORDER,
    MAX_POINTS_PER_FRAME,
    PATCH_SIGMAS,
    POINT,
    SPACE_VARIANCES,
    TIME_VARIANCES,
)

Points = NDArray[np.void]
LIGHT_RADIUS = 10  # a frame's threshold answers to the worst light within this many frames


def _cell_frames(tau2: int) -> int:
    return round(PATCH_SIGMAS * math.sqrt(tau2) / 2)


_SLOWEST = max(TIME_VARIANCES)
_GRADIENT_LAG = len(gaussian(_SLOWEST))
_RESPONSE_LAG = _GRADIENT_LAG + len(gaussian(2 * _SLOWEST)) - 1
_POINT_LAG = _RESPONSE_LAG + _cell_frames(_SLOWEST) - 1

# On the half-resolution grid, the least-squares match to a central difference on the level's own pixels.
_SPACE_SLOPE = (0.0, 0.7769, -0.2077, 0.0526)


def _taps(values: Iterable[float], factor: float = 1.0) -> Taps:
    return tuple(np.float32(value * factor) for value in values)


class _Space:
    """One spatial scale: the recent frames smoothed to it, and working room for its pairs."""

    def __init__(self, index: int, height: int, width: int) -> None:
        self.sigma2 = SPACE_VARIANCES[index]
        self.level_px = 2 ** (index // 2)
        self.level_shape = -(-height // self.level_px), -(-width // self.level_px)
        self.height, self.width = ((side + 1) // 2 for side in self.level_shape)
        self.variance = self.sigma2 / (2 * self.level_px) ** 2  # on the grid
        self.images = zeros(2 * _GRADIENT_LAG + 1, self.height, self.width)
        self.lines = zeros(6, self.width + 3 * MARGIN)
        self.smooth = zeros(self.height, self.width)
        self.rows = zeros(harris.TENSOR_ROWS, 6, self.width)
        self.found = np.empty((self.height * self.width // 4, 3), np.float32)
        self.doubling = gaussian(self.variance, radius=5)


class _Pair:
    """One pair of scales: its rings of gradients, responses and flow."""

    def __init__(self, space: _Space, tau2: int) -> None:
        self.space, self.tau2 = space, tau2
        self._cell_frames = _cell_frames(tau2)
        self._cell_px = round(PATCH_SIGMAS * math.sqrt(space.variance) / 3)
        side = [*map(float, gaussian(tau2)), 0.0, 0.0]
        slope = [(side[abs(k - 1)] - side[k + 1]) / 2 for k in range(len(side) - 1)]
        self._derivatives = (
            _taps(side[:-1]),
            _taps(slope, harris.GRADIENT_UNITS * math.sqrt(tau2)),
            _taps(_SPACE_SLOPE, harris.GRADIENT_UNITS * math.sqrt(space.variance)),
        )
        self._windows = gaussian(2 * tau2), gaussian(2 * space.variance)
        oldest = _POINT_LAG + self._cell_frames
        self._gradients = zeros(oldest - _GRADIENT_LAG + 1, space.height, 3, space.width, dtype=np.int16)
        self._flows = zeros(oldest - _RESPONSE_LAG + 1, space.height, space.width, dtype=np.uint8)
        self._responses = zeros(3, space.height, space.width)
        self._sums = zeros(9, 3 * self._cell_px)

    def differentiate(self, t: int, last: int) -> None:
        space = self.space
        harris.differentiate(
            space.images, t, last, space.width, *self._derivatives, space.smooth, space.lines, self._gradients
        )

    def respond(self, t: int, last: int) -> None:
        space, response, flow = self.space, self._responses[t % 3], self._flows[t % len(self._flows)]
        harris.respond(
            self._gradients, t, last, space.width, *self._windows, space.lines, space.rows, response, flow
        )

    def peaks(self, t: int, light: Light) -> list["_Peak"]:
        space = self.space
        threshold = light.threshold(space.sigma2, self.tau2)
        count = harris.find_peaks(self._responses, t, *space.level_shape, threshold, space.found)
        return [_Peak(strength, y, x, self) for strength, y, x in space.found[:count].tolist()]

    def describe(self, t: int, last: int, y: float, x: float, descriptor: NDArray[np.uint8]) -> None:
        top, left = (round(centre / 2) - 3 * self._cell_px // 2 for centre in (y, x))
        cells = self._cell_frames, self._cell_px
        describe(
            self._gradients, self._flows, t, last, top, left, self.space.width, *cells, self._sums, descriptor
        )


class _Peak(NamedTuple):
    strength: float
    y: float  # in pixels of its pyramid level
    x: float
    pair: _Pair


class Detector:
    """Takes runs of evenly spaced, levelled frames. Points come out in order of time, under a second late."""

    def __init__(self, height: int, width: int) -> None:
        self._spaces = [_Space(index, height, width) for index in range(len(SPACE_VARIANCES))]
        self._pairs = [_Pair(space, tau2) for space in self._spaces for tau2 in TIME_VARIANCES]
        self._lights: deque[tuple[int, Light]] = deque(maxlen=_RESPONSE_LAG + LIGHT_RADIUS + 2)
        self._peaks: dict[int, list[_Peak]] = {}
        self._first = 0
        self._count = 0

    def push(self, number: int, image: Plane, light: Light) -> Points:
        """`number` is the frame's own, and rises by one within a run."""
        now = self._count
        self._first, self._count = number - now, now + 1
        self._lights.append((now, light))
        index = now % len(self._spaces[0].images)
        self._spaces[0].images[index] = image
        for finer, coarser in zip(self._spaces, self._spaces[1:], strict=False):
            blur(finer.images[index], finer.width, finer.doubling, finer.lines, coarser.images[index])
        return self._advance(now)

    def end_run(self) -> Points:
        """The remaining points. The next frame starts afresh, so a jump to it is not seen as motion."""
        points = [self._advance(self._count + extra) for extra in range(_POINT_LAG)]
        self._count = 0
        self._lights.clear()
        return np.concatenate(points)

    def _advance(self, now: int) -> Points:
        last = self._count - 1
        for pair in self._pairs:
            if 0 <= now - _GRADIENT_LAG <= last:
                pair.differentiate(now - _GRADIENT_LAG, last)
            if 0 <= now - _RESPONSE_LAG <= last:
                pair.respond(now - _RESPONSE_LAG, last)
        if BORDER <= (t := now - _RESPONSE_LAG - 1) <= last - BORDER:
            self._peaks[t] = self._strongest(t)
        return self._described(now - _POINT_LAG, last)

    def _strongest(self, t: int) -> list[_Peak]:
        nearby = [light for frame, light in self._lights if abs(frame - t) <= LIGHT_RADIUS]
        worst = Light(*map(max, zip(*nearby, strict=True)))
        peaks = [peak for pair in self._pairs for peak in pair.peaks(t, worst)]
        return sorted(peaks, key=lambda peak: -peak.strength)[:MAX_POINTS_PER_FRAME]

    def _described(self, t: int, last: int) -> Points:
        peaks = self._peaks.pop(t, [])
        points = np.empty(len(peaks), POINT)
        descriptors = points["descriptor"]
        for index, (_, y, x, pair) in enumerate(peaks):
            px = pair.space.level_px
            points[index] = self._first + t, round(y * px), round(x * px), pair.space.sigma2, pair.tau2, 0
            pair.describe(t, last, y, x, descriptors[index])
        return points


def interest_points(frames: Iterable[Grey]) -> Points:
    """Space-time interest points of grey uint8 frames, at the size and rate given, as POINT records."""
    found = [np.empty(0, POINT)]
    detector = None
    for number, grey in enumerate(frames):
        if detector is None:
            leveller = Leveller(grey)
            detector = Detector(*leveller.shape)
        frame = leveller.push(grey)
        if frame.is_cut:
            found.append(detector.end_run())
        if len(points := detector.push(number, frame.image, frame.light)):
            found.append(points)
    return np.concatenate([*found, detector.end_run()] if detector else found)
