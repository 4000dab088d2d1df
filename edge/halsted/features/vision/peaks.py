"""Maxima of the Harris response over 26 neighbours, at the full resolution that its grid leaves out.

The response is interpolated only around grid points that might be next to a maximum.
"""

from typing import Any

import numpy as np

from halsted.features.compiled import kernel
from halsted.features.vision.filters import Plane, slot
from halsted.features.vision.lanes import LANES, any_above, inner, larger, load, smaller, store
from halsted.features.vision.spec import BORDER

_HALFWAY = (0.0145, -0.1055, 0.591, 0.591, -0.1055, 0.0145)  # midway between six samples; flat when smooth
HALFWAY_RADIUS = len(_HALFWAY) - 1  # in frames
_NEAR = 0.75  # a cell that holds a maximum has at least this share of any neighbouring cell's mean


@kernel
def fill_odd_frames(responses: Plane, start: int, stop: int, last_frame: int) -> None:
    slots, height, stride = responses.shape
    size = height * stride
    starts = np.empty(len(_HALFWAY), np.intp)
    for t in range(start | 1, stop, 2):
        for k in range(len(_HALFWAY)):
            starts[k] = slot(t - HALFWAY_RADIUS + 2 * k, last_frame & ~1, slots) * size
        for at in range(0, size, LANES):
            # The response spans many powers of ten. Uncut, a far larger neighbour would ring into a peak.
            nearest = larger(load(responses, starts[2] + at), load(responses, starts[3] + at))
            limit = larger(nearest, -1 * nearest)
            value = 0 * nearest
            for k in range(len(_HALFWAY)):
                value += _HALFWAY[k] * smaller(larger(load(responses, starts[k] + at), -1 * limit), 3 * limit)
            store(responses, t % slots * size + at, value)


@kernel
def find_peaks(
    responses: Plane,
    changes: Plane,
    t: int,
    stride_frames: int,
    level_height: int,
    level_width: int,
    floor: float,
    least_change: float,
    found: Plane,
) -> int:
    """Writes (response, y, x) of frame t's maxima above both floors, in the level's pixels; counts them."""
    slots, height, stride = responses.shape
    before, now, after = (t - 1) % slots, t % slots, (t + 1) % slots
    columns, fine = np.empty((4, LANES), np.float32), np.empty((3, 4, 4), np.float32)
    margins = np.empty(LANES, np.float32)
    count = 0
    for y in range(BORDER // 2, (level_height - BORDER + 1) // 2):
        for start in range(0, stride, LANES):
            at = (now * height + y) * stride + start
            if not any_above(load(responses, at), floor / 2):
                continue
            cell = _cell(responses, at, stride)
            rival = larger(_cell(responses, at - 1, stride), _cell(responses, at + 1, stride))
            rival = larger(rival, _cell(responses, at - stride, stride))
            rival = larger(rival, _cell(responses, at + stride, stride))
            rival = larger(rival, _cell(responses, (before * height + y) * stride + start, stride))
            rival = larger(rival, _cell(responses, (after * height + y) * stride + start, stride))
            bar = _NEAR * larger(rival, floor)
            if not any_above(cell, bar):
                continue
            store(margins, 0, cell - bar)
            for x in range(max(start, BORDER // 2), min(start + LANES, (level_width - BORDER + 1) // 2)):
                if margins[x - start] <= 0:
                    continue
                _refine(responses, now, y, x, (level_width + 1) // 2, columns, fine, 1)
                row, column = _highest_of_four(fine)
                fine_y, fine_x = 2 * y + row - 1, 2 * x + column - 1
                inside = BORDER <= fine_y < level_height - BORDER and BORDER <= fine_x < level_width - BORDER
                if not (inside and fine[1, row, column] > floor and _beats(fine, 1, row, column)):
                    continue
                if _change(changes, t, stride_frames, fine_y, fine_x) <= least_change:
                    continue
                _refine(responses, before, y, x, (level_width + 1) // 2, columns, fine, 0)
                _refine(responses, after, y, x, (level_width + 1) // 2, columns, fine, 2)
                if _beats(fine, 0, row, column) and _beats(fine, 2, row, column):
                    found[count, 0], found[count, 1], found[count, 2] = fine[1, row, column], fine_y, fine_x
                    count += 1
    return count


@inner
def _cell(responses: Plane, at: int, stride: int) -> Any:
    """Roughly the mean response over the 2 x 2 pixels of the level that start at each grid point."""
    right, below = larger(load(responses, at + 1), 0), larger(load(responses, at + stride), 0)
    return 0.5 * larger(load(responses, at), 0) + 0.25 * (right + below)


@inner
def _refine(
    responses: Plane, frame: int, y: int, x: int, width: int, columns: Plane, fine: Plane, layer: int
) -> None:
    """The response at the level's 4 x 4 pixels from (2y - 1, 2x - 1) on."""
    _, height, stride = responses.shape
    at = frame * height * stride + x - 3
    above = below = 0 * load(columns, 0)
    for k in range(6):
        above += _HALFWAY[k] * load(responses, at + abs(y + k - 3) * stride)
        below += _HALFWAY[k] * load(responses, at + min(y + k - 2, height - 1) * stride)
    store(columns, 0, above)
    store(columns, LANES, load(responses, at + y * stride))
    store(columns, 2 * LANES, below)
    store(columns, 3 * LANES, load(responses, at + (y + 1) * stride))
    first, final = int(x < 3), 6 - int(x + 3 >= width)  # the columns that lie inside the picture
    for i in range(4):
        left = _HALFWAY[0] * columns[i, first]
        right = _HALFWAY[5] * columns[i, final]
        for k in range(1, 6):
            left += _HALFWAY[k] * columns[i, k]
            right += _HALFWAY[k - 1] * columns[i, k]
        fine[layer, i, 0], fine[layer, i, 1] = left, columns[i, 3]
        fine[layer, i, 2], fine[layer, i, 3] = right, columns[i, 4]


@inner
def _change(changes: Plane, t: int, stride_frames: int, fine_y: int, fine_x: int) -> float:
    total = 0.0
    for k in range(8):
        step = (t + (k & 1) * (stride_frames - 1)) // stride_frames
        total += changes[step % len(changes), (fine_y + (k >> 1 & 1)) // 2, (fine_x + (k >> 2)) // 2]
    return total / 8


@inner
def _highest_of_four(fine: Plane) -> tuple[int, int]:
    row, column = 1, 1
    for i in range(1, 3):
        for j in range(1, 3):
            if fine[1, i, j] > fine[1, row, column]:
                row, column = i, j
    return row, column


@inner
def _beats(fine: Plane, layer: int, row: int, column: int) -> bool:
    """Of equal neighbours, the first in time and then in reading order wins."""
    peak = fine[1, row, column]
    for i in range(-1, 2):
        for j in range(-1, 2):
            other = fine[layer, row + i, column + j]
            if other > peak or (other == peak and 9 * (layer - 1) + 3 * i + j < 0):
                return False
    return True
