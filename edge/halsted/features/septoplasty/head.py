"""The head's turn where no sensor measures it, from the level that the tip keeps coming back to.

The head is taken to roll about an axis that runs along the nose, deep behind it. A turn then carries the
septum sideways by 2 mm a degree, which the tip shows far more surely than it shows the septum's tilt.
"""

import numpy as np

from halsted.features.septoplasty.poses import RATE_HZ, Flags
from halsted.features.septoplasty.rigid import Pose, length, rotate, unit
from halsted.features.septoplasty.strokes import lifts, smooth
from halsted.trial import Floats

_AXIS_MM = np.array([120.0, 0, 0])
_HALF_SEPTUM_MM = 1.5
_LONGEST_LIFT_S = 2.0
_STEADYING_S = 0.25
_ROUGHNESS_MM = 0.5  # between the levels of successive strokes' starts, as a standard deviation
_LIKELY_TILT_RAD = np.radians(1.5)  # from a hand-drawn circle, and from guessing the axis


def bearing_rad(tip_mm: Floats) -> Floats:
    """The turn that would bring the septal plane to the tip."""
    return np.asarray(np.arctan2(tip_mm[:, 2], _AXIS_MM[0] - tip_mm[:, 0]))


def undo_motion(smooth_mm: Floats, sign: int, tracked: Flags) -> Pose:
    """Takes points from the frame that the head was assumed to have to the one that it had."""
    if tracked.any():
        return _undo_turn(smooth_mm, sign, tracked)
    upright = _undo_tilt(smooth_mm, sign)
    return _undo_turn(upright.place(smooth_mm), sign, tracked) @ upright


def _undo_tilt(smooth_mm: Floats, sign: int) -> Pose:
    """The septum's remaining slope, from the steps between strokes, which a turn leaves alone."""
    starts_mm = smooth_mm[lifts(smooth_mm, sign * smooth_mm[:, 2], RATE_HZ)[:, 0]]
    along_mm = np.diff(starts_mm[:, :2], axis=0)
    aside_mm = np.diff(bearing_rad(starts_mm)) * (_AXIS_MM[0] - starts_mm[1:, 0])
    still = np.abs(aside_mm) < 3 * _ROUGHNESS_MM + 3 * _LIKELY_TILT_RAD * length(along_mm)
    along_mm, aside_mm = along_mm[still], aside_mm[still]
    doubt_mm2 = (_ROUGHNESS_MM / _LIKELY_TILT_RAD) ** 2  # a few short steps do not outweigh the circle
    x_slope, y_slope = np.linalg.solve(along_mm.T @ along_mm + doubt_mm2 * np.eye(2), along_mm.T @ aside_mm)
    back, centre_mm = unit(np.array([2, -y_slope, x_slope, 0])), smooth_mm.mean(axis=0)
    return Pose(centre_mm - rotate(back, centre_mm), back)


def _undo_turn(smooth_mm: Floats, sign: int, tracked: Flags) -> Pose:
    clear_mm = smooth_mm - [0, 0, sign * _HALF_SEPTUM_MM]
    floor_rad = sign * _without_peaks(sign * bearing_rad(clear_mm), round(_LONGEST_LIFT_S * RATE_HZ))
    turn_rad = smooth(floor_rad[:, None], RATE_HZ, _STEADYING_S)[:, 0]
    if tracked.any():
        # Where the sensor has the head, the turn is 0, and the estimate must join it without a step.
        turn_rad -= np.interp(np.arange(len(tracked)), np.flatnonzero(tracked), turn_rad[tracked])
    nothing = np.zeros_like(turn_rad)
    back = np.column_stack([np.cos(turn_rad / 2), nothing, -np.sin(turn_rad / 2), nothing])
    return Pose(_AXIS_MM - rotate(back, _AXIS_MM), back)


def _without_peaks(values: Floats, width: int) -> Floats:
    """A morphological opening: it removes peaks narrower than `width`, and follows a ramp without lag."""
    width = min(width, len(values))
    lows = _running_minimum(values, width)
    return -_running_minimum(np.pad(-lows, width - 1, mode="edge"), width)


def _running_minimum(values: Floats, width: int) -> Floats:
    covered = 1
    while covered < width:
        shift = min(covered, width - covered)
        values, covered = np.minimum(values[shift:], values[:-shift]), covered + shift
    return values
