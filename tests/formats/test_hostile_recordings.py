"""Recordings that are built to do harm, with every CRC right."""

import json
import os
import struct
from dataclasses import replace

import numpy as np
import pytest

import halsted
from benchmarks.fuzz.recordings import originals, rewrite
from halsted.errors import InputError
from halsted.recording.log_reader import LogReader
from halsted.recording.save import save
from halsted.trial import Trial
from halsted_sim.trainee import Performance


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "rec").mkdir()
    for name, content in originals("bench").items():
        (folder / name).write_bytes(content)
    return folder


def edit(path, old, new):
    messages = [("topic", host_ns, data) for host_ns, data in LogReader(path)]
    assert any(old in data for *_, data in messages)
    rewrite(path, [(topic, host_ns, data.replace(old, new)) for topic, host_ns, data in messages])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"source":"wrist"', b'"source":"../../wrist"', "cannot be a name"),
        (b'"rate_hz":50', b'"rate_hz":1e9', "outside 1 to 10000"),
        (b'"rate_hz":50', b'"rate_hz":' + b"[" * 50_000, "recursion"),
        (b'"accel","<i2",[3]', b'"accel","<i2",[1000000000]', "not written by Halsted"),
        (b'"counter","<u2"', b'"counter","O"', "not a time followed by numbers"),
        (b'"counter","<u2"', b'"other","<u2"', "rows that no accel sensor gives"),
        (b'"width":64', b'"width":1000000', "settings that no sensor has"),
        (b'"gyro":[0.07,', b'"gyro":[1e300,', "past the limit of .* deg/s"),
    ],
    ids=range(8),
)
def test_samples_that_halsted_cannot_have_written_are_refused(old, new, cause, folder):
    edit(folder / "sensors.mcap", old, new)
    with pytest.raises(InputError, match=cause):
        halsted.load(folder)


def test_scoring_does_not_write_through_a_link(folder, tmp_path, cli):
    (other := tmp_path / "other").write_text("mine")
    (folder / ".result-1.json.tmp").symlink_to(other)
    assert "is a link" in cli("score", folder, status=1)
    assert other.read_text() == "mine"


def test_a_pipe_or_a_huge_file_is_not_read(folder):
    os.truncate(folder / "marks.json", 10**9)
    with pytest.raises(InputError, match="limit of 50 MB"):
        halsted.load(folder)
    (folder / "marks.json").unlink()
    os.mkfifo(folder / "marks.json")
    with pytest.raises(InputError, match="pipe"):
        halsted.load(folder)


def test_chunks_that_overlap_are_not_each_checked(folder):
    size = 2_000_000
    header = struct.pack("<BQ16xQI4xQ", 6, size + 40, size, 1, size)
    (folder / "sensors.mcap").write_bytes(bytes(8) + header * 100_000)
    with pytest.raises(InputError, match="chunks overlap"):
        halsted.load(folder)


def test_a_manifest_cannot_name_a_file_outside(folder):
    manifest = json.loads((folder / "manifest.json").read_bytes())
    manifest["sensors"]["../other/camera"] = manifest["sensors"].pop("camera") | {"stream": "../../out"}
    for path in folder.glob("*manifest.json*"):
        path.write_text(json.dumps(manifest))
    trial = halsted.load(folder)
    assert (sorted(trial.streams), "destroyed" in trial.notes[0]) == (["aurora-1", "camera", "wrist"], True)


def test_a_few_poses_over_days_are_refused(tmp_path):
    pose = Performance("knot-tying", 0.9, 4).pose()
    save(Trial(streams={"cottle": replace(pose, time_s=np.r_[pose.time_s[:-1], 500_000])}), tmp_path / "rec")
    with pytest.raises(InputError, match="more than a day"):
        halsted.load(tmp_path / "rec")


def test_a_stream_that_is_mostly_gaps_is_kept_but_not_analysed(tmp_path, cli):
    streams = Performance("knot-tying", 0.9, 4).accel()
    wrist = streams["other_wrist"]
    streams["other_wrist"] = replace(wrist, time_s=np.r_[wrist.time_s[:-1], 500_000])
    save(Trial(streams=streams), folder := tmp_path / "rec")
    result = cli("score", folder)
    assert result["streams"]["other_wrist"]["samples"] == len(wrist)
    assert {key.partition(".")[0] for key in result["measurements"]} == {"time_s", "dominant_wrist"}
    assert "too few to analyse" in result["notes"][0]
    assert "time_s" in cli("features", folder)["features"]
