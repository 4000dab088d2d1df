"""The Harris3D response (Laptev 2005) and the optical flow, for one pair of scales.

Both are computed on a grid with half the resolution of the scale's pyramid level, and once in each `step` of
`stride_frames`, which is two at the slower time scale. The video is smooth enough by then that `peaks` can
restore what lies between.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from halsted.features.compiled import kernel
from halsted.features.vision.filters import MARGIN, Plane, Taps, across, along, mirror_ends, mirrored, slot
from halsted.features.vision.lanes import LANES, if_above, inner, load, store
from halsted.features.vision.spec import HARRIS_K, STILL_SPEED

# Gradients are int16, which halves the memory read for each frame. Normalised for scale, they stay under
# 0.45 of the range of grey, so this many units to a grey level fit.
GRADIENT_UNITS = 256
TENSOR_ROWS = 16  # the ring of rows between the two passes over space; small enough to stay in cache
RIGHT, DOWN, LEFT, UP, STILL = range(5)

# Taps on the grid that best match a central difference on the level's own pixels, in a picture of edges.
_SLOPE = (0.0, 0.7321, -0.1516, 0.0237)
_FLAT = 0.01  # in squared grey levels: a patch with less gradient than this has no flow to measure


@kernel
def differentiate(
    images: Plane,
    start: int,
    stop: int,
    stride_frames: int,
    last_frame: int,
    width: int,
    sigma: float,
    in_time: Plane,
    smooth: Plane,
    lines: Plane,
    gradients: NDArray[np.int16],
) -> None:
    """Writes (Lx, Ly, Lt) of steps `start` to `stop`. `in_time` holds the taps for L and for Lt."""
    slots, height, stride = images.shape
    radius = in_time.shape[1] - 1
    starts = np.empty(2 * radius + 1, np.intp)
    for step in range(start, stop):
        first = step % len(gradients) * height * 3 * stride
        for k in range(len(starts)):
            starts[k] = slot(step * stride_frames + k - radius, last_frame, slots) * height * stride
        for y in range(height):
            for x in range(0, stride, LANES):
                value = in_time[0, 0] * load(images, starts[radius] + y * stride + x)
                lt = 0 * value
                for k in range(1, radius + 1):
                    before = load(images, starts[radius - k] + y * stride + x)
                    after = load(images, starts[radius + k] + y * stride + x)
                    value += in_time[0, k] * (after + before)
                    lt += in_time[1, k] * (after - before)
                store(smooth, y * stride + x, value * (sigma * GRADIENT_UNITS))
                store(gradients, first + (3 * y + 2) * stride + x, lt * GRADIENT_UNITS)
        for y in range(height):
            for k in range(7):
                starts[k] = mirrored(y + k - 3, height) * stride
            for x in range(0, stride, LANES):
                store(lines, MARGIN + x, load(smooth, y * stride + x))
            mirror_ends(lines, 0, width, 3)
            for x in range(0, stride, LANES):
                lx = ly = 0 * load(smooth, 0)
                for k in range(1, 4):
                    lx += _SLOPE[k] * (load(lines, MARGIN + x + k) - load(lines, MARGIN + x - k))
                    ly += _SLOPE[k] * (load(smooth, starts[3 + k] + x) - load(smooth, starts[3 - k] + x))
                store(gradients, first + 3 * y * stride + x, lx)
                store(gradients, first + (3 * y + 1) * stride + x, ly)


@kernel
def respond(
    gradients: NDArray[np.int16],
    start: int,
    stop: int,
    stride_frames: int,
    last_frame: int,
    width: int,
    over_time: Plane,
    over_space: Taps,
    lines: Plane,
    rows: Plane,
    responses: Plane,
    changes: Plane,
    flows: NDArray[np.uint8],
) -> None:
    """Integrates the second-moment matrix of steps `start` to `stop`, and writes response, Lt^2 and flow.

    The steps go down the picture together, so each row of gradients comes from memory once for all of them.
    """
    slots, height, _, stride = gradients.shape
    frames = np.empty(stop - start + len(over_time) - 1, np.intp)
    for k in range(len(frames)):
        step = start + k - len(over_time) // 2
        frames[k] = slot(step, last_frame // stride_frames, slots) * height * 3 * stride
    radius = len(over_space) - 1
    starts = np.empty(2 * radius + 1, np.intp)
    for y in range(height + radius):
        for k in range(len(starts)):
            starts[k] = mirrored(y + k - 2 * radius, height) % TENSOR_ROWS * 6 * stride
        for step in range(start, stop):
            ring = (step - start) * TENSOR_ROWS * 6 * stride
            if y < height:
                _integrate_time(gradients, y, frames, step - start, over_time, lines)
                for channel in range(6):
                    mirror_ends(lines, channel, width, radius)
                for channel in range(6):
                    for x in range(0, stride, LANES):
                        moment = along(lines, channel * lines.shape[1] + MARGIN + x, over_space)
                        store(rows, ring + 6 * (y % TENSOR_ROWS * stride + x) + channel * LANES, moment)
            if y < radius:
                continue
            response_at = (step * stride_frames % len(responses) * height + y - radius) * stride
            change_at = (step % len(changes) * height + y - radius) * stride
            flow_at = (step % len(flows) * height + y - radius) * stride
            for x in range(0, stride, LANES):
                xx = across(rows, ring + 6 * x, starts, over_space)
                xy = across(rows, ring + 6 * x + LANES, starts, over_space)
                yy = across(rows, ring + 6 * x + 2 * LANES, starts, over_space)
                xt = across(rows, ring + 6 * x + 3 * LANES, starts, over_space)
                yt = across(rows, ring + 6 * x + 4 * LANES, starts, over_space)
                tt = across(rows, ring + 6 * x + 5 * LANES, starts, over_space)
                det = tt * (xx * yy - xy * xy) + xt * (xy * yt - yy * xt) + yt * (xy * xt - xx * yt)
                trace = xx + yy + tt
                store(responses, response_at + x, det - HARRIS_K * trace * trace * trace)
                store(changes, change_at + x, tt)
                store(flows, flow_at + x, _flow_bin(xx, xy, yy, xt, yt))


@inner
def _integrate_time(
    gradients: NDArray[np.int16], y: int, frames: NDArray[np.intp], first: int, weights: Plane, lines: Plane
) -> None:
    stride = gradients.shape[3]
    for x in range(0, stride, LANES):
        xx = xy = yy = xt = yt = tt = 0 * load(gradients, 0)
        for k in range(len(weights)):
            at = frames[np.uintp(first + k)] + 3 * y * stride + x
            lx, ly, lt = load(gradients, at), load(gradients, at + stride), load(gradients, at + 2 * stride)
            wx, wy, wt = weights[k] * lx, weights[k] * ly, weights[k] * lt
            xx, xy, yy = xx + wx * lx, xy + wx * ly, yy + wy * ly
            xt, yt, tt = xt + wx * lt, yt + wy * lt, tt + wt * lt
        moments = xx, xy, yy, xt, yt, tt
        for channel in range(6):
            store(lines, channel * lines.shape[1] + MARGIN + x, moments[channel] * (1 / GRADIENT_UNITS**2))


@inner
def _flow_bin(xx: Any, xy: Any, yy: Any, xt: Any, yt: Any) -> Any:
    """Lucas-Kanade flow is (u, v) / det; its direction and whether it is slow need no division."""
    ridge = 0.01 * (xx + yy) + _FLAT  # along a straight edge, gives the flow across it
    xx, yy = xx + ridge, yy + ridge
    u, v = xy * yt - yy * xt, xy * xt - xx * yt
    slow = STILL_SPEED * (xx * yy - xy * xy)
    direction = if_above(u * u, v * v, if_above(u, 0, RIGHT, LEFT), if_above(v, 0, DOWN, UP))
    return if_above(u * u + v * v, slow * slow, direction, STILL)
