import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from halsted.features.septoplasty import NoCalibration, NoRegistration, register
from halsted.features.septoplasty.rigid import Pose, as_matrices, from_matrix
from halsted.trial import PoseStream

PATIENT = Rotation.from_rotvec([1.0, -2.0, 0.5])
NOSE_MM = np.array([30.0, 10.0, -280.0])
TIPS = {"1": np.array([90.0, 20.0, 0.0])}  # into the face, and a little towards the brow


def outline(laps=1.0, length_mm=54, width_mm=34, depth_mm=0):
    angle = np.linspace(0.7, 0.7 + 2 * np.pi * laps, 200)
    return (
        np.column_stack([depth_mm * np.cos(2 * angle), length_mm * np.cos(angle), width_mm * np.sin(angle)])
        / 2
    )


def registered(path_mm, tips=TIPS):
    cottle = PoseStream(
        time_s=np.arange(len(path_mm)) / 40,
        rate_hz=40,
        position_mm=NOSE_MM + PATIENT.apply(path_mm - TIPS["1"]),
        quaternion=np.tile(np.roll(PATIENT.as_quat(), 1), (len(path_mm), 1)),
    )
    return register(cottle, None, tips, 0, np.inf)


def with_pauses_and_approach(path_mm):
    far_mm = [-120, 40, 60]
    ways = np.linspace(far_mm, path_mm[0], 40), np.linspace(path_mm[-1], far_mm, 40)
    paused_mm = np.repeat(path_mm, np.where(np.arange(len(path_mm)) == 80, 300, 1), axis=0)
    return np.vstack([ways[0], paused_mm, ways[1]])


@pytest.mark.parametrize(
    "path_mm",
    [
        outline(),
        outline(-1),
        outline(0.95),
        outline(1.4),
        outline(2.2),
        with_pauses_and_approach(outline(1.1)),
    ],
)
def test_the_frame_has_the_outlines_axes(path_mm):
    frame = registered(path_mm).in_world
    error = PATIENT.inv() * Rotation.from_matrix(as_matrices(frame.quaternion))
    assert np.degrees(error.magnitude()) < 0.6
    assert frame.position_mm == pytest.approx(NOSE_MM, abs=0.3)


@pytest.mark.parametrize(
    ("path_mm", "words"),
    [
        (outline(0.6), "all the way round"),
        (outline(0), "all the way round"),
        (outline(width_mm=2), "no single open loop"),
        (outline(width_mm=52), "too round"),
        (outline(length_mm=200, width_mm=120), "mm long"),
        (outline(length_mm=60, width_mm=40, depth_mm=27), "flat"),
        (outline() * np.nan, "not tracked"),
        (np.where(np.arange(200)[:, None] // 70 == 1, np.nan, outline()), "kept losing"),
        (np.tile(outline(), (20, 1)), "longer than 60 s"),
    ],
)
def test_a_poor_circle_is_refused_with_the_reason(path_mm, words):
    with pytest.raises(NoRegistration, match=words):
        registered(path_mm)


def test_a_circle_needs_a_tip():
    with pytest.raises(NoCalibration):
        registered(outline(), {})


def test_rigid_motions_agree_with_scipy():
    rng = np.random.default_rng(0)
    a, b = (Rotation.from_quat(np.vstack([np.eye(4), rng.normal(size=(16, 4))])) for _ in range(2))
    a_mm, b_mm, point_mm = rng.normal(size=(3, 20, 3))
    first, second = (
        Pose(mm, np.array([from_matrix(m) for m in r.as_matrix()])) for mm, r in ((a_mm, a), (b_mm, b))
    )
    expected_mm = a.inv().apply(b.apply(point_mm) + b_mm - a_mm)
    assert (first.inverse() @ second).place(point_mm) == pytest.approx(expected_mm)
