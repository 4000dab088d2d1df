import subprocess
import sys

import numpy as np
import pympi
import pytest

import halsted
from commands import HALSTED, halsted_json, refusal
from halsted.cli.main import main
from halsted.recording.save import save
from halsted.trial import Trial
from halsted_sim.mp4 import write_mp4
from halsted_sim.shake import Shake
from halsted_sim.trainee import Performance


def write_csv(path, stream, offset_s=0.0):
    columns = np.column_stack([stream.time_s + offset_s, stream.accel_g, stream.gyro_dps])
    np.savetxt(path, columns, "%.6f", ",", header="time_s,ax_g,ay_g,az_g,gx_dps,gy_dps,gz_dps", comments="")
    return path


@pytest.fixture
def table(tmp_path):
    (tmp_path / "in").mkdir()
    return write_csv(tmp_path / "in" / "one.csv", Performance("suturing", 0.5, 10).accel()["dominant_wrist"])


def test_a_file_and_its_recording_have_the_same_features(table, tmp_path):
    halsted_json("import", table, "--out", tmp_path / "out")
    features = halsted_json("features", table)["features"]
    assert features == pytest.approx(halsted_json("features", tmp_path / "out" / "one")["features"])
    samples = np.loadtxt(table, delimiter=",", skiprows=1)[:, 1:]
    entropy = [value for name, value in features.items() if "apen." in name]
    np.testing.assert_allclose(entropy, halsted.features.entropy_features(samples), atol=1e-12)
    assert {"dct", "dft", "smt", "accel"} < {name.partition(".")[0] for name in features}


def test_inspect_and_score_take_a_file_and_write_nothing(table):
    assert halsted_json("inspect", table)["streams"]["accel"]["samples"] == 500
    result = halsted_json("score", table)
    assert (result["measurements"]["time_s"]["value"], result["withheld"][0]["code"]) == (
        pytest.approx(10),
        "no_model",
    )
    assert list(table.parent.iterdir()) == [table]


@pytest.mark.parametrize("command", ["inspect", "features", "score"])
def test_plain_output_is_readable(table, command):
    text = subprocess.run([HALSTED, command, table], capture_output=True, text=True, check=True).stdout
    assert "accel" in text
    assert "{" not in text


def test_one_bad_file_does_not_stop_the_rest_and_a_rerun_changes_nothing(table, tmp_path):
    (table.parent / "bad.csv").write_text("a,b\n1,2\n")
    for _ in range(2):
        report = halsted_json("import", table.parent, "--out", tmp_path / "out", status=1)
        assert report["recordings"] == [str(tmp_path / "out" / "one")]
        assert "bad.csv" in report["problems"][0]
    write_csv(table, Performance("suturing", 0.1, 10).accel()["dominant_wrist"])
    assert "exists already" in refusal("import", table, "--out", tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["one"]


def test_which_hand_is_which_is_never_guessed(table, tmp_path):
    arguments = "import", table, "--out", tmp_path / "out", "--task", "knot-tying"
    assert "--role accel=ROLE" in refusal(*arguments)
    halsted_json(*arguments, "--role", "accel=other_wrist", "--hand", "left")
    trial = halsted.load(tmp_path / "out" / "one")
    assert (list(trial.streams), trial.task, trial.hand) == (["other_wrist"], "knot-tying", "left")


def test_separate_files_are_aligned_by_their_shake(tmp_path):
    shake = Shake(3, seconds=14, start_s=3, end_s=8)
    write_mp4(shake.video(), tmp_path / "film.mp4")
    write_csv(tmp_path / "wrist.csv", shake.accel().since(1.5), offset_s=1000)
    eaf = pympi.Eaf()
    eaf.add_linked_file("file:///film.mp4", mimetype="video/mp4", time_origin=1000)
    eaf.add_annotation("default", 8000, 9000)
    eaf.to_file(str(tmp_path / "marks.eaf"))
    halsted_json("import", tmp_path, "--together", "t", "--out", tmp_path)
    trial = halsted.load(tmp_path / "t")
    assert trial.marks[-1].start_s - trial.streams["camera"].time_s[0] == pytest.approx(9)
    assert trial.streams["accel"].time_s[0] - trial.streams["camera"].time_s[0] == pytest.approx(
        1.5, abs=0.005
    )
    assert halsted_json("score", trial.path)["measurements"]["time_s"]["value"] == pytest.approx(5.5, abs=0.7)


def test_bad_input_gets_one_clear_line(table, tmp_path):
    assert "does not exist" in refusal("features", tmp_path / "nothing.csv")
    assert "not a recording" in refusal("inspect", tmp_path)
    assert "not a model bundle" in refusal("score", table, "--model", table)
    assert "No such file" in refusal("station", "--config", tmp_path / "station.toml")
    assert "There are: knot-tying" in refusal("import", table, "--out", tmp_path, "--task", "knots")


def test_a_mistyped_command_gets_one_line_too():
    assert refusal("station").endswith("--config. See `halsted station --help`.")
    assert "invalid choice: 'trian'" in refusal("trian")
    assert "seconds above 0" in refusal("demo", "--seconds", "ten")


def test_help_loads_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "halsted", "--help"], capture_output=True, text=True
    )
    assert all(command in done.stdout for command in ("demo", "simulate", "station", "train", "import"))
    assert not any(library in done.stderr for library in ("numpy", "pydantic"))


def test_a_files_words_cannot_steer_the_terminal(tmp_path, capsys):
    save(Trial(streams=Performance("suturing", 0.5, 2).accel(), notes=("\x1b[2Jgone",)), tmp_path / "one")
    assert main(["inspect", str(tmp_path / "one")]) == 0
    assert "?[2Jgone" in capsys.readouterr().out
