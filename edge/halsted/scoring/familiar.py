"""Whether a trial is of the kind that a model learnt from.

A few coarse traits of each sensor are compared with limits drawn well outside the training trials'. They are
meant to catch another activity, a wrong unit or a sensor worn the wrong way, and to let any style through.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from halsted.scoring.recipe import Inputs
from halsted.tasks import COTTLE
from halsted.trial import Floats

# What each trait is called, and the least room that is left beyond the training trials. All but the
# directions are logarithms, so 0.7 is a factor of two.
_TRAITS = {
    "size": ("size of the readings", 0.7),
    "vigour": ("amount of movement", 1.1),
    "roughness": ("jerkiness of the movement", 0.7),
    "reach": ("space covered", 1.1),
    "stroke_height_mm": ("height of a stroke", 1.1),
    "stroke_duration_s": ("duration of a stroke", 1.1),
    **dict.fromkeys("xyz", ("way the sensor is turned", 0.6)),
}
_ROOM = 0.5  # of the training trials' range
_TINY = 1e-6


def traits(inputs: Inputs) -> dict[str, float]:
    found: dict[str, dict[str, float]] = {}
    sensors = np.hsplit(inputs.accel.samples, len(inputs.recipe.accel)) if inputs.accel else []
    for role, samples in zip(inputs.recipe.accel, sensors, strict=True):
        accel_g = samples[:, :3]
        size_g = np.linalg.norm(accel_g, axis=1).mean() + _TINY
        found[role] = _movement(accel_g) | {"size": math.log(size_g)}
        found[role] |= dict(zip("xyz", (accel_g.mean(axis=0) / size_g).tolist(), strict=True))
    for role, pose in inputs.poses.items():
        from halsted.features.motion import pose_motion  # loads numba, which an operation may not need

        reach_mm = np.linalg.norm(pose.position_mm[pose.good].std(axis=0))
        found[role] = _movement(pose_motion(pose).speed_mm_per_s[:, None])
        found[role]["reach"] = math.log(reach_mm + _TINY)
    if inputs.vision and inputs.recipe.camera:
        per_frame = (len(inputs.vision.points) + 1) / len(inputs.vision.stats)
        found[inputs.recipe.camera] = {"vigour": math.log(per_frame)}
    if inputs.part.surgeon:
        strokes = inputs.measurements.items()
        found[COTTLE] = {key: math.log(one.value + _TINY) for key, one in strokes if key in _TRAITS}
    return {f"{role}.{trait}": value for role, own in found.items() for trait, value in own.items()}


def limits(training: Sequence[Mapping[str, float]]) -> dict[str, tuple[float, float]]:
    found = {}
    for key in sorted(set(training[0]).intersection(*training)):
        values = [one[key] for one in training]
        room = max(_TRAITS[key.rpartition(".")[2]][1], _ROOM * (max(values) - min(values)))
        found[key] = round(min(values) - room, 3), round(max(values) + room, 3)
    return found


def unfamiliar(found: Mapping[str, float], familiar: Mapping[str, tuple[float, float]]) -> list[str]:
    """A sentence for each sensor that is out of its limits."""
    odd: dict[str, str] = {}
    for key, (low, high) in familiar.items():
        if not low <= found.get(key, math.nan) <= high:
            role, _, trait = key.rpartition(".")
            odd.setdefault(role, _TRAITS[trait][0])
    return [
        f"For {role}, the {what} is unlike that in any training trial. Check the sensor and the task."
        for role, what in odd.items()
    ]


def _movement(samples: Floats) -> dict[str, float]:
    spread, steps = (np.linalg.norm(one.std(axis=0)) + _TINY for one in (samples, np.diff(samples, axis=0)))
    return {"vigour": math.log(spread), "roughness": math.log(steps / spread)}
