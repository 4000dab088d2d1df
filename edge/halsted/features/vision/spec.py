"""What the video front end produces, and with which settings. Light to import: no numba."""

import math
from typing import Final

import numpy as np

from halsted.errors import InputError

RATE_HZ: Final = 30.0
AREA_PX: Final = 320 * 240
MIN_SIDE_PX: Final = 32

# Laptev's defaults: two variances on each of three pyramid levels, given here in pixels of the whole frame.
SPACE_VARIANCES: Final = (4, 8, 16, 32, 64, 128)
TIME_VARIANCES: Final = (2, 4)  # in frames
HARRIS_K: Final = 5e-4
BORDER: Final = 5  # pixels of a point's pyramid level, and frames at either end of a run
PATCH_SIGMAS: Final = 10  # the side of the described patch, on each axis
MAX_POINTS_PER_FRAME: Final = 40

CONTRAST_FACTOR: Final = 0.002  # the least cube root of the response, over the squared contrast
UNREST_FACTOR: Final = 80  # the least Lt^2, over that of the quiet part of the picture

HOG_SIZE: Final = 72  # 2 x 3 x 3 cells (t, y, x) of 4 orientations
HOF_SIZE: Final = 90  # the same cells, of right, down, left, up and still
STILL_SPEED: Final = 0.1  # sigmas of space per sigma of time

SETTINGS: Final[dict[str, str | int | float]] = {
    "detector": "harris3d-hog-hof",
    "version": 1,  # raise it with any change to the points that the values below do not show
    "rate_hz": RATE_HZ,
    "area_px": AREA_PX,
    "space_variances": ",".join(map(str, SPACE_VARIANCES)),
    "time_variances": ",".join(map(str, TIME_VARIANCES)),
    "harris_k": HARRIS_K,
    "border": BORDER,
    "patch_sigmas": PATCH_SIGMAS,
    "max_points_per_frame": MAX_POINTS_PER_FRAME,
    "contrast_factor": CONTRAST_FACTOR,
    "unrest_factor": UNREST_FACTOR,
    "still_speed": STILL_SPEED,
}

_POINT_FIELDS = [
    ("t", "<u4"),  # the frame's number, at the analysis rate
    ("y", "<u2"),
    ("x", "<u2"),
    ("sigma2", "u1"),  # one of SPACE_VARIANCES
    ("tau2", "u1"),  # one of TIME_VARIANCES
    ("descriptor", "u1", (HOG_SIZE + HOF_SIZE,)),  # each cell's bins sum to about 255
]
POINT: Final = np.dtype(_POINT_FIELDS)
POINT_ROW: Final = np.dtype([("host_ns", "<i8"), *_POINT_FIELDS])
STATS_ROW: Final = np.dtype(
    [
        ("host_ns", "<i8"),
        ("brightness", "<f4"),  # mean grey level
        ("contrast", "<f4"),  # standard deviation across the picture, in grey levels
        ("detail", "<f4"),  # how sharp its edges are, in grey levels, without noise or smooth shading
        ("shift_px", "<f4"),  # how far the whole picture moved in the last fifth of a second
        ("motion", "<f4"),  # share of the picture that changed since the last frame
    ]
)


def analysis_size(width: int, height: int) -> tuple[int, int]:
    """The (width, height) to scale video to: the same shape, even sides, about the area of 320x240."""
    if min(width, height) < 1 or max(width, height) > 16 * min(width, height):
        raise InputError(f"Video of {width}x{height} cannot be analysed. Use an ordinary shape, such as 4:3.")
    scale = math.sqrt(AREA_PX / (width * height))
    return 2 * round(width * scale / 2), 2 * round(height * scale / 2)
