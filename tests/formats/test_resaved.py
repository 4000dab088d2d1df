"""Halsted's own exports and pivot files, after a spreadsheet or a person has saved them again."""

import numpy as np
import pytest

from benchmarks.fuzz import samples
from halsted.errors import InputError
from halsted.formats.files import read_file
from halsted.formats.pivot import read_poses
from halsted.trial import Mark


def written(tmp_path, text):
    (path := tmp_path / "table.csv").write_text(text)
    return path


@pytest.mark.parametrize(
    "text",
    [
        "w.az (g),w.ay (g),w.ax (g),trial_time (s)\n3,2,1,5\n3,2,1,5.1\n",
        "Trial Time (s),w.AX (g),w.AY (g),w.AZ (g),comment\n5,1,2,3,fine\n5.1,1,2,3,\n",
    ],
)
def test_an_export_keeps_its_name_and_clock(text, tmp_path):
    stream = read_file(written(tmp_path, text)).streams["w"]
    assert (stream.time_s.tolist(), stream.accel_g[0].tolist()) == ([5, 5.1], [1, 2, 3])


def test_an_export_that_gained_a_sensor_says_that_it_lost_its_clock(tmp_path):
    header = "trial_time (s),w.ax (g),w.ay (g),w.az (g),v.ax (g),v.ay (g),v.az (g)"
    trial = read_file(written(tmp_path, f"{header}\n5,0,0,1,0,1,0\n5.1,0,0,1,0,1,0\n"))
    assert (list(trial.streams), "no longer as exported" in trial.notes[-1]) == (["w", "v"], True)


def test_marks_are_found_by_their_headings(tmp_path):
    text = "VALUE,who,END TRIAL_TIME (S),START TRIAL_TIME (S),KIND\nG1,me,2,1,gesture\n"
    assert read_file(written(tmp_path, text)).marks == (Mark("gesture", 1, 2, "G1"),)


def test_a_spreadsheets_error_is_not_a_comment(tmp_path):
    with pytest.raises(InputError, match="line 4: '#DIV/0!'"):
        read_file(written(tmp_path, "time_s,ax,ay,az\n0,0,0,1\n# note\n#DIV/0!,0,0,1\n0.2,0,0,1\n"))


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(" ", ";").replace(".", ","),
        lambda text: text.replace(" ", "\t").replace(".", ","),
        lambda text: text.replace("-", "\u2212"),
        lambda text: '"' + text.strip().replace(" ", '","').replace("\n", '"\n"') + '"',
    ],
)
@pytest.mark.parametrize("form", [0, 1], ids=["matrices", "rows"])
def test_pivot_poses_without_a_header(form, resave, tmp_path):
    poses = read_poses(written(tmp_path, resave(samples.pivots()[form].decode())))
    np.testing.assert_allclose(poses.position_mm, samples.POSITION_MM, atol=1e-3)


def test_a_pose_with_a_word_in_it_is_not_skipped(tmp_path):
    with pytest.raises(InputError, match="line 61: 'x' is not a number"):
        read_poses(written(tmp_path, samples.pivots()[1].decode() + "2 x 1 1 1 0 0 0\n"))
