"""A part's measurements, the signature of each kind of stream, and its trackers as a series."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from halsted.features.families import FEWEST_SAMPLES, Series, family_features
from halsted.features.signature import signature
from halsted.features.video_series import video_series
from halsted.features.vision.spec import RATE_HZ
from halsted.scoring.extractors import Arrays, Settings
from halsted.scoring.recipe import Inputs
from halsted.trial import Floats, PoseStream

FURTHEST = 4  # standard deviations: one wild value must not decide a grade
_POSE_RATE_HZ = 20


@dataclass(frozen=True)
class Scaling:
    """For each feature. One that is missing counts as typical."""

    logged: NDArray[np.bool_]
    centre: Floats
    spread: Floats
    weight: Floats

    def __call__(self, values: Floats) -> Floats:
        scores = (on_log_scale(values, self.logged) - self.centre) / self.spread
        return np.asarray(np.nan_to_num(scores).clip(-FURTHEST, FURTHEST) * self.weight)


def on_log_scale(values: Floats, logged: NDArray[np.bool_]) -> Floats:
    return np.where(logged, np.log(np.maximum(values, 1e-30)), values)


def standardised_summary(inputs: Inputs, settings: Settings, arrays: Arrays) -> dict[str, float]:
    """Given a `family` in place of `features`, it is that family on the trackers, which its model scales."""
    if "family" in settings:
        return family_features(settings["family"], pose_series(inputs))
    names = settings["features"]
    found = {key: one.value for key, one in inputs.measurements.items()}
    if any(map(is_signature, names)):
        found |= signatures(inputs)
    scaled = Scaling(**arrays)(np.array([found.get(name, np.nan) for name in names]))
    return dict(zip(names, scaled.tolist(), strict=True))


def is_signature(name: str) -> bool:
    return name.startswith("signature.")


def signatures(inputs: Inputs) -> dict[str, float]:
    features: dict[str, float] = {}
    if accel := inputs.accel:
        sizes = np.linalg.norm(accel.samples.reshape(len(accel.samples), -1, 3), axis=2)
        channels = [*accel.channels, *(x_axis[:-1] for x_axis in accel.channels[::3])]
        features |= signature("accel", channels, np.hstack([accel.samples, sizes]), inputs.recipe.rate_hz)
    for poses in pose_series(inputs):
        features |= signature("pose", poses.channels, poses.samples, _POSE_RATE_HZ)
    if inputs.vision:
        counts = video_series(inputs.vision, None, mirrored=False).samples
        features |= signature("video", ["points"], np.sqrt(counts), RATE_HZ)
    return features


def pose_series(inputs: Inputs) -> list[Series]:
    """One, or none. Only speeds, which are the same wherever the tracker stands and in either hand."""
    if not inputs.poses:
        return []
    start_s = min(pose.time_s[0] for pose in inputs.poses.values())
    count = max(FEWEST_SAMPLES, round(inputs.duration_s * _POSE_RATE_HZ))
    speeds = [_speeds(pose, start_s + np.arange(count) / _POSE_RATE_HZ) for pose in inputs.poses.values()]
    channels = tuple(f"{role}.{speed}" for role in inputs.poses for speed in ("speed", "turning"))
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
