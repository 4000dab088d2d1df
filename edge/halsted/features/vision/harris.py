"""Kernels of the Harris3D detector (Laptev 2005), for one pair of scales.

They work on a grid with half the resolution of the scale's pyramid level. The image is smooth enough by then
that this loses almost nothing, and peaks are placed between grid points afterwards.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from halsted.features.vision.filters import MARGIN, Plane, Taps, across, along, mirror_ends, mirrored, slot
from halsted.features.vision.lanes import LANES, any_above, if_above, kernel, larger, load, store
from halsted.features.vision.spec import BORDER, HARRIS_K, STILL_SPEED

# Gradients are int16, which halves the memory read for each frame. Normalised for scale, they stay under
# 0.45 of the range of grey, so this many units to a grey level fit.
GRADIENT_UNITS = 256
RIGHT, DOWN, LEFT, UP, STILL = range(5)
TENSOR_ROWS = 16  # the ring of rows between the two passes over space; small enough to stay in cache

_TO_GREY = 1 / GRADIENT_UNITS**2
_FLAT = 0.01  # in squared grey levels: a patch with less gradient than this has no flow to measure


@kernel
def differentiate(
    images: Plane,
    t: int,
    last: int,
    width: int,
    smoothing: Taps,
    time_slope: Taps,
    space_slope: Taps,
    smooth: Plane,
    lines: Plane,
    gradients: NDArray[np.int16],
) -> None:
    """Smooths the ring of images about frame t, and writes that frame's (Lx, Ly, Lt) to its own ring."""
    slots, height, stride = images.shape
    radius = len(smoothing) - 1
    starts = np.empty(2 * radius + 1, np.intp)
    for k in range(len(starts)):
        starts[k] = slot(t + k - radius, last, slots) * height * stride
    first = t % len(gradients) * height * 3 * stride
    for y in range(height):
        for x in range(0, stride, LANES):
            value = smoothing[0] * load(images, starts[radius] + y * stride + x)
            slope = 0 * value
            for k in range(1, len(smoothing)):
                before = load(images, starts[radius - k] + y * stride + x)
                after = load(images, starts[radius + k] + y * stride + x)
                value += smoothing[k] * (after + before)
                slope += time_slope[k] * (after - before)
            store(smooth, y * stride + x, value)
            store(gradients, first + (3 * y + 2) * stride + x, slope)
    radius = len(space_slope) - 1
    for y in range(height):
        for k in range(2 * radius + 1):
            starts[k] = mirrored(y + k - radius, height) * stride
        for x in range(0, stride, LANES):
            value = load(smooth, y * stride + x)
            store(lines, MARGIN + x, value)
            slope = 0 * value
            for k in range(1, len(space_slope)):
                slope += space_slope[k] * (
                    load(smooth, starts[radius + k] + x) - load(smooth, starts[radius - k] + x)
                )
            store(gradients, first + (3 * y + 1) * stride + x, slope)
        mirror_ends(lines, 0, width, radius)
        for x in range(0, stride, LANES):
            slope = 0 * load(lines, MARGIN + x)
            for k in range(1, len(space_slope)):
                slope += space_slope[k] * (load(lines, MARGIN + x + k) - load(lines, MARGIN + x - k))
            store(gradients, first + 3 * y * stride + x, slope)


@kernel
def _flow_bin(xx: Any, xy: Any, yy: Any, xt: Any, yt: Any) -> Any:
    """Lucas-Kanade flow is (u, v) / det; its direction and whether it is slow need no division."""
    ridge = 0.01 * (xx + yy) + _FLAT  # along a straight edge, gives the flow across it
    xx, yy = xx + ridge, yy + ridge
    u, v = xy * yt - yy * xt, xy * xt - xx * yt
    slow = STILL_SPEED * (xx * yy - xy * xy)
    direction = if_above(u * u, v * v, if_above(u, 0, RIGHT, LEFT), if_above(v, 0, DOWN, UP))
    return if_above(u * u + v * v, slow * slow, direction, STILL)


@kernel
def respond(
    gradients: NDArray[np.int16],
    t: int,
    last: int,
    width: int,
    over_time: Taps,
    over_space: Taps,
    lines: Plane,
    rows: Plane,
    response: Plane,
    flow: NDArray[np.uint8],
) -> None:
    """Integrates the second-moment matrix about frame t, and writes its Harris response and flow bin."""
    slots, height, _, stride = gradients.shape
    frames = np.empty(2 * len(over_time) - 1, np.intp)
    weights = np.empty(len(frames), np.float32)
    for k in range(len(frames)):
        lag = k - len(over_time) + 1
        frames[k] = slot(t + lag, last, slots) * height * 3 * stride
        weights[k] = over_time[abs(lag)] * _TO_GREY
    radius = len(over_space) - 1
    starts = np.empty(2 * radius + 1, np.intp)
    line = lines.shape[1]
    for y in range(height + radius):
        if y < height:
            for x in range(0, stride, LANES):
                xx = xy = yy = xt = yt = tt = 0 * load(gradients, 0)
                for k in range(len(frames)):
                    at = frames[k] + 3 * y * stride + x
                    gx, gy, gt = (
                        load(gradients, at),
                        load(gradients, at + stride),
                        load(gradients, at + 2 * stride),
                    )
                    wx, wy, wt = weights[k] * gx, weights[k] * gy, weights[k] * gt
                    xx, xy, yy = xx + wx * gx, xy + wx * gy, yy + wy * gy
                    xt, yt, tt = xt + wx * gt, yt + wy * gt, tt + wt * gt
                for channel, moment in enumerate((xx, xy, yy, xt, yt, tt)):
                    store(lines, channel * line + MARGIN + x, moment)
            for channel in range(6):
                mirror_ends(lines, channel, width, radius)
            for channel in range(6):
                for x in range(0, stride, LANES):
                    moment = along(lines, channel * line + MARGIN + x, over_space)
                    store(rows, 6 * (y % TENSOR_ROWS * stride + x) + channel * LANES, moment)
        if y < radius:
            continue
        for k in range(len(starts)):
            starts[k] = mirrored(y + k - 2 * radius, height) % TENSOR_ROWS * 6 * stride
        for x in range(0, stride, LANES):
            xx = across(rows, 6 * x, starts, over_space)
            xy = across(rows, 6 * x + LANES, starts, over_space)
            yy = across(rows, 6 * x + 2 * LANES, starts, over_space)
            xt = across(rows, 6 * x + 3 * LANES, starts, over_space)
            yt = across(rows, 6 * x + 4 * LANES, starts, over_space)
            tt = across(rows, 6 * x + 5 * LANES, starts, over_space)
            det = tt * (xx * yy - xy * xy) + xt * (xy * yt - yy * xt) + yt * (xy * xt - xx * yt)
            trace = xx + yy + tt
            at = (y - radius) * stride + x
            store(response, at, det - HARRIS_K * trace * trace * trace)
            store(flow, at, _flow_bin(xx, xy, yy, xt, yt))


@kernel
def _vertex(before: float, peak: float, after: float) -> tuple[float, float]:
    """Offset and relative height of the top of a Gaussian through three samples."""
    left, right = np.log(max(before / peak, 0.05)), np.log(max(after / peak, 0.05))
    offset = 0.5 * (left - right) / min(left + right, -1e-9)
    return offset, np.exp(0.25 * (right - left) * offset)


@kernel
def find_peaks(
    responses: Plane, t: int, level_height: int, level_width: int, threshold: float, found: Plane
) -> int:
    """Writes (strength, y, x) of frame t's maxima over 26 neighbours, in the level's pixels; counts them."""
    _, height, stride = responses.shape
    now = t % 3
    floor = threshold**3 / 2  # a peak between grid points is higher than its samples
    count = 0
    for y in range(2, height - 2):
        for start in range(0, stride, LANES):
            at = (now * height + y) * stride + start
            value = load(responses, at)
            if not any_above(value, floor):
                continue
            rival = larger(floor, larger(load(responses, at - 1), load(responses, at + 1)))
            rival = larger(rival, larger(load(responses, at - stride), load(responses, at + stride)))
            for other in range(1, 3):
                rival = larger(rival, load(responses, ((now + other) % 3 * height + y) * stride + start))
            if not any_above(value, rival * 0.999999):
                continue
            for x in range(max(start, 2), min(start + LANES, (level_width + 1) // 2 - 2)):
                peak = responses[now, y, x]
                if peak <= floor or not _is_highest(responses, now, y, x):
                    continue
                dy, gain_y = _vertex(responses[now, y - 1, x], peak, responses[now, y + 1, x])
                dx, gain_x = _vertex(responses[now, y, x - 1], peak, responses[now, y, x + 1])
                strength = (peak * gain_y * gain_x) ** (1 / 3)
                fine_y, fine_x = 2 * (y + dy), 2 * (x + dx)
                room = min(fine_y, fine_x, level_height - 1 - fine_y, level_width - 1 - fine_x)
                if strength > threshold and room > BORDER - 0.5:
                    found[count, 0], found[count, 1], found[count, 2] = strength, fine_y, fine_x
                    count += 1
    return count


@kernel
def _is_highest(responses: Plane, now: int, y: int, x: int) -> bool:
    """Of equal neighbours, the first in time, then in reading order, wins."""
    peak = responses[now, y, x]
    for dt in range(-1, 2):
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                other = responses[(now + dt) % 3, y + dy, x + dx]
                if other > peak or (other == peak and 9 * dt + 3 * dy + dx < 0):
                    return False
    return True
