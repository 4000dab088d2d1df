"""Finds the shift in time at which a sensor and another view of the same motion agree best.

Nobody knows how the sensor is turned, or where on the moving thing it sits. But whatever is seen of a rigid
thing is some mixture of its shifts and turns, so at each shift the best mixtures are fitted (canonical
correlation). A misfit is the share of the variance that they leave unexplained.
"""

from dataclasses import dataclass

import numpy as np

from halsted.errors import InputError
from halsted.sync.footage import Footage
from halsted.sync.motion import Motion, ShakeSpan, span
from halsted.trial import Floats

View = Footage | Motion

REACH_S = 0.5  # to either side

_STEP_S = 0.004
_REST_S = 0.5  # compared along with the shake, since its start and end tell its strokes apart
_SHORTEST_S = 1.5
_FEWEST_SAMPLES = 30
_RIDGE = 1e-4  # signals this much weaker than the strongest count as noise
_WORST_MISFIT = 0.1  # two unrelated shakes can come down to about 0.2
_RIVAL_RATIO = 2  # the next stroke must fit this much worse
_WORST_ERROR_CYCLES = 0.04
_LEAST_ERROR_MS = 1
# Without rates of turn, gravity and the sensor's lever arm pass for motion that is a little out of step.
_UNSEEN_TURNING_MS = 7

_SEARCH_S = 6.0
_SEARCH_STEP_S = 0.02
_SEARCH_TRIES = 3


@dataclass(frozen=True)
class Lag:
    lag_ms: float  # positive where the sensor's samples are stamped later than the other view's
    clarity: float  # the share of the seen motion that the sensor explains; 1 is all of it
    error_ms: float  # how far off lag_ms may be, judged by how sharp the fit is


def match(view: View, sensor: Motion, shake: ShakeSpan, near_s: float = 0) -> Lag:
    """The sensor's lag, if it is within REACH_S of `near_s`. An error's message completes a sentence."""
    start_s, end_s = _compared_s(sensor, shake)
    chosen = span(view.time_s, start_s - near_s, end_s - near_s)
    time_s = view.time_s[chosen]
    if len(time_s) < _FEWEST_SAMPLES or time_s[-1] - time_s[0] < _SHORTEST_S:
        raise InputError("they overlap too briefly")
    tracks = view.tracks(chosen) if isinstance(view, Footage) else [Motion(time_s, view.values[chosen])]
    pace_hz = _pace_hz(sensor.during(start_s, end_s))
    lags_s = near_s + np.arange(-REACH_S, REACH_S + _STEP_S / 2, _STEP_S)
    misfits = _misfits(tracks, sensor, lags_s, pace_hz, components=2)

    # The product over the two directions is the likelihood's (Wilks' lambda).
    costs = np.log(misfits).sum(axis=2)
    track, best = np.unravel_index(costs.argmin(), costs.shape)
    cost, misfit = costs[track], misfits[track, best].min()
    if misfit > _WORST_MISFIT:
        raise InputError("they do not show the same clear shake")
    other_stroke = np.abs(lags_s - lags_s[best]) > 0.25 / pace_hz
    if (cost[other_stroke] < cost[best] + np.log(_RIVAL_RATIO)).any():
        raise InputError("the shake is too regular, or too hard to see, to tell one stroke from the next")
    if best in (0, len(lags_s) - 1):
        raise InputError(f"they seem to be more than {REACH_S:g} s apart")

    before, at, after = np.exp(cost[best - 1 : best + 2] - cost[best])
    bend = max(before - 2 * at + after, 1e-9)
    strokes = 2 * pace_hz * (time_s[-1] - time_s[0])
    # Three standard errors, taking each stroke as one independent measurement.
    error_ms = 3e3 * _STEP_S * np.sqrt(2 / bend / strokes)
    if error_ms / 1e3 * pace_hz > _WORST_ERROR_CYCLES:
        raise InputError("the motion is too round, or too hard to see, to be timed")
    error_ms += _LEAST_ERROR_MS if sensor.values[:, 3:].any() else _UNSEEN_TURNING_MS
    lag_s = lags_s[best] + _STEP_S * (before - after) / (2 * bend)
    return Lag(float(1e3 * lag_s), float(1 - misfit), float(error_ms))


def search(view: View, sensor: Motion, shake: ShakeSpan) -> Lag:
    """As `match`, wherever in the view the shake is."""
    outline = view.outline() if isinstance(view, Footage) else view
    start_s, end_s = _compared_s(sensor, shake)
    length_s = min(end_s - start_s, _SEARCH_S)
    pace_hz = _pace_hz(sensor.during(start_s, end_s))
    nearby_s = np.arange(-REACH_S, REACH_S, _SEARCH_STEP_S)
    guesses = []
    for at_s in np.arange(view.time_s[0] - length_s / 2, view.time_s[-1] - length_s / 2, 2 * REACH_S):
        seen = outline.during(at_s, at_s + length_s)
        if len(seen.time_s) >= _FEWEST_SAMPLES:
            lags_s = start_s - at_s + nearby_s
            misfits = _misfits([seen], sensor, lags_s, pace_hz, components=8)[0].min(axis=1)
            # Few samples fit anything, so the evidence grows with their number.
            guesses.append((len(seen.time_s) * np.log(misfits.min()), lags_s[misfits.argmin()]))

    refusals = []
    for _, near_s in sorted(guesses)[:_SEARCH_TRIES]:
        try:
            return match(view, sensor, shake, near_s)
        except InputError as error:
            refusals.append(error)
    raise refusals[0] if refusals else InputError("they overlap too briefly")


def _compared_s(sensor: Motion, shake: ShakeSpan) -> tuple[float, float]:
    """Stops short of the sensor's ends, so that it can be shifted."""
    start_s = max(shake.start_s - _REST_S, sensor.time_s[0] + REACH_S)
    return start_s, min(shake.end_s + _REST_S, sensor.time_s[-1] - REACH_S)


def _pace_hz(motion: Motion) -> float:
    """The frequency at which the motion is fastest."""
    if len(motion.time_s) < 3:
        raise InputError("they overlap too briefly")
    speed = np.diff(motion.values[:, :3], axis=0)
    power = (np.abs(np.fft.rfft(speed, axis=0)[1:]) ** 2).sum(axis=1)
    return float((1 + power.argmax()) / (motion.time_s[-1] - motion.time_s[0]))


def _misfits(tracks: list[Motion], sensor: Motion, lags_s: Floats, pace_hz: float, components: int) -> Floats:
    """(track, lag, direction), for the strongest components of tracks that share their sample times."""
    time_s = tracks[0].time_s
    # One and the same filter takes slower motion out of both views, so it cannot shift one against the other.
    near = np.exp(-0.5 * np.minimum((3 * pace_hz * (time_s[:, None] - time_s)) ** 2, 60))
    quick = np.eye(len(near)) - near / near.sum(axis=1, keepdims=True)
    quick = quick @ quick
    shifted_s = time_s[:, None] + lags_s
    felt = np.stack([np.interp(shifted_s, sensor.time_s, column) for column in sensor.values.T], axis=2)
    felt = _whitened((quick @ felt.reshape(len(quick), -1)).reshape(felt.shape).swapaxes(0, 1))
    seen = _whitened(quick @ np.array([track.values for track in tracks]))[..., -components:]
    shared = seen.swapaxes(1, 2)[:, None] @ felt
    return np.asarray(1 - np.linalg.eigvalsh(shared @ shared.swapaxes(2, 3)))


def _whitened(signals: Floats) -> Floats:
    """The principal components of (..., N, K) signals, weakest first, scaled to a length just under 1."""
    power, axes = np.linalg.eigh(signals.swapaxes(-1, -2) @ signals)
    return np.asarray(signals @ axes / np.sqrt(power + _RIDGE * power[..., -1:] + 1e-6)[..., None, :])
