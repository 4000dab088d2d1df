import json
import os
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from mcap.reader import make_reader

import halsted
from halsted.errors import InputError
from halsted.raw import ACCEL_ROW, FRAME_ROW, POSE_ROW, Link, PoseQuality
from halsted.recording.manifest import SENSORS, Manifest, Sensor
from halsted.recording.marks import write_marks
from halsted.recording.rows import RowWriter
from halsted.recording.save import save
from halsted.trial import Mark, Trial
from halsted_sim.trainee import Performance
from waiting import wait_for

START_NS = 5_000_000_000


def wax9_link(counts_per_g=4096):
    scale = {"accel": (1 / counts_per_g,) * 3}
    return Link(source="a", kind="accel", transport="serial", rate_hz=50, scale=scale)


def wax9_rows(first, count):
    rows = np.zeros(count, ACCEL_ROW)
    number = np.arange(first, first + count)
    rows["host_ns"], rows["counter"], rows["accel"] = START_NS + number * 20_000_000, number, number[:, None]
    return rows


def write(folder, batches, seconds, **manifest):
    """Each batch becomes a chunk of its own, as a second of recording does."""
    with RowWriter(folder / SENSORS) as writer:
        for link, rows in batches:
            writer.write(link, rows)
            writer.flush()
    Manifest(start_host_ns=START_NS, stop_host_ns=START_NS + round(seconds * 1e9), **manifest).save(folder)
    return folder


@pytest.fixture
def recording(tmp_path):
    link = wax9_link()
    return write(tmp_path, [(link, wax9_rows(50 * second, 50)) for second in range(30)], 30)


def numbers_in(folder):
    stream = halsted.load(folder).streams["a"]
    numbers = np.rint(stream.accel_g[:, 0] * 4096)
    np.testing.assert_allclose(stream.time_s, numbers / 50, atol=0.002)  # never a sample at a wrong time
    return numbers


def test_a_recording_reads_back_whole(recording):
    assert numbers_in(recording).tolist() == list(range(1500))
    trial = halsted.load(str(recording))
    assert (trial.streams["a"].lost, trial.notes) == (0, ())


def test_the_stock_mcap_reader_opens_it(recording):
    with (recording / SENSORS).open("rb") as file:
        messages = [message.data for _, _, message in make_reader(file, validate_crcs=True).iter_messages()]
    header, _, body = messages[3].partition(b"\n")
    assert np.frombuffer(body, [tuple(field) for field in json.loads(header)["fields"]])["counter"][0] == 150


@pytest.mark.parametrize("damage", ["cut", "zero tail", "hole", "flipped bit"])
@pytest.mark.parametrize("share", [0.11, 0.5, 0.83])
def test_damage_costs_only_the_damaged_seconds(recording, damage, share):
    content = bytearray((recording / SENSORS).read_bytes())
    at = int(len(content) * share)
    if damage == "flipped bit":
        content[at] ^= 1
    else:
        end = at + 4096 if damage == "hole" else len(content)
        content[at:end] = b"" if damage == "cut" else bytes(end - at)
    (recording / SENSORS).write_bytes(content)

    kept = len(numbers_in(recording))
    assert kept >= {"hole": 1300, "flipped bit": 1450}.get(damage, 1500 * share - 50)
    trial = halsted.load(recording)
    assert trial.streams["a"].lost == pytest.approx(1500 - kept, abs=1)
    assert kept == 1500 or "damaged" in trial.notes[0]
    assert (recording / SENSORS).read_bytes() == content


def test_a_killed_writer_leaves_what_it_had_flushed(tmp_path):
    program = """
import sys, time, numpy as np, pathlib
from halsted.raw import ACCEL_ROW, Link
from halsted.recording.marks import write_marks
from halsted.recording.rows import RowWriter
rows = np.zeros(50, ACCEL_ROW)
rows["counter"], rows["host_ns"] = np.arange(50), np.arange(50) * 20_000_000
link = Link(source="a", kind="accel", transport="serial", rate_hz=50)
RowWriter(pathlib.Path(sys.argv[1])).write(link, rows)
time.sleep(60)
"""
    Manifest(start_host_ns=0).save(tmp_path)
    with subprocess.Popen([sys.executable, "-c", program, tmp_path / SENSORS]) as writer:
        wait_for(lambda: halsted.load(tmp_path).streams)
        writer.send_signal(signal.SIGKILL)
    trial = halsted.load(tmp_path)
    assert len(trial.streams["a"]) == 50
    assert "not stopped" in trial.notes[0]


def test_a_write_that_fails_is_tried_again(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    link = wax9_link()
    with RowWriter(tmp_path / SENSORS) as writer:
        with monkeypatch.context() as disk:
            disk.setattr(os, "pwrite", full)
            writer.write(link, wax9_rows(0, 50))
            writer.flush()
            assert "No space left" in writer.problem
        writer.write(link, wax9_rows(50, 50))
    Manifest(start_host_ns=START_NS, stop_host_ns=START_NS + 2 * 10**9).save(tmp_path)
    assert (writer.problem, len(numbers_in(tmp_path))) == (None, 100)


def test_gaps_between_links_and_at_both_ends_are_counted(tmp_path):
    late, spare = wax9_rows(100, 100), wax9_rows(300, 100)
    spare["counter"] -= 299
    spare["accel"] *= 2
    stream = halsted.load(write(tmp_path, [(wax9_link(), late), (wax9_link(8192), spare)], 10)).streams["a"]
    assert len(numbers_in(tmp_path)) == 200
    assert stream.lost == pytest.approx(300, abs=2)
    np.testing.assert_allclose(stream.gaps_s(), [[3.98, 6]], atol=0.002)


def test_a_spares_backlog_does_not_shift_its_later_samples(tmp_path):
    backlog = wax9_rows(80, 420)
    backlog["host_ns"][:20] = backlog["host_ns"][20]
    write(tmp_path, [(wax9_link(), wax9_rows(0, 100)), (wax9_link(), backlog)], 10)
    stream = halsted.load(tmp_path).streams["a"]
    np.testing.assert_allclose(stream.time_s[120:], np.arange(100, 500) / 50, atol=0.002)
    assert (np.diff(stream.time_s) > 0).all()


def frames(first, count):
    rows = np.zeros(count, FRAME_ROW)
    rows["host_ns"] = START_NS + np.arange(first, first + count) * 40_000_000
    return rows


def filmed(folder, *runs, rate_hz=25):
    """Beside an accelerometer, which must be whole whatever the camera did."""
    links = [(Link(source="c", kind="video", transport="camera", rate_hz=rate_hz), rows) for rows in runs]
    sensors = {"c": Sensor(stream="c", kind="video", rate_hz=25)}
    write(folder, [(wax9_link(), wax9_rows(0, 400)), *links], 8, sensors=sensors)
    assert len(numbers_in(folder)) == 400
    return halsted.load(folder)


@pytest.mark.parametrize("frame", [50, 99, 100], ids=["within a link", "last", "first"])
@pytest.mark.parametrize("wrong_s", [-1.5, 1000, 10**6])
def test_a_frame_with_a_wrong_time_costs_only_itself(tmp_path, frame, wrong_s):
    rows = frames(0, 200)
    rows["host_ns"][frame] += round(1e9 * wrong_s)
    video = filmed(tmp_path, rows[:100], rows[100:]).streams["c"]
    np.testing.assert_allclose(video.time_s, np.delete(np.arange(200), frame) / 25, atol=1e-6)
    assert video.lost == 1


def test_a_repeated_time_with_a_longer_exposure_costs_one_frame(tmp_path):
    rows = frames(0, 200)
    rows[50] = rows["host_ns"][49], 10_000
    assert len(filmed(tmp_path, rows).streams["c"]) == 199


@pytest.mark.parametrize(
    ("stuck", "rate_hz", "cause"),
    [(True, 25, "far more than"), (False, 4, "far more"), (False, 0.5, "outside")],
)
def test_a_camera_whose_times_make_no_sense_is_left_out(tmp_path, stuck, rate_hz, cause):
    trial = filmed(tmp_path, frames(0, 1).repeat(200) if stuck else frames(0, 200), rate_hz=rate_hz)
    assert (len(trial.streams["c"]), trial.streams["c"].lost) == (0, 200)
    assert cause in trial.notes[0]


@pytest.mark.parametrize("transport", ["serial", "ble"])
def test_a_few_garbled_rows_in_bursts_never_cost_another_sensor(tmp_path, transport):
    random = np.random.default_rng(0)
    batches = [(wax9_link(), wax9_rows(0, 400))]
    for number in range(120):
        rows = wax9_rows(3 * number, random.integers(1, 16))
        rows["host_ns"] = np.sort(random.choice(random.choice(rows["host_ns"], 2), len(rows)))
        rows["counter"][random.random(len(rows)) < 0.2] = random.integers(2**16)
        batches.append((replace(wax9_link(), source=f"odd{number % 30}", transport=transport), rows))
    assert len(numbers_in(write(tmp_path, batches, 8))) == 400


def test_an_open_mark_covers_the_last_samples_period(tmp_path):
    """Or that instant would be the first surgeon's, and give them a result."""
    write(tmp_path, [(wax9_link(), wax9_rows(0, 100))], 1.985)
    write_marks(tmp_path, [Mark("surgeon", 0, np.inf, "second")])
    assert halsted.load(tmp_path).marks[0].end_s == pytest.approx(2, abs=0.002)


def test_a_sensor_that_never_delivered_is_listed_as_all_lost(tmp_path):
    sensors = {
        kind: Sensor(stream=f"my_{kind}", kind=kind, rate_hz=10) for kind in ("accel", "pose", "video")
    }
    streams = halsted.load(write(tmp_path, [], 3, sensors=sensors)).streams
    assert {name: (len(s), s.lost) for name, s in streams.items()} == dict.fromkeys(streams, (0, 30))
    assert list(streams) == ["my_accel", "my_pose", "my_video"]


def test_bad_and_distorted_poses_are_never_good_and_lag_is_taken_out(tmp_path):
    rows = np.zeros(200, POSE_ROW)
    rows["counter"], rows["host_ns"] = 8 * np.arange(200), START_NS + np.arange(200) * 25_000_000
    rows["position"], rows["quaternion"] = 1, 0.5
    rows["quality"][[3, 4, 5]] = PoseQuality.MISSING, PoseQuality.OUT_OF_VOLUME, PoseQuality.FAULTY
    rows["indicator"][100:110] = 2
    details = {"max_indicator": 1.0}
    link = Link(
        source="aurora-1", kind="pose", transport="serial", rate_hz=40, counter_step=8, details=details
    )
    stream = halsted.load(write(tmp_path, [(link, rows)], 5, lag_ms={"aurora": 30})).streams["aurora-1"]
    bad = set(np.flatnonzero(~stream.good))
    assert {3, 4, 5, *range(92, 118)} <= bad <= {3, 4, 5, *range(89, 121)}
    assert np.isnan(stream.quaternion[4]).all()
    assert (stream.lag_ms, stream.time_s[0]) == (30, pytest.approx(-0.03, abs=0.002))


def test_an_imported_trial_keeps_every_value(tmp_path):
    performance = Performance("suturing", 0.5, 100)
    wrist = performance.accel()["dominant_wrist"]
    streams = {"wrist": replace(wrist, time_s=wrist.time_s - 2, lost=7), "tool": performance.pose()}
    trial = Trial(streams=streams, participant="Zoë", hand="left", marks=(Mark("shake", 0, 2),))
    save(trial, tmp_path / "new" / "one")

    back = halsted.load(tmp_path / "new" / "one")
    assert (back.name, back.participant, back.hand, back.marks) == ("one", "Zoë", "left", trial.marks)
    assert back.streams["wrist"].lost == 7
    for name, stream in streams.items():
        for field, value in vars(stream).items():
            if isinstance(value, np.ndarray):
                np.testing.assert_allclose(getattr(back.streams[name], field), value, rtol=0, atol=1e-9)
    with pytest.raises(InputError, match="exists already"):
        save(trial, tmp_path / "new" / "one")


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (None, "not a recording"),
        (b"\0" * 300, "damaged"),
        (b'{"format": 2}', "Upgrade"),
        (b'{"format": 1}', "damaged"),
    ],
)
def test_an_unreadable_manifest_names_the_cause(tmp_path, manifest, message):
    if manifest:
        (tmp_path / "manifest.json").write_bytes(manifest)
    with pytest.raises(InputError, match=message):
        halsted.load(tmp_path)
