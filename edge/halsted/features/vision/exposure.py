"""Takes changes of exposure out of a video, and measures the contrast and noise that set the threshold."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from halsted.errors import InputError
from halsted.features.compiled import kernel
from halsted.features.vision.filters import MARGIN, Plane, blur, gaussian, zeros
from halsted.features.vision.lanes import LANES, if_above, larger, load, smaller, store
from halsted.features.vision.spec import MIN_SIDE_PX, RATE_HZ, SPACE_VARIANCES

Grey = NDArray[np.uint8]
BLOCK_PX = 4
_BLACK, _WHITE = 6, 249  # beyond these a pixel may be clipped, and says nothing of gain or noise
_MAX_SIDE_PX = 2048
_MIN_NOISE = 0.5  # rounding to whole grey levels
_MAX_LOG_GAIN = math.log(2.2)
_RELEASE_PER_S = 0.01  # the gain returns to 1 too slowly to be seen as motion
_SMOOTHING = gaussian(SPACE_VARIANCES[0])


class Light(NamedTuple):
    """In grey levels of the levelled picture."""

    brightness: float
    contrast: float
    noise: float  # standard deviation of one pixel
    log_exposure: float  # the camera's, relative to its first frame


class Levelled(NamedTuple):
    image: Plane  # smoothed to the finest scale, at half the size
    light: Light
    blocks: Plane  # the frame as it came, in means of BLOCK_PX squared
    brightness: float
    contrast: float
    block_noise: float
    gain_step: float  # the exposure, relative to the last frame's
    is_cut: bool  # the exposure went too far to follow: this image does not continue the last one


class Leveller:
    """With `levels` off the frames stay as they are, and only the threshold answers to the exposure."""

    def __init__(self, first: Grey, rate_hz: float = RATE_HZ, *, levels: bool) -> None:
        self._levels = levels
        self.shape = np.shape(first)
        if len(self.shape) != 2 or not MIN_SIDE_PX <= min(self.shape) <= max(self.shape) <= _MAX_SIDE_PX:
            raise InputError(
                f"A frame must be a grey image with sides of {MIN_SIDE_PX} to {_MAX_SIDE_PX} pixels, "
                f"not an array of shape {self.shape}."
            )
        height, width = self.shape
        self._noise_weight = math.sqrt(max(RATE_HZ / rate_hz, 1))  # a slow camera's noise lasts longer
        self._release = _RELEASE_PER_S / rate_hz
        self._grey = zeros(height, width, dtype=np.uint8)
        self._level = zeros(height, width)
        self._lines = zeros(1, width + 3 * MARGIN)
        self._before: tuple[Plane, Plane] | None = None
        self._log_gain = self._log_exposure = 0.0

    def push(self, grey: Grey) -> Levelled:
        grey = np.asarray(grey)
        if grey.shape != self.shape or grey.dtype != np.uint8:
            raise InputError(
                f"Every frame must be uint8 of shape {self.shape}, not {grey.dtype} of {grey.shape}."
            )
        height, width = self.shape
        self._grey[:, :width] = grey
        blocks, checks = np.empty((2, height // BLOCK_PX, width // BLOCK_PX), np.float32)
        _pool(self._grey, blocks, checks)
        sample = blocks[::2, ::2].ravel(), checks[::2, ::2].ravel()
        step, noise = _compare(*sample, *(self._before or sample))
        self._before = sample

        self._log_exposure += step
        if self._levels:
            self._log_gain -= step + min(max(self._log_gain, -self._release), self._release)
        is_cut = abs(self._log_gain) > _MAX_LOG_GAIN
        if is_cut:
            self._log_gain = 0.0
        gain = math.exp(self._log_gain)
        _apply_gain(self._grey, gain, self._level)
        image = zeros((height + 1) // 2, (width + 1) // 2)
        blur(self._level, width, _SMOOTHING, self._lines, image)

        brightness, contrast = float(blocks.mean()), float(blocks.std())
        light = Light(
            gain * brightness, gain * contrast, gain * noise * self._noise_weight, self._log_exposure
        )
        return Levelled(image, light, blocks, brightness, contrast, noise / BLOCK_PX, math.exp(step), is_cut)


def quantile(values: Plane, share: float = 0.5) -> float:
    """A tenth of np.quantile's cost on arrays this small."""
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])


def _compare(blocks: Plane, checks: Plane, blocks_before: Plane, checks_before: Plane) -> tuple[float, float]:
    """The log of the change in exposure, and the noise. Both are medians, which moving hands barely shift."""
    usable = (np.minimum(blocks, blocks_before) > _BLACK) & (np.maximum(blocks, blocks_before) < _WHITE)
    if np.count_nonzero(usable) < usable.size / 8:
        return 0.0, max(_MIN_NOISE, _noise(checks - checks_before))
    ratios = blocks[usable] / blocks_before[usable]
    ratio = quantile(ratios)
    if abs(ratio - 1) < 8 * quantile(np.abs(ratios - ratio)) / math.sqrt(len(ratios)):  # within chance
        ratio = 1.0
    return math.log(ratio), max(_MIN_NOISE, _noise((checks - ratio * checks_before)[usable]))


def _noise(changes: Plane) -> float:
    return 1.4826 * quantile(np.abs(changes)) * BLOCK_PX / math.sqrt(2)


@kernel
def _pool(grey: Grey, blocks: Plane, checks: Plane) -> None:
    """Each block's mean, and its response to a 2 x 2 chequerboard, which noise has and scenes mostly lack."""
    upper, lower = np.empty(grey.shape[1], np.float32), np.empty(grey.shape[1], np.float32)
    stride = grey.shape[1]
    for y in range(blocks.shape[0]):
        for x in range(0, stride, LANES):
            at = BLOCK_PX * y * stride + x
            above = load(grey, at) + load(grey, at + stride)
            below = load(grey, at + 2 * stride) + load(grey, at + 3 * stride)
            store(upper, x, (above + below) * (1 / BLOCK_PX**2))
            store(lower, x, (above - below) * (1 / BLOCK_PX**2))
        for x in range(blocks.shape[1]):
            blocks[y, x] = upper[4 * x] + upper[4 * x + 1] + upper[4 * x + 2] + upper[4 * x + 3]
            checks[y, x] = lower[4 * x] + lower[4 * x + 1] - lower[4 * x + 2] - lower[4 * x + 3]


@kernel
def _apply_gain(grey: Grey, gain: float, level: Plane) -> None:
    """A pixel that has burnt out is at least as bright as it reads, so it keeps a brighter past value."""
    for at in range(0, grey.size, LANES):
        value = load(grey, at)
        levelled = smaller(value * gain, 255)
        store(level, at, if_above(value, _WHITE, larger(levelled, load(level, at)), levelled))
