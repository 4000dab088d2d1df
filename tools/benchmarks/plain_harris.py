"""Harris3D written plainly with scipy.ndimage: the yardstick for the real detector's speed and points.

It holds the whole video, works at each pyramid level's full resolution, and describes nothing.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from halsted.features.vision import spec
from halsted.features.vision.detector import Points
from halsted.features.vision.exposure import Grey, Leveller
from halsted.features.vision.threshold import LOOK_AHEAD, Gauge, Threshold, highest

Video = NDArray[Any]
PEAK = np.dtype([(name, float) for name in ("t", "y", "x", "sigma2", "tau2", "response")])


def thresholds(frames: Grey) -> list[Threshold]:
    """Each frame's threshold. The two detectors share this, and nothing else but their settings."""
    leveller, gauge, width = Leveller(frames[0], levels=False), Gauge(), (frames.shape[2] + 1) // 2
    each = [gauge.push(frame.image, width, frame.light) for frame in map(leveller.push, frames)]
    return [highest(each[t : t + LOOK_AHEAD + 1]) for t in range(len(each))]


def smooth(video: ArrayLike, sigma2: float, tau2: float) -> Video:
    sigmas = np.sqrt([tau2, sigma2, sigma2])
    result: Video = ndimage.gaussian_filter(video, sigmas, mode=["nearest", "mirror", "mirror"])
    return result


def response(video: Video, sigma2: float, tau2: float, blurred_by: float = 0) -> tuple[Video, Video]:
    """The Harris response, and the matrix's Lt^2."""
    lt, ly, lx = np.gradient(smooth(video, sigma2 - blurred_by, tau2))
    lt, ly, lx = lt * math.sqrt(tau2), ly * math.sqrt(sigma2), lx * math.sqrt(sigma2)
    products = (lx, lx), (lx, ly), (ly, ly), (lx, lt), (ly, lt), (lt, lt)
    xx, xy, yy, xt, yt, tt = (smooth(a * b, 2 * sigma2, 2 * tau2) for a, b in products)
    det = xx * (yy * tt - yt * yt) - xy * (xy * tt - yt * xt) + xt * (xy * yt - yy * xt)
    trace = xx + yy + tt
    return det - spec.HARRIS_K * trace * trace * trace, tt


def plain_points(frames: Grey, threshold: list[Threshold]) -> Points:
    video, blurred_by = frames.astype(np.float32), 0.0
    inner = (slice(spec.BORDER, -spec.BORDER),) * 3
    least_response, least_change = np.array(threshold).T[:, :, None, None]
    found = []
    for level in range(3):
        px = 2**level
        for sigma2 in spec.SPACE_VARIANCES[2 * level : 2 * level + 2]:
            for tau2 in spec.TIME_VARIANCES:
                h, change = response(video, sigma2 / px**2, tau2, blurred_by)
                is_peak = (
                    (h == ndimage.maximum_filter(h, size=3)) & (h > least_response) & (change > least_change)
                )
                for t, y, x in np.argwhere(is_peak[inner]) + spec.BORDER:
                    found.append((t, y * px, x * px, sigma2, tau2, h[t, y, x]))
        video, blurred_by = smooth(video, 1, 0)[:, ::2, ::2], (blurred_by + 1) / 4
    peaks = np.array(found, PEAK)
    peaks = peaks[np.lexsort((-peaks["response"], peaks["t"]))]
    rank = np.arange(len(peaks)) - np.searchsorted(peaks["t"], peaks["t"])
    return peaks[rank < spec.MAX_POINTS_PER_FRAME]


def partnered_share(points: Points, others: Points) -> float:
    """The share of `points` that have one of `others` at the same scales, within two sigma in space-time."""
    partnered = 0
    for point in points:
        same = others[(others["sigma2"] == point["sigma2"]) & (others["tau2"] == point["tau2"])]
        dt, dy, dx = (same[axis].astype(float) - float(point[axis]) for axis in "tyx")
        partnered += bool(np.any((dy**2 + dx**2) / point["sigma2"] + dt**2 / point["tau2"] <= 2**2))
    return partnered / len(points)
