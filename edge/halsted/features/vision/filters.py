"""Gaussian filters over planes: float32 images whose rows are padded to whole vectors.

Taps are the centre and one side of a symmetric filter. They are tuples, so that their loops are unrolled.
Space is mirrored at its edges; time repeats its first and last frame.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halsted.features.compiled import kernel
from halsted.features.vision.lanes import LANES, evens, inner, load, padded, store

Plane = NDArray[np.float32]
Taps = tuple[np.float32, ...]
MARGIN = 16  # room on each side of a line for its mirror image, and for a last, partial vector
_LINE_BYTES = 64


def gaussian(variance: float, radius: int | None = None) -> Taps:
    side = np.exp(-(np.arange((radius or round(3 * math.sqrt(variance))) + 1) ** 2) / (2 * variance))
    return tuple((side / (2 * side.sum() - 1)).astype(np.float32))


def zeros(*shape: int, dtype: type = np.float32) -> NDArray[Any]:
    """Zeros with padded rows, starting on a cache line so that no vector straddles two."""
    shape = (*shape[:-1], padded(shape[-1]))
    size = math.prod(shape) * np.dtype(dtype).itemsize
    spare = np.zeros(size + 3 * _LINE_BYTES, np.uint8)  # a load may reach just past either end
    start = _LINE_BYTES + -spare.ctypes.data % _LINE_BYTES
    return spare[start : start + size].view(dtype).reshape(shape)


@inner
def mirrored(index: int, size: int) -> int:
    while index < 0 or index >= size:
        index = -index if index < 0 else 2 * size - 2 - index
    return index


@inner
def slot(t: int, last: int, slots: int) -> int:
    """Where a ring of `slots` frames keeps frame t of a run that ends with frame `last`."""
    return min(max(t, 0), last) % slots


@inner
def mirror_ends(lines: Plane, line: int, width: int, radius: int) -> None:
    for k in range(1, radius + 1):
        lines[line, MARGIN - k] = lines[line, MARGIN + k]
        lines[line, MARGIN + width - 1 + k] = lines[line, MARGIN + width - 1 - k]


@inner
def along(array: Plane, index: int, taps: Taps) -> Any:
    total = taps[0] * load(array, index)
    for k in range(1, len(taps)):
        total += taps[k] * (load(array, index - k) + load(array, index + k))
    return total


@inner
def across(array: Plane, index: int, starts: NDArray[np.intp], taps: Taps) -> Any:
    """Filters across the rows that begin at `starts`, of which the middle one is the centre."""
    radius = len(taps) - 1
    total = taps[0] * load(array, starts[radius] + index)
    for k in range(1, len(taps)):
        total += taps[k] * (load(array, starts[radius - k] + index) + load(array, starts[radius + k] + index))
    return total


@kernel
def blur(source: Plane, width: int, taps: Taps, lines: Plane, target: Plane) -> None:
    """Smooths `source` into `target`, keeping every second row and column if `target` is smaller."""
    height, stride = source.shape
    radius = len(taps) - 1
    step = 1 if len(target) == height else 2
    starts = np.empty(2 * radius + 1, np.intp)
    for y in range(len(target)):
        for k in range(len(starts)):
            starts[k] = mirrored(step * y + k - radius, height) * stride
        for x in range(0, stride, LANES):
            store(lines, MARGIN + x, across(source, x, starts, taps))
        mirror_ends(lines, 0, width, radius)
        for x in range(0, target.shape[1], LANES):
            smooth = along(lines, MARGIN + step * x, taps)
            if step == 2:
                smooth = evens(smooth, along(lines, MARGIN + 2 * x + LANES, taps))
            store(target, y * target.shape[1] + x, smooth)
