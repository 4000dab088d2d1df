"""Where and when `interest_points` finds points."""

import tracemalloc
from itertools import cycle, islice

import numpy as np
import pytest
from scipy import ndimage

from benchmarks.footage import bench_scene, filmed, read_grey, texture
from benchmarks.plain_harris import partnered_share, plain_points, thresholds
from halsted.errors import InputError
from halsted.features import interest_points
from halsted.features.vision import spec


@pytest.fixture(scope="module")
def box(real_data):
    return read_grey(real_data / "video" / "box.mp4")


def assert_same_points(a, b):
    assert len(a) > 100
    assert partnered_share(a, b) >= 0.9
    assert partnered_share(b, a) >= 0.9


def test_agrees_with_the_plain_detector_on_real_video(box):
    frames = box[80:150]
    assert_same_points(interest_points(frames), plain_points(frames, thresholds(frames)))


@pytest.mark.parametrize("shape", [(120, 160), (131, 101)])
def test_agrees_with_the_plain_detector_on_rendered_video(shape):
    frames = filmed(bench_scene(np.arange(63) / 20, seed=3, shape=shape, hand_size=0.3))
    assert_same_points(interest_points(frames), plain_points(frames, thresholds(frames)))


def test_finds_a_useful_number_at_every_pair_of_scales(box):
    points = interest_points(box)
    assert 5 < len(points) / len(box) < 20
    assert len(np.unique(points[["sigma2", "tau2"]])) == 12
    assert np.all(np.diff(points["t"].astype(int)) >= 0)


def test_half_the_contrast_gives_the_same_points(box):
    frames = box[100:250]
    assert_same_points(interest_points(frames), interest_points(frames // 2 + 64))


def test_a_flash_is_found_where_and_when_it_happens():
    t, y, x = np.indices((45, 90, 120))
    frames = filmed(40 + 180 * np.exp(-((t - 21) ** 2) / 4 - ((y - 37) ** 2 + (x - 71) ** 2) / 8), noise=0)
    finest = interest_points(frames)[["t", "y", "x", "sigma2"]].tolist()
    assert (21, 37, 71, 4) in finest


def test_a_corner_is_a_point_when_it_turns_back_and_not_while_it_glides():
    frames = np.full((81, 80, 160), 50, np.uint8)
    for t, frame in enumerate(frames):
        left = 70 - abs(t - 40)
        frame[25:55, left : left + 30] = 200
    points = interest_points(frames)
    assert np.all(np.abs(points["t"].astype(int) - 40) <= 3)
    for y, x in (25, 70), (25, 99), (54, 70), (54, 99):
        assert np.hypot(points["y"] - float(y), points["x"] - float(x)).min() < 5


@pytest.mark.parametrize("contrast", [0, 5, 40])
@pytest.mark.parametrize(("noise", "grain_px"), [(0, 0), (2, 0), (12, 0), (10, 1)])
def test_a_still_scene_has_next_to_no_points(contrast, noise, grain_px):
    grain = np.random.default_rng(1).normal(0, noise, (60, 120, 160))
    scene = 120 + contrast * texture((120, 160), 0) + ndimage.gaussian_filter(grain, (0, grain_px, grain_px))
    assert len(interest_points(filmed(scene, noise=0))) <= 2


def test_points_per_frame_are_capped():
    flashes = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(30, 240, 320)), (1.5, 3, 3))
    points = interest_points(filmed(128 + 50 * flashes / flashes.std()))
    assert np.bincount(points["t"]).max() == spec.MAX_POINTS_PER_FRAME


def test_any_iterable_of_any_layout_gives_the_same_points():
    frames = filmed(bench_scene(np.arange(40) / 30, shape=(90, 120)))
    points = interest_points(frames)
    assert len(points)
    assert np.array_equal(points, interest_points(np.asfortranarray(frame) for frame in frames))


def test_memory_does_not_grow_with_the_video():
    frames = filmed(np.full((5, 64, 64), 100, np.float32))
    interest_points(islice(cycle(frames), 50))
    peaks = []
    for count in 100, 1000:
        tracemalloc.start()
        interest_points(islice(cycle(frames), count))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize("count", [0, 1, 10])
def test_too_short_a_video_has_no_points(count):
    points = interest_points(filmed(np.full((count, 32, 32), 100, np.float32), noise=30))
    assert (len(points), points.dtype) == (0, spec.POINT)


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        (np.zeros((3, 48, 64, 3), np.uint8), "grey image"),
        (np.zeros((48, 64), np.uint8), "grey image"),
        (np.zeros((3, 8, 64), np.uint8), "sides of 32"),
        (np.zeros((1, 32, 9000), np.uint8), "sides of 32"),
        (np.zeros((3, 48, 64)), "must be uint8"),
        ([np.zeros((48, 64), np.uint8), np.zeros((64, 48), np.uint8)], r"of shape \(48, 64\)"),
    ],
)
def test_unusable_frames_are_refused(frames, message):
    with pytest.raises(InputError, match=message):
        interest_points(frames)
