"""Small statistics of each frame, from which `faults` tells whether the camera still sees the work."""

import math
from collections import deque

import numpy as np

from halsted.features.compiled import kernel
from halsted.features.vision.exposure import BLOCK_PX, Levelled
from halsted.features.vision.filters import Plane

Stats = tuple[float, float, float, float, float]  # STATS_ROW after its time
_SHIFT_S = 0.2
_TILES = 8  # along each side
_SAME, _ALIKE = 0.8, 0.5  # correlations; a shift by part of a block lowers them
_BOLD = 8  # grey levels
_CHANGED = 3  # grey levels, beyond noise


class View:
    def __init__(self, rate_hz: float) -> None:
        self._patterns: deque[Plane] = deque(maxlen=math.ceil(_SHIFT_S * rate_hz))
        self._blocks: Plane | None = None

    def measure(self, frame: Levelled) -> Stats:
        before, self._blocks = frame.blocks if self._blocks is None else self._blocks, frame.blocks
        change = np.abs(frame.blocks - frame.gain_step * before)
        motion = np.count_nonzero(change > _CHANGED + 4 * frame.block_noise) / change.size
        pattern = np.empty((len(before) - 2, before.shape[1] - 2), np.float32)
        detail = _find_pattern(frame.blocks, frame.block_noise, pattern)
        shift_px = _shift_px(self._patterns[0], pattern) if self._patterns else 0.0
        self._patterns.append(pattern)
        return frame.brightness, frame.contrast, detail, shift_px, motion


@kernel
def _find_pattern(blocks: Plane, noise: float, pattern: Plane) -> float:
    """Writes how each block differs from those around it, and returns the mean of that beyond noise.

    The pattern is clipped, so that a faint background counts for as much as a bold object in front of it.
    """
    detail = 0.0
    for y in range(pattern.shape[0]):
        for x in range(pattern.shape[1]):
            around = blocks[y, x] + blocks[y, x + 2] + blocks[y + 2, x] + blocks[y + 2, x + 2]
            bend = 4 * blocks[y + 1, x + 1] - around
            pattern[y, x] = min(max(bend, -_BOLD), _BOLD)
            detail += max(abs(bend) - 12 * noise, 0)  # noise alone deviates by 4.5 times its own
    return detail / pattern.size


def _shift_px(before: Plane, after: Plane) -> float:
    """How far the picture moved as a whole: 0 if some of it stayed put, as the table does behind hands."""
    in_place = _likeness(before, after, 0, 0)
    if np.count_nonzero(in_place > _SAME) > in_place.size / 8:
        return 0.0
    height, width = after.shape
    spectra = np.fft.rfft2([before, after])
    peak = int(np.fft.irfft2(spectra[1] * spectra[0].conj(), after.shape).argmax())
    dy = (peak // width + height // 2) % height - height // 2
    dx = (peak % width + width // 2) % width - width // 2
    shifted = _likeness(before, after, dy, dx)
    moved = shifted > np.maximum(in_place + 0.1, _ALIKE)
    stayed = in_place > np.maximum(shifted + 0.1, _SAME)
    is_wide = moved[:, :2].sum() >= 2 and moved[:, -2:].sum() >= 2 and moved.mean() >= 0.2
    return BLOCK_PX * math.hypot(dy, dx) if is_wide and stayed.sum() <= moved.sum() / 8 else 0.0


@kernel
def _likeness(before: Plane, after: Plane, dy: int, dx: int) -> Plane:
    """For each tile, the correlation of `after` with `before` moved by (dy, dx)."""
    height, width = after.shape
    likeness = np.empty((_TILES, _TILES), np.float32)
    for row in range(_TILES):
        top, bottom = max(row * height // _TILES, dy), min((row + 1) * height // _TILES, height + dy)
        for column in range(_TILES):
            left, right = max(column * width // _TILES, dx), min((column + 1) * width // _TILES, width + dx)
            both = old = new = 0.0
            for y in range(top, bottom):
                for x in range(left, right):
                    both += before[y - dy, x - dx] * after[y, x]
                    old += before[y - dy, x - dx] ** 2
                    new += after[y, x] ** 2
            likeness[row, column] = both / (np.sqrt(old * new) + 4 * _BOLD**2)  # a few blocks prove nothing
    return likeness
