"""The rings of recent frames that the detector keeps for each scale, and the kernels' schedule over them.

Each stage needs some frames of the future from the stage before, so each runs a fixed lag behind the newest.
Work is done a block of frames at a time, which reads each ring from memory far less often.
"""

import math

import numpy as np
from numpy.typing import NDArray

from halsted.features.vision import harris, peaks
from halsted.features.vision.descriptors import describe
from halsted.features.vision.filters import MARGIN, blur, gaussian, zeros
from halsted.features.vision.spec import PATCH_SIGMAS, SPACE_VARIANCES, TIME_VARIANCES
from halsted.features.vision.threshold import Threshold

BLOCK_FRAMES = 4
_SLOWEST = max(TIME_VARIANCES)
_GRADIENT_LAG = len(gaussian(_SLOWEST))
_RESPONSE_LAG = _GRADIENT_LAG + len(gaussian(2 * _SLOWEST)) - 1
_FILL_LAG = _RESPONSE_LAG + peaks.HALFWAY_RADIUS
_HALF_PATCH_FRAMES = round(PATCH_SIGMAS * math.sqrt(_SLOWEST) / 2)
POINT_LAG = _RESPONSE_LAG + _HALF_PATCH_FRAMES - 1


class Space:
    """One spatial scale: the recent frames smoothed to it, and working room for its pairs."""

    def __init__(self, index: int, height: int, width: int) -> None:
        self.sigma2 = SPACE_VARIANCES[index]
        self.level_px = 2 ** (index // 2)
        self.level_shape = -(-height // self.level_px), -(-width // self.level_px)
        self.height, self.width = ((side + 1) // 2 for side in self.level_shape)
        self.variance = self.sigma2 / (2 * self.level_px) ** 2  # on the grid
        self.images = zeros(2 * _GRADIENT_LAG + BLOCK_FRAMES, self.height, self.width)
        self.lines = zeros(6, self.width + 3 * MARGIN)
        self.smooth = zeros(self.height, self.width)
        self.rows = zeros(BLOCK_FRAMES, harris.TENSOR_ROWS, 6, self.width)
        self.found = np.empty((self.height * self.width, 3), np.float32)
        self._doubling = gaussian(self.variance, radius=5)

    def blur_into(self, coarser: "Space", index: int) -> None:
        blur(self.images[index], self.width, self._doubling, self.lines, coarser.images[index])


class Pair:
    """One pair of scales. `end` counts the frames so far, and runs on past the `last` one to finish a run."""

    def __init__(self, space: Space, tau2: int) -> None:
        self.space, self.tau2 = space, tau2
        self._stride = stride = math.isqrt(tau2)  # the most frames that a step can span, at one sigma or less
        self._cell_steps = round(PATCH_SIGMAS * math.sqrt(tau2) / 2 / stride)
        self._cell_px = round(PATCH_SIGMAS * math.sqrt(space.variance) / 3)
        side = np.array([*gaussian(tau2), 0, 0])
        slope = np.append(0, side[:-2] - side[2:]) * math.sqrt(tau2) / 2
        self._in_time = np.array([side[:-1], slope], np.float32)
        window = gaussian(2 * tau2 / stride**2)
        self._over_time = np.array(window[:0:-1] + window)
        self._over_space = gaussian(2 * space.variance)

        oldest = POINT_LAG + BLOCK_FRAMES + stride * self._cell_steps
        grid = space.height, space.width
        self._gradients = zeros((oldest - _GRADIENT_LAG) // stride + 1, grid[0], 3, grid[1], dtype=np.int16)
        self._flows = zeros((oldest - _RESPONSE_LAG) // stride + 1, *grid, dtype=np.uint8)
        self._responses = zeros(POINT_LAG - _RESPONSE_LAG + BLOCK_FRAMES + 1, *grid)
        self._changes = zeros(len(self._responses) // stride + 1, *grid)
        self._sums = zeros(9, 3 * self._cell_px)

    def advance(self, end: int, last: int) -> None:
        """Brings every stage up to date with the block of frames before `end`."""
        space, run = self.space, (self._stride, last, self.space.width)
        steps = _block(end - _GRADIENT_LAG, last, self._stride)
        filters = math.sqrt(space.variance), self._in_time
        harris.differentiate(space.images, *steps, *run, *filters, space.smooth, space.lines, self._gradients)
        steps = _block(end - _RESPONSE_LAG, last, self._stride)
        windows, results = (self._over_time, self._over_space), (self._responses, self._changes, self._flows)
        harris.respond(self._gradients, *steps, *run, *windows, space.lines, space.rows, *results)
        if self._stride == 2:
            peaks.fill_odd_frames(self._responses, *_block(end - _FILL_LAG, last, 1), last)

    def peaks(self, t: int, threshold: Threshold) -> list[list[float]]:
        """The (response, y, x) of frame t's maxima, in pixels of the pyramid level."""
        space = self.space
        rings = self._responses, self._changes
        count = peaks.find_peaks(*rings, t, self._stride, *space.level_shape, *threshold, space.found)
        found: list[list[float]] = space.found[:count].tolist()
        return found

    def describe(self, t: int, last: int, y: float, x: float, descriptor: NDArray[np.uint8]) -> None:
        steps = -(-t // self._stride), last // self._stride
        corner = round(y / 2) - 3 * self._cell_px // 2, round(x / 2) - 3 * self._cell_px // 2
        sizes = self.space.width, self._cell_steps, self._cell_px
        describe(self._gradients, self._flows, *steps, *corner, *sizes, self._sums, descriptor)


def _block(end: int, last: int, stride: int) -> tuple[int, int]:
    """The range of steps in the block of frames before `end`, as far as the run has them."""
    start, stop = min(max(end - BLOCK_FRAMES, 0), last + 1), min(max(end, 0), last + 1)
    return -(-start // stride), -(-stop // stride)
