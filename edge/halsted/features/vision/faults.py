"""The camera's part of the quality gate. Light to import: no numba."""

import numpy as np
from numpy.typing import NDArray

from halsted.features.vision.spec import RATE_HZ
from halsted.raw import Rows

DARK_GREY = 20
BLANK_DETAIL = 0.006  # as a share of the brightness
LASTING_S = 2  # a hand that passes the lens, or exposure that is still settling, takes less
BUMP_PX = 8  # 2.5% of the picture's width


def camera_faults(stats: Rows) -> list[str]:
    """What is wrong with the camera's view, from the STATS_ROW records of a trial or of its last seconds."""
    dark = stats["brightness"] < DARK_GREY
    blank = ~dark & (stats["detail"] < BLANK_DETAIL * stats["brightness"])
    faults = []
    if _lasts(dark):
        faults.append("The picture is too dark. Switch on the light, and check that nothing covers the lens.")
    if _lasts(blank) or (_lasts(dark | blank) and not faults):
        faults.append("The camera is covered or sees nothing. Clear its view, and check its aim and focus.")
    if np.any(stats["shift_px"] >= BUMP_PX):
        faults.append("The camera was bumped. Check its aim, and fix it firmly.")
    return faults


def _lasts(bad: NDArray[np.bool_]) -> bool:
    """Whether nearly all frames are bad over some LASTING_S, or over a shorter record of a second or more."""
    if len(bad) < RATE_HZ:
        return False
    window = min(len(bad), round(LASTING_S * RATE_HZ))
    return bool(np.convolve(bad, np.ones(window), "valid").max() >= 0.9 * window)
