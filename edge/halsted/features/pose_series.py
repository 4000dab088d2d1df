"""Tracked tools as a series of speeds on one grid."""

from collections.abc import Mapping

import numpy as np

from halsted.features.families import FEWEST_SAMPLES, Series
from halsted.trial import Floats, PoseStream

POSE_RATE_HZ = 20


def pose_series(poses: Mapping[str, PoseStream], duration_s: float) -> list[Series]:
    """One, or none. Only speeds, which are the same wherever the tracker stands and in either hand."""
    if not poses:
        return []
    start_s = min(pose.time_s[0] for pose in poses.values())
    count = max(FEWEST_SAMPLES, round(duration_s * POSE_RATE_HZ))
    speeds = [_speeds(pose, start_s + np.arange(count) / POSE_RATE_HZ) for pose in poses.values()]
    channels = tuple(f"{role}.{speed}" for role in poses for speed in ("speed", "turning"))
    return [Series("pose", channels, np.sqrt(np.hstack(speeds)))]


def _speeds(pose: PoseStream, grid_s: Floats) -> Floats:
    """(N, 2): of moving and of turning."""
    from halsted.features.motion import pose_motion, smooth_track  # loads numba

    motion = pose_motion(pose)
    # The outer product is the same for q and -q, and changes at the angular speed over the root of two.
    quaternion = np.nan_to_num(pose.quaternion[pose.good])
    *_, turn = smooth_track(pose, (quaternion[:, :, None] * quaternion[:, None]).reshape(-1, 16))
    turning = np.linalg.norm(np.gradient(turn, axis=0), axis=1) * pose.rate_hz * motion.seen
    return np.column_stack(
        [np.interp(grid_s, motion.time_s, one) for one in (motion.speed_mm_per_s, turning)]
    )
