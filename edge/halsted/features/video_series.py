"""A video's interest points as a series, as a right-hander would have made it."""

import numpy as np

from halsted.features.codebook import Codebook, count_series
from halsted.features.families import Series
from halsted.features.vision.spec import HOF_SIZE, HOG_SIZE, RATE_HZ
from halsted.trial import Vision

_CELLS = (2, 3, 3, -1)  # t, y, x, bin
# A mirror swaps the left and right cells, reverses the order of the edges' directions, and swaps leftward
# with rightward flow.
_MIRRORED = np.concatenate(
    [
        np.arange(HOG_SIZE).reshape(_CELLS)[:, :, ::-1, ::-1].ravel(),
        HOG_SIZE + np.arange(HOF_SIZE).reshape(_CELLS)[:, :, ::-1, [2, 1, 0, 3, 4]].ravel(),
    ]
)


def descriptors_of(vision: Vision, *, mirrored: bool) -> np.ndarray:
    descriptors = vision.points["descriptor"]
    return descriptors[:, _MIRRORED] if mirrored else descriptors


def video_series(vision: Vision, codebook: Codebook | None, *, mirrored: bool) -> Series:
    """Without a codebook, all points are of one class."""
    first_s, last_s = vision.stats["time_s"][[0, -1]]
    length = round((last_s - first_s) * RATE_HZ) + 1
    frames = np.rint((vision.points["time_s"] - first_s) * RATE_HZ).astype(np.intp).clip(0, length - 1)
    if codebook is None:
        classes, channels = np.zeros_like(frames), ["video.points"]
    else:
        classes = codebook.classify(descriptors_of(vision, mirrored=mirrored))
        channels = [f"video.class{index}" for index in range(len(codebook))]
    return Series(
        "video", tuple(channels), count_series(frames, classes, (length, len(channels))), counts=True
    )
