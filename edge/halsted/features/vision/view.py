"""Small statistics of each frame, from which `faults` tells whether the camera still sees the work."""

import math
from collections import deque

import numpy as np

from halsted.features.vision.exposure import BLOCK_PX, Levelled
from halsted.features.vision.filters import Plane
from halsted.features.vision.lanes import kernel

Stats = tuple[float, float, float, float, float]  # STATS_ROW after its time
_SHIFT_S = 0.2
_TILES = 5  # along each side
_CHANGED = 3  # grey levels, beyond noise


class View:
    def __init__(self, rate_hz: float) -> None:
        self._recent: deque[Plane] = deque(maxlen=math.ceil(_SHIFT_S * rate_hz))

    def measure(self, frame: Levelled) -> Stats:
        blocks, recent = frame.blocks, self._recent or [frame.blocks]
        change = np.abs(blocks - frame.gain_step * recent[-1])
        motion = np.count_nonzero(change > _CHANGED + 4 * frame.block_noise) / change.size
        bends = np.abs(
            blocks[1:-1, :-2]
            + blocks[1:-1, 2:]
            + blocks[:-2, 1:-1]
            + blocks[2:, 1:-1]
            - 4 * blocks[1:-1, 1:-1]
        )
        detail = np.maximum(bends - 12 * frame.block_noise, 0).mean()  # noise alone gives 4.5 times its own
        shift_px = _shift_px(recent[0], blocks)
        self._recent.append(blocks)
        return frame.brightness, frame.contrast, float(detail), shift_px, motion


def _shift_px(before: Plane, after: Plane) -> float:
    """How far the picture moved as a whole: 0 if some of it stayed put, as the table does behind hands."""
    in_place = _likeness(before, after, 0, 0)
    if np.count_nonzero(in_place > 0.9) > in_place.size / 5 or not in_place.any():
        return 0.0
    height, width = after.shape
    taper = np.outer(np.hanning(height) ** 0.5, np.hanning(width) ** 0.5).astype(np.float32)
    spectra = np.fft.rfft2([taper * (each - each.mean()) for each in (before, after)])
    cross = spectra[1] * spectra[0].conj()
    peak = int(np.fft.irfft2(cross / (np.abs(cross) + 1e-6), after.shape).argmax())
    dy = (peak // width + height // 2) % height - height // 2
    dx = (peak % width + width // 2) % width - width // 2
    shifted = _likeness(before, after, dy, dx)
    moved = (shifted > 0.6) & (shifted > in_place + 0.1)
    stayed = (in_place > 0.6) & (in_place > shifted + 0.1)
    is_whole = moved.mean() >= 0.4 and stayed.sum() <= moved.sum() / 8
    return BLOCK_PX * math.hypot(dy, dx) if is_whole else 0.0


@kernel
def _likeness(before: Plane, after: Plane, dy: int, dx: int) -> Plane:
    """For each tile, the correlation of the edges in `after` with those in `before` moved by (dy, dx)."""
    height, width = after.shape
    likeness = np.empty((_TILES, _TILES), np.float32)
    for row in range(_TILES):
        top, bottom = max(row * height // _TILES, dy), min((row + 1) * height // _TILES, height + dy)
        for column in range(_TILES):
            left, right = max(column * width // _TILES, dx), min((column + 1) * width // _TILES, width + dx)
            both = old = new = 0.0
            for y in range(top, bottom - 1):
                for x in range(left, right - 1):
                    ax, ay = after[y, x + 1] - after[y, x], after[y + 1, x] - after[y, x]
                    bx = before[y - dy, x - dx + 1] - before[y - dy, x - dx]
                    by = before[y - dy + 1, x - dx] - before[y - dy, x - dx]
                    both += ax * bx + ay * by
                    old += bx * bx + by * by
                    new += ax * ax + ay * ay
            likeness[row, column] = both / (np.sqrt(old * new) + 1)
    return likeness
