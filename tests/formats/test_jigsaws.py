import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import halsted
from halsted.cli.batch import grouped
from halsted.trial import Mark
from halsted_lab.labels import read_labels
from numbered_video import write_video

META = "meta_file_Knot_Tying.txt"


def kinematics(rows=90):
    t = np.arange(rows)[:, None] / 30
    arms = []
    for arm in range(1, 5):
        turns = Rotation.from_rotvec(t * [0.1, 0.2, 0.1 * arm]).as_matrix().reshape(-1, 9)
        arms += [0.05 * np.sin(t * [arm, 2, 3]), turns, np.full((rows, 7), 9.0)]
    return np.hstack(arms)


@pytest.fixture
def task(tmp_path):
    """B001 is whole; C001 has no rating, video or gestures; D001 has only video; E001 has only a rating."""
    folder = tmp_path / "Knot_Tying"
    for part in ("kinematics/AllGestures", "video", "transcriptions"):
        (folder / part).mkdir(parents=True)
    for name in ("B001", "C001"):
        path = folder / f"kinematics/AllGestures/Knot_Tying_{name}.txt"
        np.savetxt(path, kinematics(), "%14.6f", newline="\r\n")
    for name, frames in {"B001_capture1": 90, "B001_capture2": 5, "D001_capture2": 30}.items():
        write_video(folder / f"video/Knot_Tying_{name}.avi", frames)
    (folder / "transcriptions/Knot_Tying_B001.txt").write_text("1 30 G12 \r\n31 75 G13 \r\n")
    (folder / "readme.txt").write_text("About this task")
    rows = ["B001\t\tN\t13\t2\t2\t2\t2\t2\t3", "D001\tE\t\t21\t1\t2\t3\t5\t5\t5", "E001\tI\t6" + "\t1" * 6]
    (folder / META).write_text("".join(f"Knot_Tying_{row}\r\n" for row in rows) + "\r\n")
    return folder


def test_a_task_becomes_recordings_and_labels(task, tmp_path, cli):
    out = tmp_path / "out"
    report = cli("import", task, "--out", out)
    assert cli("import", task, "--out", out) == report
    assert sorted(note.replace("Knot_Tying_", "") for note in report["notes"]) == [
        "C001, D001: No gestures",
        "C001: No rating",
        "C001: No video",
        "D001: No kinematics",
        "E001: Rated, but has neither kinematics nor video",
    ]
    trial = halsted.load(out / "Knot_Tying_B001")
    assert (trial.participant, trial.duration_s) == ("B", pytest.approx(3))
    assert trial.marks == (Mark("gesture", 0, 1, "G12"), Mark("gesture", 1, 2.5, "G13"))
    assert list(trial.streams) == ["master_left", "master_right", "tool_left", "tool_right", "camera"]
    assert sum(1 for _ in trial.streams["camera"].frames()) == 90
    tool, written = trial.streams["tool_left"], kinematics()[:, 38:50]
    np.testing.assert_allclose(tool.position_mm, 1000 * written[:, :3], atol=1e-3)
    matrices = Rotation.from_quat(np.roll(tool.quaternion, -1, axis=1)).as_matrix()
    np.testing.assert_allclose(matrices.reshape(-1, 9), written[:, 3:], atol=1e-5)
    labels = read_labels(out / "labels.csv", ["level", "grs", "TM"])
    assert [(label.participant, *label.values.values()) for label in labels] == [
        ("B", "novice", "13", "2"),
        ("C", None, None, None),
        ("D", "expert", "21", "3"),
    ]


def test_one_kinematics_file_is_a_trial(task, cli):
    path = task / "kinematics/AllGestures/Knot_Tying_B001.txt"
    assert cli("inspect", path)["streams"]["tool_right"]["samples"] == 90
    assert cli("features", path)["features"]["tool_left.path_mm"] > 100
    assert cli("score", path)["participant"] == "B"


def test_damage_costs_only_what_is_damaged(task, tmp_path, cli):
    (task / "video/Knot_Tying_B001_capture1.avi").write_bytes(b"")
    (task / "transcriptions/Knot_Tying_B001.txt").write_text("30 1 G1\n")
    path = task / "kinematics/AllGestures/Knot_Tying_C001.txt"
    path.write_text("1 2 3\n" + path.read_text())
    report = cli("import", task, "--out", tmp_path / "out", status=1)
    assert "C001.txt, line 1: only 3 of 76" in report["problems"][0]
    trial = halsted.load(tmp_path / "out" / "Knot_Tying_B001")
    assert len(trial.streams) == 4
    assert [note.partition(":")[0] for note in trial.notes] == ["Left out the video", "Left out the gestures"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("C001\tN\t13\t2\t2\t2\t2\t2", "line 5: 6 cells"),
        ("C001\tX\t12\t2\t2\t2\t2\t2\t2", "not N, I or E"),
        ("C001\tN\t17\t7\t2\t2\t2\t2\t2", "'7' is not a whole number from 1 to 5"),
        ("B001\tN\t12\t2\t2\t2\t2\t2\t2", "rated twice"),
    ],
)
def test_bad_ratings_are_refused(task, tmp_path, cli, row, message):
    with (task / META).open("a") as file:
        file.write(f"Knot_Tying_{row}")
    assert message in cli("import", task, "--out", tmp_path / "out", status=1)


def test_labels_are_not_overwritten_nor_tasks_mixed(task, tmp_path, cli):
    (tmp_path / "labels.csv").write_text("mine")
    assert "exists already" in cli("import", task, "--out", tmp_path, status=1)
    assert (tmp_path / "labels.csv").read_text() == "mine"
    assert "each task's folder" in cli("import", tmp_path, "--out", tmp_path / "out", status=1)


def test_repeated_notes_are_grouped():
    notes = [f"t{i}: {text}" for i in range(140) for text in ("Took 'ax' to be in g", f"Left out {i} rows")]
    assert grouped([*notes, "a: Lost 1", "b: Lost 2"]) == [
        "t0, t1, t2 and 137 more: Took 'ax' to be in g",
        "t0, and 139 more with other figures: Left out 0 rows",
        "a: Lost 1",
        "b: Lost 2",
    ]


def test_what_is_imported_can_be_evaluated(tmp_path, cli):
    """Six simulated surgeons, whose tremor falls with their level. Nobody's final product is above 3."""
    (folder := tmp_path / "Knot_Tying/kinematics/AllGestures").mkdir(parents=True)
    random, rows = np.random.default_rng(0), []
    for number, surgeon in enumerate("BCDEFG"):
        level = number % 3
        for attempt in (1, 2):
            values = kinematics(150)
            values.reshape(-1, 4, 19)[:, :, :3] += random.normal(0, 0.004 / 3**level, (150, 4, 3))
            np.savetxt(folder / f"Knot_Tying_{surgeon}00{attempt}.txt", values, "%14.6f")
            scores = [1 + level + attempt] * 5 + [1 + level]
            cells = [f"Knot_Tying_{surgeon}00{attempt}", "NIE"[level], sum(scores), *scores]
            rows.append("\t".join(map(str, cells)))
    (tmp_path / "Knot_Tying" / META).write_text("\r\n".join(rows))
    labels = cli("import", tmp_path / "Knot_Tying", "--out", out := tmp_path / "out")["labels"]
    level, grs, product = (
        cli("evaluate", out, "--labels", labels, "--target", target) for target in ("level", "grs", "FP")
    )
    assert (level["classes"], level["accuracy"] > 0.8) == (["novice", "intermediate", "expert"], True)
    assert grs["spearman"] > 0.5
    assert product["classes"] == ["beginner", "intermediate"]
