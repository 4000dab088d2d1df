"""Multi-scale Harris3D with HOG/HOF descriptors, on a stream of frames, in constant memory."""

from collections import deque
from collections.abc import Iterable
from itertools import islice, pairwise

import numpy as np
from numpy.typing import NDArray

from halsted.features.vision.exposure import Grey, Leveller, Light
from halsted.features.vision.filters import Plane
from halsted.features.vision.scales import BLOCK_FRAMES, POINT_LAG, Pair, Space
from halsted.features.vision.spec import BORDER, MAX_POINTS_PER_FRAME, POINT, SPACE_VARIANCES, TIME_VARIANCES
from halsted.features.vision.threshold import LOOK_AHEAD, Gauge, Threshold, highest

Points = NDArray[np.void]


class Detector:
    """Takes runs of evenly spaced, levelled frames. Points come out in order of time, under a second late."""

    def __init__(self, height: int, width: int) -> None:
        self._spaces = [Space(index, height, width) for index in range(len(SPACE_VARIANCES))]
        self._pairs = [Pair(space, tau2) for space in self._spaces for tau2 in TIME_VARIANCES]
        self._gauge = Gauge()
        self._thresholds: deque[Threshold] = deque(maxlen=POINT_LAG + BLOCK_FRAMES)
        self._first = 0
        self._count = 0

    def push(self, number: int, image: Plane, light: Light) -> list[Points]:
        """The points of the frames that this one completes. Its `number` rises by one within a run."""
        index = self._count % len(self._spaces[0].images)
        self._spaces[0].images[index] = image
        for finer, coarser in pairwise(self._spaces):
            finer.blur_into(coarser, index)
        self._thresholds.append(self._gauge.push(image, self._spaces[0].width, light))
        self._first, self._count = number - self._count, self._count + 1
        return [] if self._count % BLOCK_FRAMES else self._advance(self._count)

    def end_run(self) -> list[Points]:
        """The remaining points. The next frame starts afresh, so a jump to it is not seen as motion."""
        done = self._count - self._count % BLOCK_FRAMES
        ends = range(done + BLOCK_FRAMES, self._count + POINT_LAG + BLOCK_FRAMES, BLOCK_FRAMES)
        found = [points for end in ends for points in self._advance(end)] if self._count > 2 * BORDER else []
        self._count = 0
        self._gauge = Gauge()
        return found

    def _advance(self, end: int) -> list[Points]:
        last = self._count - 1
        for pair in self._pairs:
            pair.advance(end, last)
        block = range(end - POINT_LAG - BLOCK_FRAMES, end - POINT_LAG)
        return [points for t in block if BORDER <= t <= last - BORDER and len(points := self._points(t))]

    def _points(self, t: int) -> Points:
        index = t - self._count + len(self._thresholds)
        threshold = highest(islice(self._thresholds, index, index + LOOK_AHEAD + 1))
        peaks = [(peak, pair) for pair in self._pairs for peak in pair.peaks(t, threshold)]
        strongest = sorted(peaks, key=lambda each: each[0], reverse=True)[:MAX_POINTS_PER_FRAME]
        points = np.empty(len(strongest), POINT)
        descriptors = points["descriptor"]
        for row, ((_, y, x), pair) in enumerate(strongest):
            px = pair.space.level_px
            points[row] = self._first + t, y * px, x * px, pair.space.sigma2, pair.tau2, 0
            pair.describe(t, self._count - 1, y, x, descriptors[row])
        return points


def interest_points(frames: Iterable[Grey]) -> Points:
    """Space-time interest points of grey uint8 frames, as POINT records.

    Size, rate and exposure are taken as given; while the exposure changes, only strong points count. To
    analyse a camera's video, use `Analyser`, which evens out rate and exposure first.
    """
    found = [np.empty(0, POINT)]
    detector = None
    for number, grey in enumerate(frames):
        if detector is None:
            leveller = Leveller(grey, levels=False)
            detector = Detector(*leveller.shape)
        frame = leveller.push(grey)
        found += detector.push(number, frame.image, frame.light)
    return np.concatenate(found + detector.end_run() if detector else found)
