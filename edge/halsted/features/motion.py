"""How fast a sensor moved at each moment, from an accelerometer or a tracker."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from halsted.features.compiled import kernel
from halsted.sync.resample import on_grid
from halsted.trial import AccelStream, Floats, PoseStream

MOVING_MM_PER_S = 25.0
LONGEST_BRIDGE_S = 0.25  # nothing is claimed about a longer gap

_MM_PER_S2_PER_G = 9806.65
_GRAVITY_SIGMA_S = 1.5  # what changes more slowly than this is gravity and the gyroscope's drift
_QUIET_G = 0.006
_QUIET_SIGMA_S = 0.1
_POSITION_SIGMA_S = 0.04


@dataclass(frozen=True)
class Motion:
    """On a regular grid. Speed is 0 wherever it is not `seen`."""

    time_s: Floats
    rate_hz: float
    speed_mm_per_s: Floats
    seen: np.ndarray


def accel_motion(stream: AccelStream) -> Motion:
    """Integrates the acceleration, and resets the speed to zero whenever the sensor is quiet.

    Without a gyroscope, turning against gravity cannot be told from moving, and reads as speed.
    """
    grid_s, seen = _grid(stream.time_s, stream.rate_hz)
    rate_hz = stream.rate_hz
    accel_g = on_grid(stream.time_s, stream.accel_g, rate_hz, grid_s, rate_hz)
    if stream.gyro_dps is not None:
        turn_rad = np.radians(on_grid(stream.time_s, stream.gyro_dps, rate_hz, grid_s, rate_hz)) / rate_hz
        accel_g = _in_first_frame(np.array(accel_g, order="C"), np.array(turn_rad * seen[:, None], order="C"))
    dynamic_g = accel_g - _trend(accel_g, _GRAVITY_SIGMA_S * rate_hz)
    size_g = np.linalg.norm(blur(dynamic_g, _POSITION_SIGMA_S * rate_hz), axis=1)
    quiet = np.flatnonzero((blur(size_g, _QUIET_SIGMA_S * rate_hz) < _QUIET_G) | ~seen)
    velocity = np.cumsum(dynamic_g, axis=0) * (_MM_PER_S2_PER_G / rate_hz)
    velocity -= _trend(velocity, _GRAVITY_SIGMA_S * rate_hz)
    if len(quiet):
        velocity -= np.column_stack([np.interp(grid_s, grid_s[quiet], axis[quiet]) for axis in velocity.T])
    return Motion(grid_s, rate_hz, np.linalg.norm(velocity, axis=1), seen)


def pose_motion(stream: PoseStream) -> Motion:
    grid_s, seen, position_mm = smooth_track(stream, stream.position_mm[stream.good])
    step_mm = np.linalg.norm(np.gradient(position_mm, axis=0), axis=1)
    return Motion(grid_s, stream.rate_hz, step_mm * stream.rate_hz * seen, seen)


def smooth_track(stream: PoseStream, values: Floats) -> tuple[Floats, np.ndarray, Floats]:
    """The grid, where on it the tool was seen, and the good poses' `values` without the tracker's noise."""
    time_s = stream.time_s[stream.good]
    grid_s, seen = _grid(time_s, stream.rate_hz)
    regular = on_grid(time_s, values, stream.rate_hz, grid_s, stream.rate_hz)
    return grid_s, seen, blur(regular, _POSITION_SIGMA_S * stream.rate_hz, "edge")


def blur(values: Floats, sigma: float, ends: Literal["symmetric", "edge"] = "symmetric") -> Floats:
    """SciPy's `gaussian_filter1d` down the first axis. Importing that takes a fifth of a `halsted score`."""
    reach = int(4 * sigma + 0.5)
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return np.apply_along_axis(
        lambda x: np.convolve(np.pad(x, reach, ends), bell / bell.sum(), "valid"), 0, values
    )


def _grid(time_s: Floats, rate_hz: float) -> tuple[Floats, np.ndarray]:
    grid_s = time_s[0] + np.arange(max(1, round((time_s[-1] - time_s[0]) * rate_hz)) + 1) / rate_hz
    after = np.searchsorted(time_s, grid_s).clip(1, len(time_s) - 1)
    return grid_s, np.diff(time_s)[after - 1] <= max(LONGEST_BRIDGE_S, 2 / rate_hz)


def _trend(values: Floats, sigma: float) -> Floats:
    """A wide Gaussian blur, taken on block means because a trend has no fine detail."""
    block = max(1, int(sigma / 8))
    starts = np.arange(0, len(values), block)
    sizes = np.diff(starts, append=len(values))
    means = np.add.reduceat(values, starts) / sizes[:, None]
    centres = starts + (sizes - 1) / 2
    # The blur reflects at the ends, which would bend a steady drift. So that is set aside first.
    offsets = centres[:, None] - centres.mean()
    drift = offsets * (offsets.T @ means) / max(1.0, np.square(offsets).sum())
    means = drift + blur(means - drift, sigma / block)
    return np.column_stack([np.interp(np.arange(len(values)), centres, axis) for axis in means.T])


@kernel
def _in_first_frame(vectors: Floats, turn_rad: Floats) -> Floats:
    """Undoes the sensor's turning, so that gravity stands still."""
    out = np.empty_like(vectors)
    w, x, y, z = 1.0, 0.0, 0.0, 0.0
    for i in range(len(vectors)):
        if i:
            # Half of the mean turn over the step, as a quaternion's vector part.
            a = (turn_rad[i, 0] + turn_rad[i - 1, 0]) / 4
            b = (turn_rad[i, 1] + turn_rad[i - 1, 1]) / 4
            c = (turn_rad[i, 2] + turn_rad[i - 1, 2]) / 4
            w, x, y, z = (
                w - x * a - y * b - z * c,
                x + w * a + y * c - z * b,
                y + w * b + z * a - x * c,
                z + w * c + x * b - y * a,
            )
            size = np.sqrt(w * w + x * x + y * y + z * z)
            w, x, y, z = w / size, x / size, y / size, z / size
        p, q, r = vectors[i]
        s, t, u = 2 * (y * r - z * q), 2 * (z * p - x * r), 2 * (x * q - y * p)
        out[i] = p + w * s + y * u - z * t, q + w * t + z * s - x * u, r + w * u + x * t - y * s
    return out
