"""Puts a stream's values on a regular grid.

Interpolation smooths noise, by an amount that depends on where the grid falls between samples, and that
changes entropy. So where the rates agree the grid takes real samples, at the price of up to three quarters
of a period in timing.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from halsted.trial import Floats

_SAME_RATE = 0.02
_JITTER_SAMPLES = 16  # a late stamp is made up for within this many samples; a loss never is
_SMOOTHING_SAMPLES = 25  # to either side
_NEIGHBOURS = range(-2, 4)
_FILTER_PERIODS = 8  # of the grid, to either side
_CUTOFF = 0.42  # of the grid's rate, which leaves the filter room to close by half the rate


def on_grid(time_s: Floats, values: Floats, source_rate_hz: float, grid_s: Floats, rate_hz: float) -> Floats:
    """(N, K) values at `grid_s`, which rises by 1 / `rate_hz`.

    Lost samples are bridged by a straight line, the ends are held, and NaN spreads to what depends on it.
    """
    if not len(grid_s):
        return np.empty((0, values.shape[1]))
    slots = _slots(time_s * source_rate_hz)
    places = np.interp(grid_s, _steadied_s(time_s, slots / source_rate_hz), slots)
    if abs(source_rate_hz / rate_hz - 1) <= _SAME_RATE * 1.001:
        return _bridged(slots, values, _whole_places(places))

    ratio = source_rate_hz / rate_hz
    reach = int(_FILTER_PERIODS * ratio) if ratio > 1 else 0
    first, last = int(places[0]) + _NEIGHBOURS[0], int(places[-1]) + _NEIGHBOURS[-1]
    regular = _bridged(slots, values, np.arange(first - reach, last + reach + 1.0))
    if reach:
        taps = np.sinc(2 * _CUTOFF / ratio * np.arange(-reach, reach + 1)) * np.kaiser(2 * reach + 1, 5)
        regular = np.column_stack([np.convolve(column, taps / taps.sum(), "valid") for column in regular.T])
    return _interpolated(regular, places - first)


def _slots(periods: Floats) -> Floats:
    """Numbers the samples as the device did, leaving numbers out where samples were lost."""
    count = np.arange(len(periods))
    late = np.pad(periods - count, _JITTER_SAMPLES - 1, mode="edge")
    floors = _running_minimum(late)
    behind, ahead = floors[: len(periods)], floors[_JITTER_SAMPLES - 1 :]
    missing = np.minimum.reduce(
        [np.rint(np.diff(periods)) - 1, np.rint(ahead[1:] - behind[:-1]), np.floor(np.diff(ahead) + 0.75)]
    )
    return np.asarray(count + np.append(0, np.cumsum(np.maximum(missing, 0))))


def _running_minimum(values: Floats) -> Floats:
    # Taken across the windows, which is several times faster than along them.
    return np.asarray(sliding_window_view(values, len(values) - _JITTER_SAMPLES + 1).min(axis=0))


def _steadied_s(time_s: Floats, nominal_s: Floats) -> Floats:
    """The stamps without their jitter: a moving average of how far they are from the nominal times."""
    index = np.arange(len(time_s))
    reach = np.minimum(_SMOOTHING_SAMPLES, np.minimum(index, index[::-1]))
    sums_s = np.append(0, np.cumsum(time_s - time_s[0] - nominal_s))
    offset_s = (sums_s[index + reach + 1] - sums_s[index - reach]) / (2 * reach + 1)
    return np.asarray(np.maximum.accumulate(time_s[0] + nominal_s + offset_s))


def _whole_places(places: Floats) -> Floats:
    """Steps one sample at a time, and slips only once another sample is clearly the nearer one."""
    count = np.arange(len(places))
    lead = places - count
    clear = np.abs(lead - np.rint(lead)) < 0.25
    # The first and last stamps are not steadied, so they get no say unless there are no others.
    if len(places) > 4 * _JITTER_SAMPLES:
        clear[:_JITTER_SAMPLES] = clear[-_JITTER_SAMPLES:] = False
    if not clear.any():
        return np.asarray(count + np.rint(np.median(lead)))
    deciding = np.maximum.accumulate(np.where(clear, count, clear.argmax()))
    return np.asarray(count + np.rint(lead[deciding]))


def _bridged(slots: Floats, values: Floats, wanted: Floats) -> Floats:
    wanted = np.clip(wanted, 0, slots[-1])
    after: NDArray[np.intp] = np.searchsorted(slots, wanted)
    result = values[after].astype(np.float64, copy=False)
    lost = np.flatnonzero(slots[after] != wanted)
    after = after[lost]
    share = (slots[after] - wanted[lost]) / (slots[after] - slots[after - 1])
    result[lost] += share[:, None] * (values[after - 1] - result[lost])
    return result


def _interpolated(values: Floats, places: Floats) -> Floats:
    """The polynomial through six neighbours, which dulls quick motion far less than a straight line."""
    index = places.astype(np.intp)
    fraction = places - index
    result = np.zeros((len(places), values.shape[1]))
    for node in _NEIGHBOURS:
        weight = math.prod((fraction - other) / (node - other) for other in _NEIGHBOURS if other != node)
        result += np.reshape(weight, (-1, 1)) * values[index + node]
    return result
