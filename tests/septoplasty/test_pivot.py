import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from halsted.errors import InputError
from halsted.features.septoplasty import NoCalibration, pivot, pivot_progress
from halsted.formats.pivot import read_poses

TIP_MM = np.array([6.0, -4.0, 120.0])
DIMPLE_MM = np.array([40.0, -80.0, -250.0])
KNOWN = {"sksurgery": [-14.473, 394.634, -7.407], "igstk/PivotCalibration.txt": [-0.068, 1.473, -9.089]}


def pivoting(swing_deg=(20, 20, 10), count=200, tip_mm=TIP_MM, noise_mm=0.3):
    rng = np.random.default_rng(1)
    turns = Rotation.from_rotvec([0.4, 0.9, -0.3]) * Rotation.from_rotvec(
        rng.normal(size=(count, 3)) * swing_deg, degrees=True
    )
    position_mm = DIMPLE_MM - turns.apply(tip_mm) + rng.normal(0, noise_mm, (count, 3))
    return position_mm, np.roll(turns.as_quat(), 1, axis=1)


def turns_of(quaternion):
    return Rotation.from_quat(np.roll(quaternion, -1, axis=1))


def without_roll(quaternion):
    """What a 5-DOF sensor reports: the shortest turn that gives its axis."""
    x, y, z = turns_of(quaternion).apply([0, 0, 1]).T
    return np.column_stack([1 + z, -y, x, 0 * z]) / np.sqrt(2 + 2 * z)[:, None]


@pytest.mark.parametrize("name", KNOWN)
def test_real_pivots_give_the_published_tips(real_data, name):
    poses = read_poses(real_data / "pivot" / name)
    plain = pivot(poses.position_mm, poses.quaternion, robust=False)
    assert np.linalg.norm(plain.tip_mm - KNOWN[name]) < 0.01
    assert np.linalg.norm(pivot(poses.position_mm, poses.quaternion).tip_mm - KNOWN[name]) < 2.5
    if name == "sksurgery":
        assert plain.rms_mm / np.sqrt(3) == pytest.approx(1.761, abs=0.001)


@pytest.mark.parametrize("name", KNOWN)
@pytest.mark.parametrize("size_mm", [20, 200])
def test_real_pivots_survive_gross_outliers(real_data, name, size_mm):
    poses = read_poses(real_data / "pivot" / name)
    for seed in range(10):
        rng = np.random.default_rng(seed)
        rows = rng.choice(len(poses), round(len(poses) * 3 / 7))
        position_mm = np.vstack(
            [poses.position_mm, poses.position_mm[rows] + rng.normal(0, size_mm, (len(rows), 3))]
        )
        fit = pivot(position_mm, np.vstack([poses.quaternion, poses.quaternion[rows]]))
        assert np.linalg.norm(fit.tip_mm - KNOWN[name]) < 2.5


def test_missing_and_wild_poses_are_no_inliers():
    position_mm, quaternion = pivoting()
    position_mm[:5] = np.nan
    position_mm[5:40] += 30
    fit = pivot(position_mm, quaternion)
    assert fit.inliers.tolist() == [False] * 40 + [True] * 160
    assert fit.tip_mm == pytest.approx(TIP_MM, abs=0.3)
    assert fit.pivot_mm == pytest.approx(DIMPLE_MM, abs=0.3)
    assert fit.rms_mm == pytest.approx(0.3 * np.sqrt(3), rel=0.1)


@pytest.mark.parametrize(
    ("poses", "cue", "words"),
    [
        (pivoting(count=5), "waiting", "Only 5 poses"),
        (pivoting((0, 0, 0)), "wider", "Too little rotation"),
        (pivoting((2, 2, 2)), "wider", "Too little rotation"),
        (pivoting((25, 0, 0)), "across", "one axis only"),
        (pivoting(noise_mm=4), "slipping", "slipping"),
    ],
)
def test_a_poor_pivot_is_refused_and_guided(poses, cue, words):
    with pytest.raises(NoCalibration, match=words):
        pivot(*poses)
    progress = pivot_progress(*poses)
    assert (progress.cue, progress.done) == (cue, False)


def test_guidance_ends_when_there_are_poses_enough():
    position_mm, quaternion = pivoting()
    steps = [pivot_progress(position_mm[:count], quaternion[:count]) for count in (0, 50, 120)]
    assert [(step.cue, step.share) for step in steps] == [("waiting", 0), ("more", 0.5), ("done", 1)]


def test_a_five_dof_sensor_serves_only_a_tip_on_its_axis():
    position_mm, quaternion = pivoting(tip_mm=[0, 0, 120])
    assert pivot(position_mm, without_roll(quaternion)).tip_mm == pytest.approx([0, 0, 120], abs=0.3)
    for roll_deg in (0, 90):
        position_mm, quaternion = pivoting((20, 20, roll_deg))
        with pytest.raises(NoCalibration, match="needs a 6-DOF"):
            pivot(position_mm, without_roll(quaternion))


def test_nothing_heavy_is_imported():
    check = "import sys, halsted.features.septoplasty; sys.exit(bool({'numba', 'scipy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def matrices(position_mm, quaternion):
    whole = np.tile(np.eye(4), (len(position_mm), 1, 1))
    whole[:, :3, :3], whole[:, :3, 3] = turns_of(quaternion).as_matrix(), position_mm
    return whole


LAYOUTS = {
    "stacked matrices": ("", lambda p, q: matrices(p, q).reshape(-1, 4)),
    "a matrix a line": ("", lambda p, q: matrices(p, q).reshape(-1, 16)),
    "by columns": ("", lambda p, q: matrices(p, q).transpose(0, 2, 1).reshape(-1, 16)),
    "scalar first": ("", lambda p, q: np.hstack([p, q])),
    "scalar last": ("", lambda p, q: np.hstack([p, np.roll(q, -1, axis=1)])),
    "quaternion first": ("", lambda p, q: np.hstack([q, p])),
    "with a time": ("", lambda p, q: np.column_stack([np.arange(len(p)), np.roll(q, -1, axis=1), p])),
    "named": ("qx,qy,qz,qw,x,y,z", lambda p, q: np.hstack([np.roll(q, -1, axis=1), p])),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_tip(tmp_path, layout):
    header, arrange = LAYOUTS[layout]
    position_mm, quaternion = pivoting()
    position_mm[::4] += np.random.default_rng(0).normal(0, 40, (50, 3))
    np.savetxt(tmp_path / "p.csv", arrange(position_mm, quaternion), "%.6f", ",", header=header, comments="")
    poses = read_poses(tmp_path / "p.csv")
    assert pivot(poses.position_mm, poses.quaternion).tip_mm == pytest.approx(TIP_MM, abs=0.3)


def test_an_unclear_order_or_unit_is_asked_for(tmp_path):
    position_mm, quaternion = pivoting(noise_mm=60)
    np.savetxt(path := tmp_path / "p.txt", np.hstack([position_mm / 1000, quaternion]))
    with pytest.raises(InputError, match="--order wxyz"):
        read_poses(path)
    with pytest.raises(InputError, match="--unit m"):
        read_poses(path, "wxyz")
    assert read_poses(path, "wxyz", ["m"]).position_mm == pytest.approx(position_mm)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "Cannot read"),
        ("", "no poses"),
        ("1 2 3\n4 5 6\n", "no changing position"),
        ("1 0 0 50\n0 1 0\n", "line 2"),
        ("1 0 0 50\n" * 5, "no whole number"),
        ("1 2 3 50\n" * 8, "matrix 1 is not"),
        ("nan nan nan nan\n" * 8, "no tracked poses"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, words):
    if text is not None:
        (tmp_path / "p.txt").write_text(text)
    with pytest.raises(InputError, match=words):
        read_poses(tmp_path / "p.txt")
