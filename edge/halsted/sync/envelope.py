"""The lower envelope of how late samples arrive.

No sample arrives before it is taken, and now and then one hardly waits, so the device's clock runs along
the floor of the lateness. The floor is found in windows of two seconds, and a line is laid under each few
minutes of those windows, which follows a drift that wanders with temperature.

A link that sends only at fixed instants may never let a sample through without a wait. The clock then lies
somewhere within `hidden_s` below the floor. The estimate is the middle of all the lines that stay in that
band, and the bound reaches to the furthest of them.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from halsted.sync.counter import MAX_DRIFT
from halsted.trial import Floats

_WINDOW_S = 2.0
_SPAN_WINDOWS = 150
_KNOT_WINDOWS = 30
_SLOPES = np.linspace(-MAX_DRIFT, MAX_DRIFT, 81)
# Covers the steps between _SLOPES and the bend of a wandering clock within one span.
_SLACK_S = 0.5e-3


@dataclass(frozen=True)
class Envelope:
    """The host's clock minus the device's, to be interpolated between knots."""

    device_s: Floats
    offset_s: Floats
    error_s: Floats


def fit_envelope(device_s: Floats, arrival_s: Floats, period_s: float, hidden_s: float) -> Envelope:
    at_s, floor_s = _window_floors(device_s, arrival_s)
    trend = _gross_rate_error(at_s, floor_s)
    at_s, floor_s = _without_dips(at_s, floor_s - trend * at_s, period_s / 2)

    centres = np.arange(0, len(at_s), _KNOT_WINDOWS)
    knots_s = np.concatenate([device_s[:1], at_s[centres[1:]], device_s[-1:]])
    width = min(_SPAN_WINDOWS, len(at_s))
    firsts = np.clip(np.append(centres, len(at_s)) - width // 2, 0, len(at_s) - width)
    x_s = sliding_window_view(at_s, width)[firsts] - knots_s[:, None]
    y_s = sliding_window_view(floor_s, width)[firsts]

    slope = _slope_under(x_s, y_s, MAX_DRIFT)
    level_s = y_s - slope[:, None] * x_s
    offset_s = level_s.min(axis=1)
    height_s = level_s - offset_s[:, None]
    if hidden_s:
        noise_s = 2 * float(np.median(np.abs(np.diff(floor_s)))) if len(floor_s) > 1 else 0.0
        # A window above the band was held up by something else, and says nothing of how low the clock is.
        prompt = height_s < hidden_s + noise_s + 2 * _SLACK_S
        offset_s, error_s = _middle_of_band(x_s, y_s, prompt, hidden_s, noise_s + _SLACK_S)
    else:
        error_s = 2 * np.median(height_s, axis=1) + _SLACK_S
    return Envelope(knots_s, offset_s + trend * knots_s, error_s)


def _window_floors(device_s: Floats, arrival_s: Floats) -> tuple[Floats, Floats]:
    """The promptest sample of each window. Windows go by arrival, so a stall leaves them empty, not late."""
    late_s = arrival_s - device_s
    count = int(np.clip(arrival_s[-1] / _WINDOW_S, 1, 4 * len(late_s)))
    starts = np.unique(np.searchsorted(arrival_s, np.linspace(0, arrival_s[-1], count, endpoint=False)))
    floor_s = np.minimum.reduceat(late_s, starts)
    lowest = np.flatnonzero(late_s == np.repeat(floor_s, np.diff(starts, append=len(late_s))))
    return device_s[lowest[np.searchsorted(lowest, starts)]], floor_s


def _gross_rate_error(at_s: Floats, floor_s: Floats) -> float:
    """Zero, unless the device plainly runs at another rate than the nominal one."""
    half = len(at_s) // 2
    if half < 2:
        return 0.0
    apart_s = at_s[-half:] - at_s[:half]
    slope = float(np.median((floor_s[-half:] - floor_s[:half]) / apart_s))
    return slope if (abs(slope) - MAX_DRIFT) * np.median(apart_s) > 0.025 else 0.0


def _without_dips(at_s: Floats, floor_s: Floats, depth_s: float) -> tuple[Floats, Floats]:
    """A corrupt counter can make one sample seem early, which would drag the whole line down."""
    if len(floor_s) < 5:
        return at_s, floor_s
    around_s = np.pad(np.partition(sliding_window_view(floor_s, 5), 1, axis=1)[:, 1], 2, mode="edge")
    sound = floor_s > around_s - depth_s
    return at_s[sound], floor_s[sound]


def _slope_under(x_s: Floats, y_s: Floats, limit: float) -> Floats:
    """For each row, the slope of the line below all its points that is nearest to them on average."""
    slope = np.zeros(len(x_s))
    x_s = x_s - x_s.mean(axis=1, keepdims=True)
    for halvings in range(1, 14):
        touches = np.argmin(y_s - slope[:, None] * x_s, axis=1)
        slope -= np.sign(x_s[np.arange(len(x_s)), touches]) * limit / 2**halvings
    return slope


def _middle_of_band(
    x_s: Floats, y_s: Floats, prompt: NDArray[np.bool_], hidden_s: float, slack_s: float
) -> tuple[Floats, Floats]:
    """At x = 0, the middle and half-width of the lines that lie 0 to `hidden_s` below the prompt points."""
    middle_s, error_s = np.empty((2, len(x_s)))
    for knot, (x, y, use) in enumerate(zip(x_s, y_s, prompt, strict=True)):
        level_s = y[use] - _SLOPES[:, None] * x[use]
        highest_s, lowest_s = level_s.min(axis=1), level_s.max(axis=1) - hidden_s
        misfit_s = lowest_s - highest_s
        fits = misfit_s <= max(misfit_s.min(), 0) + slack_s
        top_s, bottom_s = highest_s[fits].max(), np.minimum(lowest_s, highest_s)[fits].min()
        middle_s[knot] = (top_s + bottom_s) / 2
        error_s[knot] = (top_s - bottom_s) / 2 + slack_s
    return middle_s, error_s
