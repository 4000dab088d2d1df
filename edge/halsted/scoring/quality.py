"""Faults in the data that would make a grade wrong. The same checks warn during a recording."""

import numpy as np

from halsted.features.septoplasty.poses import runs
from halsted.trial import AccelStream, PoseStream, Stream, Trial

LONGEST_GAP_S = 2.0
MOST_LOST = 0.15
LEAST_TRACKED = 0.5

STILL_G = 0.004  # a few times a sensor's own noise, and under the tremor of a resting hand
LONGEST_STILL_S = 10.0
MOST_CLIPPED = 0.005
FALL_G = 0.25
SHORTEST_FALL_S = 0.14  # a drop of 10 cm
IMPACT_G = 1.8  # under the smallest range that a sensor can have
IMPACT_WITHIN_S = 0.2


def trial_faults(trial: Trial, fewest_samples: int = 0) -> list[str]:
    streams = {name: s for name, s in trial.after_shake().streams.items() if len(s) >= fewest_samples}
    return [f"{name} {fault}." for name, stream in streams.items() for fault in stream_faults(stream)]


def stream_faults(stream: Stream) -> list[str]:
    """Each completes a sentence that starts with the stream's name."""
    if len(stream) < 2:
        return ["delivered no data"]
    faults = [_gaps(stream)]
    if isinstance(stream, AccelStream):
        faults += [_fell(stream), _still(stream), _clipped(stream)]
    if isinstance(stream, PoseStream) and stream.good.mean() < LEAST_TRACKED:
        faults.append(f"was out of range, missing or distorted {1 - stream.good.mean():.0%} of the time")
    return [fault for fault in faults if fault]


def _gaps(stream: Stream) -> str | None:
    steps_s = np.diff(stream.time_s)
    if steps_s.max() > LONGEST_GAP_S:
        return f"has a gap of {steps_s.max():.1f} s at {stream.time_s[steps_s.argmax()]:.0f} s"
    lost = stream.lost / (stream.lost + len(stream))
    return f"lost {lost:.0%} of its samples" if lost > MOST_LOST else None


def _fell(stream: AccelStream) -> str | None:
    size_g = np.linalg.norm(stream.accel_g, axis=1)
    if np.median(size_g) < FALL_G:  # the logger took gravity out
        return None
    for first, end in _runs(size_g < FALL_G, SHORTEST_FALL_S * stream.rate_hz):
        if size_g[end : end + round(IMPACT_WITHIN_S * stream.rate_hz)].max(initial=0) > IMPACT_G:
            return f"fell at {stream.time_s[first]:.0f} s"
    return None


def _still(stream: AccelStream) -> str | None:
    per_s = max(2, round(stream.rate_hz))
    seconds = stream.accel_g[: len(stream) // per_s * per_s].reshape(-1, per_s, 3)
    still = seconds.std(axis=1).max(axis=1) < STILL_G
    for first, end in _runs(still, LONGEST_STILL_S):
        return f"lay still for {end - first} s from {max(0, stream.time_s[first * per_s]):.0f} s"
    return "lay still most of the time" if len(still) >= 3 and still.mean() > 0.5 else None


def _clipped(stream: AccelStream) -> str | None:
    size_g = np.abs(stream.accel_g)
    # An imported file does not give its range, but clipping piles samples up at their largest value.
    range_g = float(stream.details.get("accel_range_g", max(size_g.max(), IMPACT_G)))
    clipped = np.count_nonzero((size_g >= 0.998 * range_g).any(axis=1))
    if clipped > max(3, MOST_CLIPPED * len(stream)):
        return f"was clipped at {range_g:.3g} g in {clipped / len(stream):.1%} of its samples"
    return None


def _runs(flags: np.ndarray, shortest: float) -> np.ndarray:
    spans = runs(flags)
    return np.asarray(spans[spans[:, 1] - spans[:, 0] >= shortest])
