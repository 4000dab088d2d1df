"""Frame rate, exposure and dropped frames must not change what the analyser sees."""

import json
import subprocess
import sys

import numpy as np
import pytest

from analysed import analysed
from benchmarks.footage import bench_scene, filmed, texture
from benchmarks.plain_harris import partnered_share
from halsted.errors import InputError
from halsted.features import interest_points
from halsted.features.vision import spec
from halsted.features.vision.analyser import Analyser

SHAPE = (120, 160)
TIMES_S = np.arange(120) / 30
T = TIMES_S[:, None, None]
ROW_S = np.arange(SHAPE[0])[:, None] / SHAPE[0] / 30  # a rolling shutter
EXPOSURES = {
    "step up": lambda scene: scene * (1 + 0.4 * (T > 2)),
    "step down": lambda scene: scene * (1 - 0.4 * (T > 2)),
    "light switched on": lambda scene: scene * (0.25 + 0.75 * (T > 2)),
    "ramp up": lambda scene: scene * np.interp(T, [1, 3], [0.7, 1.3]),
    "step in black level": lambda scene: scene + 30 * (T > 2),
    "ramp in tone curve": lambda scene: 255 * (scene / 255) ** np.interp(T, [1, 3], [1, 0.7]),
    "50 Hz mains": lambda scene: scene * (1 + 0.15 * np.sin(2 * np.pi * 100 * T + 1)),
    "50 Hz mains in bands": lambda scene: scene * (1 + 0.1 * np.sin(2 * np.pi * 100 * (T + ROW_S))),
    "60 Hz mains in bands": lambda scene: scene * (1 + 0.1 * np.sin(2 * np.pi * 120.2 * (T + ROW_S))),
}
OVEREXPOSURES = {
    "step into": lambda scene: scene * (1 + 0.9 * (T > 2)),
    "ramp out of": lambda scene: scene * np.interp(T, [1, 2.5], [1.9, 1]),
}


def scene_at(times_s):
    return bench_scene(times_s, seed=7, shape=SHAPE, hand_size=0.25)


@pytest.fixture(scope="module")
def scene():
    return scene_at(TIMES_S)


@pytest.fixture(scope="module")
def frames(scene):
    return filmed(scene)


@pytest.fixture(scope="module")
def steady(frames):
    return analysed(frames)[0]


def assert_no_burst(points, *steady):
    """No third of a second has many more points than it has in any undisturbed video."""
    counts, *usual = (np.bincount(each["t"] // 10, minlength=12) for each in (points, *steady))
    assert np.all(counts <= 1.25 * np.max(usual, axis=0) + 6)


def test_rows_are_on_the_callers_clock(frames):
    points, stats = analysed(frames, 5000 + TIMES_S)
    assert (points.dtype, stats.dtype) == (spec.POINT_ROW, spec.STATS_ROW)
    assert np.allclose(stats["host_ns"] - 5000 * 10**9, TIMES_S * 1e9, atol=1)
    assert np.array_equal(points["host_ns"], stats["host_ns"][points["t"]])
    assert np.allclose(stats["brightness"], frames.mean(axis=(1, 2)), atol=0.01)


def test_steady_video_gives_the_detectors_points(frames, steady):
    assert len(steady) > 200
    assert np.array_equal(steady[list(spec.POINT.names)].astype(spec.POINT), interest_points(frames))


def test_the_same_frames_give_the_same_rows_from_a_reused_buffer_and_analyser(frames, steady):
    analyser, buffer = Analyser(30), np.empty(SHAPE, np.uint8)
    for video in frames[::-1], frames:
        found = []
        for time_s, frame in zip(TIMES_S, video, strict=True):
            buffer[:] = frame
            found.append(analyser.push(round(time_s * 1e9), buffer)[0])
        found.append(analyser.finish()[0])
    assert np.concatenate(found).tobytes() == steady.tobytes()


@pytest.mark.parametrize("rate_hz", [15, 25, 29.97, 60])
def test_any_rate_is_brought_to_the_analysis_rate(rate_hz, steady):
    times_s = np.arange(round(4 * rate_hz)) / rate_hz
    points, stats = analysed(filmed(scene_at(times_s)), times_s, rate_hz)
    assert 119 <= len(stats) <= 120
    assert np.allclose(np.diff(stats["host_ns"]), 1e9 / 30, atol=1)
    assert partnered_share(points, steady) > 0.75
    assert len(points) == pytest.approx(len(steady), rel=0.15)


@pytest.mark.parametrize("change", EXPOSURES | OVEREXPOSURES)
def test_a_change_of_exposure_on_a_still_scene_gives_next_to_no_points(change):
    still = np.clip(110 + 35 * texture(SHAPE, 1), 5, 250) + 0 * T
    assert len(analysed(filmed((EXPOSURES | OVEREXPOSURES)[change](still)))[0]) <= 3


@pytest.mark.parametrize("change", EXPOSURES)
def test_a_change_of_exposure_neither_adds_motion_nor_hides_it(change, scene, steady):
    points, _ = analysed(filmed(EXPOSURES[change](scene)))
    assert_no_burst(points, steady)
    assert len(points) > 0.7 * len(steady)


@pytest.mark.parametrize("change", OVEREXPOSURES)
def test_overexposure_adds_no_motion_by_coming_or_going(change, scene, steady):
    burnt_out = analysed(filmed(1.9 * scene))[0]  # a different picture, with points of its own
    assert_no_burst(analysed(filmed(OVEREXPOSURES[change](scene)))[0], steady, burnt_out)


@pytest.mark.parametrize("dropped", [1, 2])
def test_a_short_drop_is_filled_in(dropped, frames, steady):
    kept = (np.arange(120) + 10) % 25 >= dropped
    points, stats = analysed(frames[kept], TIMES_S[kept])
    assert len(stats) == 120
    assert_no_burst(points, steady)
    assert partnered_share(steady, points) > 0.85


@pytest.mark.parametrize("dropped", [3, 45])
def test_a_gap_is_left_empty(dropped, frames, steady):
    kept = np.r_[:40, 40 + dropped : 120]
    points, stats = analysed(frames[kept], TIMES_S[kept])
    assert np.array_equal(np.rint(stats["host_ns"] * 30e-9), kept)
    assert np.isin(points["t"], kept).all()
    assert_no_burst(points, steady)
    assert partnered_share(points, steady) > 0.85


def test_things_moved_during_an_hours_gap_are_not_motion(scene):
    points, stats = analysed(filmed(scene[[0] * 30 + [20] * 30]), np.r_[:30, 108_000:108_030] / 30)
    assert (len(points), len(stats)) == (0, 60)


def test_a_frame_out_of_order_is_ignored(frames, steady):
    order = np.r_[:50, 49, 20, 50:120]
    assert np.array_equal(analysed(frames[order], TIMES_S[order])[0], steady)


def test_finishing_without_frames_gives_no_rows():
    assert [len(rows) for rows in Analyser(30).finish()] == [0, 0]


@pytest.mark.parametrize("rate_hz", [0, -30, float("nan"), 90_000])
def test_an_impossible_rate_is_refused(rate_hz):
    with pytest.raises(InputError, match="frames a second"):
        Analyser(rate_hz)


@pytest.mark.parametrize(
    ("size", "expected"), [((640, 480), (320, 240)), ((160, 120), (320, 240)), ((1080, 1920), (208, 370))]
)
def test_analysis_size_keeps_shape_and_area(size, expected):
    assert spec.analysis_size(*size) == expected


@pytest.mark.parametrize("size", [(0, 0), (4000, 2)])
def test_an_impossible_size_is_refused(size):
    with pytest.raises(InputError, match="cannot be analysed"):
        spec.analysis_size(*size)


def test_settings_survive_json():
    assert json.loads(json.dumps(spec.SETTINGS)) == spec.SETTINGS


def test_only_the_analyser_needs_numba_and_warm_up_loads_every_kernel():
    script = """
import sys
import halsted.features.vision.faults, halsted.features.vision.spec
assert "numba" not in sys.modules
from halsted.features.vision.analyser import warm_up
warm_up()
modules = [module for name, module in sys.modules.items() if name.startswith("halsted.")]
kernels = [each for module in modules for each in vars(module).values() if hasattr(each, "signatures")]
assert kernels and all(each.signatures for each in kernels)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
