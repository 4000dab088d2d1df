"""Measurements that need no model, with plain names and units."""

from collections.abc import Iterator

import numpy as np

from halsted.features.motion import MOVING_MM_PER_S, Motion, accel_motion, pose_motion, smooth_track
from halsted.features.septoplasty.rigid import continuous
from halsted.features.smoothness import find_movements, log_dimensionless_jerk, sparc
from halsted.trial import AccelStream, Floats, Measurement, PoseStream, Trial

_FEWEST_SAMPLES = 10
_SHORTEST_SMOOTH_MOVEMENT = 8  # samples; fewer have no shape to judge
_MOST_SMOOTH_MOVEMENTS = 200  # an even spread of this many settles the median
_CYCLE_S = (0.3, 15.0)

Named = Iterator[tuple[str, str, float, str]]  # key, name, value, unit


def measure(trial: Trial) -> dict[str, Measurement]:
    """Whatever the streams allow. A value that the data cannot give is left out."""
    found = [("time_s", "Time", trial.duration_s, "s")]
    hands: dict[str, Motion] = {}
    for name, stream in trial.streams.items():
        own: list[tuple[str, str, float, str]] = []
        if isinstance(stream, AccelStream) and len(stream) >= _FEWEST_SAMPLES:
            hands[name] = accel_motion(stream)
            own += _movement(hands[name])
        elif isinstance(stream, PoseStream) and stream.good.sum() >= _FEWEST_SAMPLES:
            motion = pose_motion(stream)
            own += [*_movement(motion), *_path(stream, motion)]
        role = name.replace("_", " ")
        found += [(f"{name}.{key}", f"{text}, {role}", value, unit) for key, text, value, unit in own]
    if len(hands) == 2:
        found += _both_hands(*hands.values())
    return {
        key: Measurement(text, float(value), unit) for key, text, value, unit in found if np.isfinite(value)
    }


def _movement(motion: Motion) -> Named:
    speed = motion.speed_mm_per_s
    if not motion.seen.any():
        return
    spans = find_movements(speed, MOVING_MM_PER_S)
    yield "idle_percent", "Idle share", 100 * np.mean(speed[motion.seen] < MOVING_MM_PER_S), "%"
    yield "movements", f"Movements over {MOVING_MM_PER_S:g} mm/s", len(spans), ""
    spans = spans[spans[:, 1] - spans[:, 0] >= _SHORTEST_SMOOTH_MOVEMENT]
    if len(spans):
        profiles = [speed[first:end] for first, end in spans[:: -(-len(spans) // _MOST_SMOOTH_MOVEMENTS)]]
        yield "sparc", "Smoothness (SPARC)", _median([sparc(one, motion.rate_hz) for one in profiles]), ""
        with np.errstate(divide="ignore"):
            jerks = [log_dimensionless_jerk(one) for one in profiles]
        yield "log_jerk", "Smoothness (log dimensionless jerk)", _median(jerks), ""
        yield from _rhythm(speed, motion.rate_hz)


def _median(values: list[float]) -> float:
    return float(np.median(values))


def _rhythm(speed: Floats, rate_hz: float) -> Named:
    """The delay at which the speed best repeats itself, and how well it does."""
    longest = min(int(_CYCLE_S[1] * rate_hz), len(speed) // 2)
    size = 1 << (len(speed) + longest).bit_length()
    likeness = np.fft.irfft(np.abs(np.fft.rfft(speed - speed.mean(), size)) ** 2)[: longest + 1]
    middle = likeness[1:-1]
    peaks = 1 + np.flatnonzero((middle > likeness[:-2]) & (middle >= likeness[2:]) & (middle > 0))
    peaks = peaks[peaks >= _CYCLE_S[0] * rate_hz]
    if len(peaks):
        best = peaks[likeness[peaks].argmax()]
        yield "cycle_s", "Length of a cycle", best / rate_hz, "s"
        yield "rhythm", "Steadiness of rhythm (0 to 1)", likeness[best] / likeness[0], ""


def _path(stream: PoseStream, motion: Motion) -> Named:
    if not motion.seen.any():
        return
    speed = motion.speed_mm_per_s
    yield "path_mm", "Path length", speed.sum() / motion.rate_hz, "mm"
    yield "speed_mm_per_s", "Mean speed", speed[motion.seen].mean(), "mm/s"

    # A box along the path's own axes does not depend on where the field generator stands.
    position_mm = stream.position_mm[stream.good]
    along_axes_mm = position_mm @ np.linalg.eigh(np.cov(position_mm.T))[1]
    low_mm, high_mm = np.percentile(along_axes_mm, [1, 99], axis=0)
    yield "volume_cm3", "Working volume", np.prod(high_mm - low_mm) / 1000, "cm3"

    quaternion = stream.quaternion[stream.good]
    if np.isfinite(quaternion).all():
        # Smoothing across a change of sign would invent a turn.
        _, seen, smooth = smooth_track(stream, continuous(quaternion))
        smooth /= np.linalg.norm(smooth, axis=1, keepdims=True)
        chord = np.linalg.norm(np.diff(smooth, axis=0), axis=1)[seen[1:]]
        yield "rotation_deg", "Total rotation", np.degrees(4 * np.arcsin(chord / 2)).sum(), "deg"


def _both_hands(first: Motion, second: Motion) -> Named:
    seen = np.interp(first.time_s, second.time_s, second.seen, left=0, right=0) == 1
    a = first.speed_mm_per_s[seen & first.seen]
    b = np.interp(first.time_s, second.time_s, second.speed_mm_per_s)[seen & first.seen]
    if len(a) >= _FEWEST_SAMPLES and (a.any() or b.any()):
        yield (
            "balance",
            "Balance of the two sensors' speeds (0 to 1)",
            min(a.sum(), b.sum()) / max(a.sum(), b.sum()),
            "",
        )
        if a.std() and b.std():
            yield (
                "correlation",
                "Correlation of the two sensors' speeds (-1 to 1)",
                np.corrcoef(a, b)[0, 1],
                "",
            )
