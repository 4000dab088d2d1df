"""The pacer against a modelled line, where time is exact and costs nothing."""

import numpy as np
import pytest

from halsted.devices.aurora.pacing import Pacer
from halsted_sim.timing import SampleClock


def poll(seed, drift_ppm, round_trip_ms, stall_ms=0):
    """For a minute of frames: their indices, how late each was asked for in ms, and the polls per frame."""
    random = np.random.default_rng(seed)
    clock = SampleClock(int(random.integers(25_000_000)), 40, drift_ppm)
    pacer, now_ns, polls, seen = Pacer(), 10**9, 0, []
    while len(seen) < 2400:
        now_ns = max(now_ns, pacer.due_ns) + int(random.exponential(100_000))
        if polls == 1000:
            now_ns += stall_ms * 10**6
        index = clock.taken_by(now_ns) - 1
        if pacer.saw((8 * index - 4002) % 2**32, now_ns):
            seen.append((index, (now_ns - clock.sample_ns(index)) / 1e6))
        now_ns += int(round_trip_ms * 1e6)
        polls += 1
    index, late_ms = np.transpose(seen)
    return index, late_ms, polls / len(seen)


@pytest.mark.parametrize("round_trip_ms", [2, 5, 17, 22])
@pytest.mark.parametrize(("seed", "drift_ppm"), [(0, -100), (1, 0), (2, 100)])
def test_every_frame_is_caught_early_at_about_one_poll_each(seed, drift_ppm, round_trip_ms):
    index, late_ms, polls_per_frame = poll(seed, drift_ppm, round_trip_ms)
    assert set(np.diff(index)) == {1}
    assert late_ms.reshape(-1, 40)[1:].min(axis=1).max() < 0.5  # in every second after the first
    assert polls_per_frame < 1.1


def test_a_stalled_host_keeps_the_phase():
    index, late_ms, _ = poll(0, 100, 2, stall_ms=310)
    (gap,) = np.flatnonzero(np.diff(index) > 1)
    assert np.median(late_ms[gap + 2 : gap + 7]) < 1
