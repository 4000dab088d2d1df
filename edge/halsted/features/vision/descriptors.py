"""HOG/HOF descriptors (Laptev et al. 2008) from the gradients and flow that the detector already has."""

import numpy as np
from numpy.typing import NDArray

from halsted.features.compiled import kernel
from halsted.features.vision.filters import Plane, slot
from halsted.features.vision.lanes import LANES, hypot, if_above, inner, load, store
from halsted.features.vision.spec import HOG_SIZE

_ORIENTATIONS, _FLOWS = 4, 5


@kernel
def describe(
    gradients: NDArray[np.int16],
    flows: NDArray[np.uint8],
    t: int,
    last: int,
    top: int,
    left: int,
    width: int,
    cell_frames: int,
    cell_px: int,
    sums: Plane,
    descriptor: NDArray[np.uint8],
) -> None:
    """Describes 2 x 3 x 3 cells about frame t. What lies outside the picture is left out of them.

    HOG weighs each gradient by its length, in 45 degree bins of direction modulo 180, from +x towards +y.
    HOF counts flow bins. Each cell is scaled to sum to 255.
    """
    _, height, stride = flows.shape
    start, stop = max(left, 0), min(left + 3 * cell_px, width)
    for half in range(2):
        first = t + (half - 1) * cell_frames
        for row in range(3):
            rows = range(max(top + row * cell_px, 0), min(top + (row + 1) * cell_px, height))
            for x in range(start, stop, LANES):
                h0 = h1 = h2 = h3 = f0 = f1 = f2 = f3 = f4 = 0 * load(flows, 0)
                for frame in range(first, first + cell_frames):
                    gradient_at = slot(frame, last, len(gradients)) * height * 3 * stride + x
                    flow_at = slot(frame, last, len(flows)) * height * stride + x
                    for y in rows:
                        gx = load(gradients, gradient_at + 3 * y * stride)
                        gy = load(gradients, gradient_at + (3 * y + 1) * stride)
                        length = hypot(gx, gy)
                        flat = if_above(gx * gx, gy * gy, length, 0)
                        steep = length - flat
                        h0 += if_above(0, gx * gy, 0, flat)
                        h1 += if_above(gx * gy, 0, steep, 0)
                        h2 += if_above(gx * gy, 0, 0, steep)
                        h3 += if_above(0, gx * gy, flat, 0)
                        flow = load(flows, flow_at + y * stride)
                        f0 += if_above(1, flow, 1, 0)
                        f1 += if_above(2, flow, 1, 0)
                        f2 += if_above(3, flow, 1, 0)
                        f3 += if_above(4, flow, 1, 0)
                        f4 += 1
                for k, total in enumerate((h0, h1, h2, h3, f0, f1 - f0, f2 - f1, f3 - f2, f4 - f3)):
                    store(sums, k * sums.shape[1] + x - start, total)
            for column in range(3):
                begin = max(left + column * cell_px, start) - start
                end = min(left + (column + 1) * cell_px, stop) - start
                cell = (half * 3 + row) * 3 + column
                _normalise(sums, 0, _ORIENTATIONS, begin, end, descriptor, _ORIENTATIONS * cell)
                _normalise(sums, _ORIENTATIONS, _FLOWS, begin, end, descriptor, HOG_SIZE + _FLOWS * cell)


@inner
def _normalise(
    sums: Plane, first: int, bins: int, begin: int, end: int, descriptor: NDArray[np.uint8], at: int
) -> None:
    """Pools columns `begin` to `end` of a histogram's rows. An empty cell stays zero."""
    total = 1e-9
    for k in range(bins):
        for x in range(begin, end):
            total += sums[first + k, x]
    for k in range(bins):
        part = 0.0
        for x in range(begin, end):
            part += sums[first + k, x]
        descriptor[at + k] = int(255 * part / total + 0.5)
