"""A dark, covered or bumped camera is noticed, and ordinary work is not mistaken for one."""

import numpy as np
import pytest
from scipy import ndimage

from analysed import analysed
from benchmarks.footage import bench_scene, filmed, read_grey
from halsted.features.vision.faults import camera_faults
from halsted.features.vision.spec import STATS_ROW

TIMES_S = np.arange(50) / 10


@pytest.fixture(scope="module")
def scene():
    return bench_scene(TIMES_S, seed=11, hand_size=0.3)


@pytest.fixture(scope="module")
def box(real_data):
    return read_grey(real_data / "video" / "box.mp4")


def stats_of(scene):
    return analysed(filmed(scene), rate_hz=10)[1]


def test_real_video_has_no_fault_as_a_whole_or_live(box):
    stats = analysed(box)[1]
    assert camera_faults(stats) == []
    assert not any(camera_faults(stats[max(end - 90, 0) : end]) for end in range(15, len(stats), 15))


@pytest.mark.parametrize(("hands", "hand_size"), [(2, 0.35), (1, 0.55)])
def test_hands_that_fill_half_the_view_are_no_fault(hands, hand_size):
    assert camera_faults(stats_of(bench_scene(TIMES_S, seed=12, hand_size=hand_size, hands=hands))) == []


def test_changes_of_exposure_are_no_fault(scene):
    gain = np.interp(TIMES_S, [1, 1.1, 3, 4, 4.1], [1, 0.35, 0.35, 1.6, 1])
    assert camera_faults(stats_of(scene * gain[:, None, None])) == []


def test_darkness(scene):
    [fault] = camera_faults(stats_of(scene * np.where(TIMES_S > 2, 0.08, 1)[:, None, None]))
    assert "dark" in fault


@pytest.mark.parametrize("grey", [60, 300])
def test_a_cover_counts_only_if_it_stays(grey, scene):
    shaded = grey + np.linspace(-25, 25, 320)
    covered, passing = scene.copy(), scene.copy()
    covered[20:], passing[20:28] = shaded, shaded
    stats = stats_of(covered)
    [fault] = camera_faults(stats)
    assert "covered" in fault
    assert camera_faults(stats[-90:]) == [fault]
    assert camera_faults(stats[:60]) == []
    assert camera_faults(stats_of(passing)) == []


@pytest.mark.parametrize(("distance_px", "frames_taken"), [(12, 1), (25, 3), (60, 2)])
def test_a_bump_is_noticed_and_measured(distance_px, frames_taken, box):
    progress = np.clip((np.arange(40) - 20) / frames_taken, 0, 1)
    shifts = np.outer(progress, [0.6, -0.8]) * distance_px
    frames = [ndimage.shift(box[200 + t], shift, order=1, mode="mirror") for t, shift in enumerate(shifts)]
    stats = analysed(frames)[1]
    [fault] = camera_faults(stats)
    assert "bumped" in fault
    assert stats["shift_px"].max() == pytest.approx(distance_px, abs=4)


def test_a_bump_behind_moving_hands(scene):
    [fault] = camera_faults(stats_of(np.concatenate([scene[:25], np.roll(scene[25:], 15, axis=2)])))
    assert "bumped" in fault


def test_no_frames_are_no_fault():
    assert camera_faults(np.empty(0, STATS_ROW)) == []
