"""A part's measurements, and the signature of each kind of stream."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from halsted.features.pose_series import POSE_RATE_HZ
from halsted.features.signature import signature
from halsted.features.video_series import video_series
from halsted.features.vision.spec import RATE_HZ
from halsted.scoring.extractors import Arrays, Settings
from halsted.scoring.recipe import Inputs
from halsted.trial import Floats

FURTHEST = 4  # standard deviations: one wild value must not decide a grade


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
    for poses in inputs.tracked:
        features |= signature("pose", poses.channels, poses.samples, POSE_RATE_HZ)
    if inputs.vision:
        counts = video_series(inputs.vision, None, mirrored=False).samples
        features |= signature("video", ["points"], np.sqrt(counts), RATE_HZ)
    return features
