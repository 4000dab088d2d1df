"""Turns the opening of a sensor's stream into its position and turning, and finds the shakes in it."""

from dataclasses import dataclass

import numpy as np

from halsted.errors import InputError
from halsted.sync.resample import on_grid
from halsted.trial import AccelStream, Floats, PoseStream

Sensor = AccelStream | PoseStream

# Only this much of a stream is looked at: a start up to a minute early, and time to get ready and shake.
OPENING_S = 90.0
MAX_RATE_HZ = 65

_MM_S2_PER_G = 9806.65
_MOST_SAMPLES = 600
_UPSAMPLING = 4
_LEVER_MM = 100  # makes a turn comparable with a shift
_SHAKE_HZ = (2.0, 9.0)
_SHAKE_G = 0.2  # root mean square in that band
_SHORTEST_SHAKE_S = 1.2
_LONGEST_PAUSE_S = 0.5


@dataclass(frozen=True, eq=False)
class Motion:
    """(N, K) signals that depend on the pose at that instant, and not on its past."""

    time_s: Floats
    values: Floats

    def during(self, start_s: float, end_s: float) -> "Motion":
        chosen = span(self.time_s, start_s, end_s)
        return Motion(self.time_s[chosen], self.values[chosen])


@dataclass(frozen=True)
class ShakeSpan:
    start_s: float
    end_s: float
    strength_g: float


def span(time_s: Floats, start_s: float, end_s: float) -> slice:
    """The samples of that span, thinned and cut short to as many as timing a shake needs."""
    first, stop = np.searchsorted(time_s, [start_s, end_s])
    covered_s = time_s[stop - 1] - time_s[first] if stop > first else 0
    stride = max(1, int(np.ceil((stop - first) / max(covered_s, 1) / MAX_RATE_HZ)))
    return slice(first, min(stop, first + stride * _MOST_SAMPLES), stride)


def sensor_motion(stream: Sensor) -> Motion:
    """Position in mm, then turning, on a grid fine enough for straight lines between its points."""
    if isinstance(stream, AccelStream):
        columns = [stream.accel_g] if stream.gyro_dps is None else [stream.accel_g, stream.gyro_dps]
    else:
        columns = [stream.position_mm, _LEVER_MM * _turning(stream.quaternion)]
    count = np.searchsorted(stream.time_s, stream.time_s[0] + OPENING_S) if len(stream) else 0
    values = np.hstack([column[:count] for column in columns])
    good = np.isfinite(values[:, :3]).all(axis=1)
    time_s, values = stream.time_s[:count][good], np.nan_to_num(values[good])
    if len(time_s) < 2 * _SHAKE_HZ[1] or time_s[-1] - time_s[0] < _SHORTEST_SHAKE_S:
        raise InputError(f"The sensor has too few good samples in its first {OPENING_S:g} s to show a shake")
    rate_hz = min(_UPSAMPLING * stream.rate_hz, 1000)
    grid_s = np.arange(time_s[0], time_s[-1], 1 / rate_hz)
    values = on_grid(time_s, values, stream.rate_hz, grid_s, rate_hz)
    return Motion(grid_s, _integrated(values, rate_hz) if isinstance(stream, AccelStream) else values)


def find_shakes(motion: Motion) -> list[ShakeSpan]:
    """The spans of a sensor's motion, in order, that are far more violent than any surgery."""
    rate_hz = 1 / (motion.time_s[1] - motion.time_s[0])
    accel_g = _filtered(motion.values[:, :3], rate_hz, 2, *_SHAKE_HZ) / _MM_S2_PER_G
    window = np.hanning(int(0.5 * rate_hz) + 3)
    level_g = np.sqrt(np.convolve((accel_g**2).sum(axis=1), window / window.sum(), "same"))
    violent = np.flatnonzero(level_g > _SHAKE_G)
    shakes = []
    for run in np.split(violent, np.flatnonzero(np.diff(violent) > _LONGEST_PAUSE_S * rate_hz) + 1):
        if not len(run):
            continue
        # Brisk work straight after a shake is not part of it, and a knock is too short to be one.
        run = run[level_g[run] > 0.25 * level_g[run].max()]
        if len(run) >= _SHORTEST_SHAKE_S * rate_hz:
            start_s, end_s = motion.time_s[run[[0, -1]]]
            shakes.append(ShakeSpan(float(start_s), float(end_s), float(np.median(level_g[run]))))
    return shakes


def _turning(quaternion: Floats) -> Floats:
    """Three angles, in radians, away from the usual orientation. Good for turns well under a half turn."""
    known = np.nan_to_num(quaternion)
    axes = np.linalg.eigh(known.T @ known)[1]
    parts = known @ axes
    return np.asarray(2 * parts[:, :3] * np.sign(parts[:, 3:]))  # q and -q are the same orientation


def _integrated(readings: Floats, rate_hz: float) -> Floats:
    """The quick part of the motion, from accelerations and, if there are any, rates of turn."""
    accel_g = readings[:, :3]
    angle = _filtered(np.radians(readings[:, 3:]), rate_hz, -1, 0.7)
    if angle.size:
        accel_g = accel_g + np.cross(angle, accel_g)  # else gravity, swinging round, passes for motion
    return np.hstack([_filtered(accel_g * _MM_S2_PER_G, rate_hz, -2, 1.0), _LEVER_MM * angle])


def _filtered(values: Floats, rate_hz: float, order: int, low_hz: float, high_hz: float = np.inf) -> Floats:
    """The derivative of that order, or the integral if it is negative, within a band and with no delay."""
    mirrored = np.concatenate([values, values[::-1]])  # so that the two ends meet without a jump
    hz = np.fft.rfftfreq(len(mirrored), 1 / rate_hz)[1:]
    gain = (2j * np.pi * hz) ** order / (1 + (low_hz / hz) ** 8) / (1 + (hz / high_hz) ** 8)
    spectrum = np.fft.rfft(mirrored, axis=0) * np.append(0, gain)[:, None]
    return np.fft.irfft(spectrum, axis=0)[: len(values)]
