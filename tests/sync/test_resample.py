import numpy as np
import pytest
from scipy.signal import resample_poly

from halsted.sync.resample import on_grid


def picked(time_s, grid_s, numbers=None):
    """Which sample each point of a 50 Hz grid takes."""
    numbers = np.arange(len(time_s)) if numbers is None else numbers
    return on_grid(time_s, numbers[:, None].astype(float), 50, grid_s, 50)[:, 0]


@pytest.mark.parametrize("phase", [0, 0.25, 0.49, 0.5, 0.51, 0.75])
@pytest.mark.parametrize("jitter", [0, 0.2, 0.45])
def test_jitter_and_phase_cause_no_repeats_or_skips(phase, jitter):
    time_s = (np.arange(5000) + np.random.default_rng(0).uniform(-jitter, jitter, 5000)) / 50
    taken = picked(time_s, (np.arange(1, 4998) + phase) / 50)
    assert (np.diff(taken) == 1).all()
    assert taken[0] in (1, 2)


@pytest.mark.parametrize("interval_s", [0.03, 0.0375, 0.04, 0.05])
def test_stamps_that_come_in_bursts_are_not_taken_for_loss(interval_s):
    time_s = np.ceil(np.arange(3000) / 50 / interval_s + 0.3) * interval_s + np.arange(3000) * 1e-9
    assert (np.diff(picked(time_s, np.arange(10, 2990) / 50)) == 1).all()


@pytest.mark.parametrize("drift", [-0.015, -1e-4, 1e-4, 0.015])
def test_drift_forces_only_as_many_slips_as_it_must(drift):
    true_s = np.arange(50_000) / 50 / (1 + drift)
    time_s = true_s + np.random.default_rng(1).uniform(-0.004, 0.004, len(true_s))
    grid_s = np.arange(49_000) / 50
    taken = picked(time_s, grid_s)
    assert (taken == np.rint(taken)).all()
    assert np.sum(np.diff(taken) != 1) == pytest.approx(abs(drift) * len(grid_s), abs=1)
    assert np.abs(true_s[taken.astype(int)] - grid_s).max() < 1 / 50


@pytest.mark.parametrize("jitter", [0, 0.2])
def test_lost_samples_are_bridged_and_the_rest_are_real(jitter):
    random = np.random.default_rng(2)
    numbers = np.r_[0:20, 20 + np.flatnonzero(random.random(3000) > 0.05), 3200:3300]
    time_s = (numbers + random.uniform(-jitter, jitter, len(numbers))) / 50
    np.testing.assert_allclose(picked(time_s, np.arange(3300) / 50, numbers), np.arange(3300))


@pytest.mark.parametrize(("source_hz", "rate_hz"), [(100, 50), (50, 30), (30, 50), (400, 40)])
def test_other_rates_agree_with_scipy(source_hz, rate_hz):
    time_s, grid_s = np.arange(20 * source_hz) / source_hz, np.arange(20 * rate_hz) / rate_hz
    values = np.sin(2 * np.pi * time_s[:, None] * [0.7, 3.1, 5.3])
    expected = resample_poly(values, rate_hz, source_hz)
    np.testing.assert_allclose(
        on_grid(time_s, values, source_hz, grid_s, rate_hz)[30:-30], expected[30:-30], atol=0.015
    )


def test_what_the_grid_cannot_hold_is_filtered_out():
    time_s = np.arange(4000) / 200
    hum = np.sin(2 * np.pi * 27 * time_s)[:, None]
    assert np.abs(on_grid(time_s, hum, 200, np.arange(50, 950) / 50, 50)).max() < 0.01


def test_nan_stays_where_it_is():
    time_s, values = np.arange(100) / 50, np.ones((100, 2))
    values[40] = np.nan
    assert np.argwhere(np.isnan(on_grid(time_s, values, 50, time_s, 50)[:, 0])).tolist() == [[40]]


@pytest.mark.parametrize("rate_hz", [20, 50, 80])
def test_one_sample_is_held_and_an_empty_grid_is_empty(rate_hz):
    time_s, values = np.array([1.0]), np.array([[3.0, 4.0]])
    np.testing.assert_allclose(on_grid(time_s, values, 50, np.arange(5) / rate_hz, rate_hz), [[3, 4]] * 5)
    assert on_grid(time_s, values, 50, np.empty(0), rate_hz).shape == (0, 2)
