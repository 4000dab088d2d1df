"""What no real trial exceeds. Whatever is read from a file is held to this, so analysis need not check."""

from pathlib import Path

import numpy as np

from halsted.errors import InputError
from halsted.trial import AccelStream, PoseStream, Stream, Trial

RATES_HZ = (1.0, 10_000.0)
MAX_STREAMS = 40
MAX_SIDE_PX = 8192
MAX_MARKS = 100_000
MAX_TIME_S = 4e9  # room for seconds since 1970, while any difference still fits 64 bits of nanoseconds
DAY_S = 86400.0
# Far past anything that a hand does or its sensor reports.
LARGEST = {"accel": (400.0, "g"), "gyro": (10_000.0, "deg/s"), "position": (20_000.0, "mm")}
MAX_QUATERNION = 10.0


def read_small(path: Path, max_bytes: int) -> bytes:
    """A pipe or a device is refused, since reading one may never end."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file.")
        with path.open("rb") as file:
            if path.stat().st_size > max_bytes:
                raise InputError(f"{path} is larger than the limit of {max_bytes / 1e6:.3g} MB.")
            return file.read()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def checked_import(trial: Trial, origin: object) -> Trial:
    """A user can split another program's file, so it is held to more than a recording is."""
    check_trial(trial, origin, DAY_S)
    for name, stream in trial.streams.items():
        if stream.mostly_gaps:
            raise InputError(f"{origin}: {name} {gaps_problem(stream)}. Correct its times, or split it.")
    return trial


def check_trial(trial: Trial, origin: object, longest_s: float, headroom: float = 1) -> None:
    """`headroom` multiplies the limits on readings."""
    if len(trial.streams) > MAX_STREAMS:
        raise InputError(f"{origin} has {len(trial.streams)} sensors, and the limit is {MAX_STREAMS}.")
    if len(trial.marks) > MAX_MARKS:
        raise InputError(f"{origin} has more than the limit of {MAX_MARKS:,} marks.")
    if not all(abs(mark.start_s) <= MAX_TIME_S >= abs(mark.end_s) for mark in trial.marks):
        raise InputError(f"{origin} has a mark at a time past the limit of {MAX_TIME_S:g} s.")
    for name, stream in trial.streams.items():
        if problem := timing_problem(stream.time_s, stream.rate_hz, longest_s) or _values_problem(
            stream, headroom
        ):
            raise InputError(f"{origin}: {name} {problem}.")


def gaps_problem(stream: Stream) -> str:
    return (
        f"has only {len(stream):,} samples in {stream.duration_s:,.0f} s at {stream.rate_hz:g} Hz, "
        "too few to analyse"
    )


def rate_problem(rate_hz: float) -> str | None:
    if not RATES_HZ[0] <= rate_hz <= RATES_HZ[1]:
        return f"has {rate_hz:g} samples a second, outside {RATES_HZ[0]:g} to {RATES_HZ[1]:g}"
    return None


def timing_problem(time_s: np.ndarray, rate_hz: float, longest_s: float) -> str | None:
    """It completes a sentence that starts with the stream's name."""
    if problem := rate_problem(rate_hz):
        return problem
    if not len(time_s):
        return None
    if not (time_s[1:] >= time_s[:-1]).all():
        return "has times that run backwards"
    if not -MAX_TIME_S <= time_s[0] <= time_s[-1] <= MAX_TIME_S:
        return f"has a time past the limit of {MAX_TIME_S:g} s"
    if (span_s := time_s[-1] - time_s[0]) > longest_s:
        return f"lasts {span_s / 3600:,.1f} hours, and the limit is {longest_s / 3600:g}"
    if len(time_s) >= 10 and 5 * span_s * rate_hz < len(time_s):
        return f"has {len(time_s):,} samples in {span_s:.3g} s, far more than {rate_hz:g} a second"
    return None


def _values_problem(stream: Stream, headroom: float) -> str | None:
    readings = {}
    if isinstance(stream, AccelStream):
        readings = {"accel": stream.accel_g, "gyro": stream.gyro_dps}
    elif isinstance(stream, PoseStream):
        readings = {"position": stream.position_mm[stream.good]}
        if (np.abs(stream.quaternion) > MAX_QUATERNION).any():
            return "has an orientation that is far from a unit quaternion"
    for quantity, values in readings.items():
        limit, unit = headroom * LARGEST[quantity][0], LARGEST[quantity][1]
        if values is not None and not -limit <= values.min(initial=0) <= values.max(initial=0) <= limit:
            return f"has a reading that is no number, or is past the limit of {limit:g} {unit}"
    return None
