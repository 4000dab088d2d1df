import itertools
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from halsted.raw import ACCEL_ROW, POSE_ROW, Link
from halsted.sync.clock import fit_clock
from halsted_sim.links import simulate_link
from halsted_sim.timing import BleDelivery, Delivery, SampleClock

SERIAL = Link(source="wrist", kind="accel", transport="serial", rate_hz=50)
BLE = Link(source="wrist", kind="accel", transport="ble", rate_hz=50)


def rows_of(host_ns, counter, dtype=ACCEL_ROW):
    rows = np.zeros(len(counter), dtype)
    rows["host_ns"], rows["counter"] = host_ns, np.asarray(counter)
    return rows


def delivered(index, delivery=None, drift_ppm=60, rate_hz=50):
    true_ns = SampleClock(10**12, rate_hz, drift_ppm).sample_ns(index)
    host_ns, _ = (delivery or Delivery(jitter_ms=2)).carry(true_ns)
    return rows_of(host_ns, index + 1), true_ns


def worst_ms(fit, true_ns):
    return np.abs(fit.sample_ns - true_ns[fit.keep]).max() / 1e6


@pytest.mark.parametrize("seconds", [30, 300])
@pytest.mark.parametrize(
    ("kind", "median_ms", "most_ms", "bound_ms"),
    [("serial", 2, 2, 5), ("polled", 2, 2, 5), ("ble", 5, 11, 15)],
)
def test_accuracy_and_an_honest_bound(kind, median_ms, most_ms, bound_ms, seconds):
    runs = [simulate_link(kind, seed, seconds, reboot=seed % 2) for seed in range(40)]
    fits = [fit_clock(run.link, run.rows) for run in runs]
    errors_ms = np.array([run.error_ms(fit) for run, fit in zip(runs, fits, strict=True)])
    bounds_ms = [fit.error_ms for fit in fits]
    assert np.median(errors_ms) < median_ms
    assert errors_ms.max() < most_ms
    assert np.mean(errors_ms < bounds_ms) >= 0.95
    assert np.median(bounds_ms) < bound_ms


def test_follows_a_wandering_drift_for_three_hours():
    run = simulate_link("serial", 0, 3 * 3600)
    assert worst_ms(fit_clock(run.link, run.rows), run.true_ns) < 1


@pytest.mark.parametrize(("interval_ms", "unseen_ms"), [(40, 20), (30, 10), (50, 10)])
def test_a_resonant_ble_interval_is_centred_and_admitted(interval_ms, unseen_ms):
    links = (BleDelivery(seed) for seed in itertools.count())
    errors_ms = []
    for link in itertools.islice((link for link in links if link.interval_ns == interval_ms * 1e6), 30):
        rows, true_ns = delivered(np.arange(1500), link, drift_ppm=0)
        fit = fit_clock(BLE, rows)
        errors_ms.append(np.mean(fit.sample_ns - true_ns) / 1e6)
        assert worst_ms(fit, true_ns) < fit.error_ms
    assert np.abs(errors_ms).max() < unseen_ms / 2 + 1
    assert abs(np.mean(errors_ms)) < unseen_ms / 6


def test_reports_drift_and_counts_loss_across_wraps():
    index = np.delete(np.arange(70_000), np.r_[5, 100:400, 65_530:65_540])
    fit = fit_clock(SERIAL, delivered(index)[0])
    assert fit.lost == 311
    assert len(fit.keep) == len(index)
    assert fit.drift_ppm == pytest.approx(60, abs=0.5)


def test_a_silence_longer_than_two_wraps_is_counted_in_full():
    rows, true_ns = delivered(np.r_[0:500, 131_574:132_000])
    fit = fit_clock(SERIAL, rows)
    assert fit.lost == 131_074
    assert worst_ms(fit, true_ns) < 1


@pytest.mark.parametrize("last_counter", [1000, 40_000, 65_436, 65_533])
def test_an_unannounced_restart_begins_a_new_fit(last_counter):
    rows, true_ns = delivered(np.arange(2000))
    for times_ns in (rows["host_ns"], true_ns):
        times_ns[1000:] += 2_013_000_000
    rows["counter"] = np.r_[last_counter - 999 : last_counter + 1, 1:1001]
    fit = fit_clock(SERIAL, rows)
    assert (len(fit.keep), fit.lost) == (2000, 0)
    assert worst_ms(fit, true_ns) < 1


@pytest.mark.parametrize("row", [0, 1, 700, 1498, 1499])
def test_any_flipped_bit_of_a_counter_leaves_the_other_rows_alone(row):
    for bit in range(16):
        rows, true_ns = delivered(np.arange(1500))
        rows["counter"][row] ^= 1 << bit
        fit = fit_clock(SERIAL, rows)
        wrong = fit.keep[np.abs(fit.sample_ns - true_ns[fit.keep]) > 1e6]
        assert set(wrong) <= {row}, bit
        assert len(fit.keep) >= 1498
        assert fit.lost <= 8


def test_a_corrupt_counter_that_hides_in_a_loss_does_not_bend_the_clock():
    rows, true_ns = delivered(np.delete(np.arange(1500), [701, 702]))
    rows["counter"][700] += 2
    fit = fit_clock(SERIAL, rows)
    assert 700 not in fit.keep
    assert worst_ms(fit, true_ns) < 1


@pytest.mark.parametrize("buffered", [73, 1500])
def test_a_late_burst_keeps_its_true_times(buffered):
    index = np.r_[0 : 1000 + buffered, 2500:3500]
    rows, true_ns = delivered(index)
    rows["host_ns"][1000 : 1000 + buffered] = rows["host_ns"][1000 + buffered] - 1000
    fit = fit_clock(SERIAL, rows)
    assert (len(fit.keep), fit.lost) == (len(rows), 1500 - buffered)
    assert worst_ms(fit, true_ns) < fit.error_ms < 2


def test_repeated_frames_are_dropped_and_steps_of_eight_are_one_sample():
    link = Link(source="tool", kind="pose", transport="serial", rate_hz=40, counter_step=8)
    polls_ns = np.cumsum(np.random.default_rng(0).integers(5e6, 9e6, 3000))
    frame = polls_ns // 25_000_000
    fit = fit_clock(link, rows_of(polls_ns, 2**32 - 1002 + 8 * frame, POSE_ROW))
    assert list(frame[fit.keep]) == sorted(set(frame))
    assert fit.lost == 0
    assert worst_ms(fit, frame * 25_000_000) < fit.error_ms < 3


def test_a_device_far_from_its_nominal_rate_is_followed():
    rows, true_ns = delivered(np.arange(3000), drift_ppm=10_000)
    fit = fit_clock(SERIAL, rows)
    assert worst_ms(fit, true_ns) < fit.error_ms
    assert fit.drift_ppm == pytest.approx(10_000, rel=0.02)


@pytest.mark.parametrize("count", [1, 2, 3, 10, 60])
def test_a_few_rows_get_a_wide_bound(count):
    for seed in range(20):
        rows, true_ns = delivered(np.arange(count), BleDelivery(seed))
        fit = fit_clock(BLE, rows)
        assert len(fit.keep) == count
        assert worst_ms(fit, true_ns) < fit.error_ms


@given(
    st.sampled_from([SERIAL, BLE]),
    st.lists(
        st.tuples(
            st.integers(0, 10**8) | st.integers(0, 10**13), st.integers(0, 3) | st.integers(0, 2**16 - 1)
        ),
        max_size=60,
    ),
)
def test_any_rows_give_strictly_rising_times(link, steps):
    fit = fit_clock(link, rows_of(*np.cumsum(np.array(steps, np.int64).reshape(-1, 2), axis=0).T))
    assert len(fit.sample_ns) == len(fit.keep) >= bool(steps)
    assert (np.diff(fit.sample_ns) > 0).all()
    assert (np.diff(fit.keep) > 0).all()
    assert np.isfinite([fit.error_ms, fit.drift_ppm]).all()


def test_real_arrival_jitter(real_data):
    """No true times exist, so fits to every other row must agree with the whole within their bounds."""
    text = (real_data / "plus/TimestampFilteringTest.igs.mha").read_text("latin-1")
    counter = np.array(re.findall(r"_FrameNumber = (\d+)", text), int)
    host_ns = (np.array(re.findall(r"_UnfilteredTimestamp = (\S+)", text), float) * 1e9).astype(np.int64)
    link = Link(source="tool", kind="pose", transport="serial", rate_hz=56)
    rows = rows_of(host_ns, counter, POSE_ROW)
    whole, even, odd = (fit_clock(link, part) for part in (rows, rows[::2], rows[1::2]))
    assert len(whole.keep) == len(rows)
    assert (whole.sample_ns <= host_ns + 1000).all()
    for half, start in ((even, 0), (odd, 1)):
        assert worst_ms(half, whole.sample_ns[start::2]) < half.error_ms
