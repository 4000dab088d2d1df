"""What an Aurora makes of a sensor's true poses."""

import numpy as np
from scipy.spatial.transform import Rotation

from halsted.trial import Floats, PoseStream

RATE_HZ = 40.0

_DEG_PER_MM = 0.3  # angular noise, for each millimetre of positional noise
_WILD_SHARE = 0.002
_DROPOUT_EVERY_S = 60.0


def measured(
    time_s: Floats,
    position_mm: Floats,
    turn: Rotation,
    noise_mm: float,
    dropout_s: Floats,
    rng: np.random.Generator,
) -> PoseStream:
    """Errors are drawn along the sensor's own axes, so a seed gives the same ones wherever the sensor is.

    `noise_mm` is the standard deviation on each axis, and `dropout_s` a dropout's mean length at each time.
    """
    error_mm = noise_mm * rng.normal(size=position_mm.shape)
    error_deg = _DEG_PER_MM * noise_mm * rng.normal(size=position_mm.shape)
    wild = np.flatnonzero(rng.random(len(time_s)) < _WILD_SHARE)
    error_mm[wild] += rng.normal(0, 20, (len(wild), 3))
    error_deg[wild] += rng.normal(0, 10, (len(wild), 3))
    position_mm = position_mm + turn.apply(error_mm)
    quaternion = np.roll((turn * Rotation.from_rotvec(error_deg, degrees=True)).as_quat(), 1, axis=1)
    quaternion *= np.copysign(1, quaternion[:, :1])  # as the device reports it
    for first in np.flatnonzero(rng.random(len(time_s)) < 1 / (_DROPOUT_EVERY_S * RATE_HZ)):
        lost = slice(first, first + round(dropout_s[first] * RATE_HZ * rng.uniform(0, 2)))
        position_mm[lost] = quaternion[lost] = np.nan
    return PoseStream(
        time_s=time_s, rate_hz=RATE_HZ, position_mm=position_mm, quaternion=quaternion, details={"dof": 6}
    )
