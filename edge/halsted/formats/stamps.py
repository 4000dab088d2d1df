"""A logger's time stamps, made into sample times."""

import math
import re
from datetime import UTC, datetime

import numpy as np

from halsted.formats.cells import BLANKS
from halsted.trial import GAP_PERIODS, Floats

_MAX_CHARS = 100  # the pattern below is slow to fail on a long text
_EPOCH = datetime(1970, 1, 1)
_EPOCH_UTC = _EPOCH.replace(tzinfo=UTC)
_TIME_OF_DAY = re.compile(
    r"(?:.*?[ T_])??(?:(\d\d?):)?(\d\d?):(\d\d)(?:[.,:](\d+))?"
    r" *(?:([ap])m)? *(?:z|utc|gmt|([-+]\d\d):?(\d\d))?",
    re.IGNORECASE,
)


def stamp_s(cell: str) -> float:
    """Seconds since 1970 for an ISO date, otherwise since midnight, so 01/02 need not be understood."""
    try:
        moment = datetime.fromisoformat(cell)
    except ValueError:
        return _loose_stamp_s(cell.strip())
    return (moment - (_EPOCH_UTC if moment.tzinfo else _EPOCH)).total_seconds()


def _loose_stamp_s(cell: str) -> float:
    if cell.lower() in BLANKS:
        return math.nan
    if len(cell) > _MAX_CHARS or not (match := _TIME_OF_DAY.fullmatch(cell)):
        raise ValueError(cell)
    hours, minutes, seconds, fraction, half, zone_hours, zone_minutes = match.groups()
    if not hours and not fraction:
        raise ValueError(cell)  # 14:05 may be hours and minutes
    hour = int(hours or 0) % 12 + 12 * (half in "pP") if half else int(hours or 0)
    zone_s = int(zone_hours) * 3600 + int(zone_hours[0] + zone_minutes) * 60 if zone_hours else 0
    # After a colon comes a count of milliseconds, which some loggers do not pad.
    counted = fraction and len(fraction) <= 3 and cell[match.start(4) - 1] == ":"
    part_s = int(fraction) / 1000 if counted else float(f"0.{fraction or 0}")
    return hour * 3600 + int(minutes) * 60 + int(seconds) + part_s - zone_s


def unwrapped(time_s: Floats, wrap_s: float) -> Floats:
    """Only a step from the last minute to the first is a wrap; any other step back is an error."""
    wraps = np.abs(np.diff(time_s, prepend=time_s[:1]) + wrap_s) < 60
    return time_s + wrap_s * np.cumsum(wraps) if wraps.any() else time_s


def mean_step(stamps: Floats) -> float:
    """The typical step over many samples, which neither bunches nor a few pauses disturb."""
    span = max(1, min(len(stamps) // 4, 500))
    stride = max(1, len(stamps) // 10_000)
    return float(np.median(stamps[span::stride] - stamps[:-span:stride]) / span)


def bunched(time_s: Floats) -> bool:
    """Whether these are times of arrival, or of a clock that ticks more slowly than the samples."""
    return bool(np.mean(np.diff(time_s) < mean_step(time_s) / 4) > 0.1)


def spread(time_s: Floats) -> Floats:
    """Even times through each stretch between pauses."""
    period_s = mean_step(time_s)
    bunches = np.flatnonzero(np.diff(time_s, prepend=-np.inf) > period_s / 2)
    if len(bunches) < 2:
        return time_s
    between_s = np.diff(time_s[bunches])
    pauses = np.flatnonzero(between_s > 3 * np.median(between_s))
    firsts, last_bunches = bunches[np.r_[0, pauses + 1]], bunches[np.r_[pauses, -1]]
    lasts = np.r_[firsts[1:], len(time_s)] - 1
    ends_s = time_s[last_bunches] + (lasts - last_bunches) * period_s
    ends_s = np.minimum(ends_s, np.r_[time_s[firsts[1:]] - period_s / 2, np.inf])
    knots, knots_s = np.column_stack([firsts, lasts]), np.column_stack([time_s[firsts], ends_s])
    return np.asarray(np.interp(np.arange(len(time_s)), knots.ravel(), knots_s.ravel()))


def rate_and_lost(time_s: Floats) -> tuple[float, int]:
    steps_s = np.diff(time_s)
    # A mean, not the median: stamps in whole milliseconds make 60 Hz steps of 16 or 17.
    period_s = steps_s[steps_s <= GAP_PERIODS * np.median(steps_s)].mean()
    rate_hz = float(f"{1 / period_s:.5g}")
    gaps_s = steps_s[steps_s > GAP_PERIODS / rate_hz]
    return rate_hz, int(np.sum(np.round(gaps_s * rate_hz) - 1))
