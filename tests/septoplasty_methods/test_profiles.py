from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import welch

from halsted.features.septoplasty import RATE_HZ, Segment, Track, analyse
from halsted.features.septoplasty_methods.paths import View
from halsted.features.septoplasty_methods.profiles import (
    GRID,
    RANGES,
    SIGNAL_FEATURES,
    STROKE_FEATURES,
    binned,
    fit_bins,
    profile,
    spectrum,
)
from halsted_sim.septoplasty import Operation, simulate


def first_part(**changes):
    return analyse(simulate(Operation(**changes))[0]).parts["attending"]


def moving(tip_mm, side="left"):
    track = Track(tip_mm, np.tile([1.0, 0, 0, 0], (len(tip_mm), 1)), np.array([0, 0.6, 0.8]))
    return Segment(np.arange(len(tip_mm)) / RATE_HZ, track, track, "1", side)


def mode(feature, found):
    return np.linspace(*RANGES[feature], GRID + 1)[found.argmax()]


def test_speed_and_acceleration_are_per_second_and_never_cross_a_gap():
    angle = 2 * np.arange(400) / RATE_HZ
    circle_mm = 51 * np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])
    part = replace(first_part(), segments=[moving(circle_mm), moving(circle_mm + 100)])
    for feature, expected in ("speed_mm_per_s", 102), ("acceleration_mm_per_s2", 204):
        found = profile(part, feature, View(paper=True))
        assert found.max() == 1
        assert mode(feature, found) == pytest.approx(expected, rel=0.03)


def test_the_spectrum_is_welchs():
    signal = np.random.default_rng(0).normal(size=3000).cumsum()
    _, density = welch(signal, nperseg=256, return_onesided=False)
    assert spectrum([signal]) == pytest.approx(np.sqrt(density[1:129]))


def test_a_segment_shorter_than_the_fft_gives_the_same_peak():
    wave = np.sin(2 * np.pi * 2.5 * np.arange(2000) / RATE_HZ)
    assert spectrum([wave[:100]]).argmax() == spectrum([wave]).argmax() == 2.5 / RATE_HZ * 256 - 1


def test_bins_are_equal_over_the_training_range_and_lose_nothing_beyond_it():
    training, beyond = np.zeros((2, GRID))
    training[500:1500], beyond[[0, -1]] = 0.001, 0.5
    starts = fit_bins(training[None], 10)
    assert binned(training, starts) == pytest.approx(np.full(10, 0.1), abs=0.01)
    assert binned(beyond, starts).tolist() == [0.5, *[0] * 8, 0.5]


def test_values_that_are_all_alike_need_fewer_bins():
    alike = np.eye(GRID)[[700]]
    assert binned(alike, fit_bins(alike, 30)).tolist() == [[0, 1]]


def test_moving_the_field_generator_changes_only_the_world_frame():
    here, there = first_part(), first_part(generator_turn_deg=(120, 0, -40), nose_mm=(80, 50, -200))
    for feature in (*STROKE_FEATURES, *SIGNAL_FEATURES):
        assert profile(here, feature, View()) == pytest.approx(profile(there, feature, View()), abs=1e-6)
    world = View("world")
    assert profile(here, "spectrum_mm", world) != pytest.approx(
        profile(there, "spectrum_mm", world), rel=0.01
    )


def test_the_two_sides_read_alike_except_in_the_paper():
    path_mm = np.random.default_rng(0).normal(size=(20, 3))
    left, right = moving(path_mm), moving(path_mm * [1, 1, -1], "right")
    assert (View().tip_mm(left) == View().tip_mm(right)).all()
    assert (View(paper=True).tip_mm(right) == right.septal.tip_mm).all()
