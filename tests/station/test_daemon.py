"""The daemon in its own process, with emulated devices, driven and heard through a real mosquitto."""

import json
import subprocess
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import halsted
from commands import refusal
from halsted.sync.clock import fit_clock
from halsted_sim.demo import is_ready, running_station_process
from lab_bench import open_lab
from mosquitto import Mosquitto
from waiting import wait_for


@pytest.fixture
def lab(tmp_path, scene, mosquitto):
    with open_lab(tmp_path, scene, mosquitto) as lab:
        yield lab


@pytest.fixture(scope="module")
def running(tmp_path_factory, scene):
    with (
        Mosquitto(tmp_path_factory.mktemp("broker")) as mosquitto,
        open_lab(tmp_path_factory.mktemp("station"), scene, mosquitto) as lab,
    ):
        lab.subscriber.publish("request/start", '{"task": "suturing", "participant": "stale"}', retain=True)
        with running_station_process(lab.bench.station_file) as process:
            lab.process = psutil.Process(process.pid)
            lab.status(is_ready)
            yield lab


def test_a_trial_is_recorded_graded_and_published(running):
    participant = 'Zoë "#1"/+'
    recording = running.start(participant=participant, seconds=6)
    assert recording.startswith("000001-")  # the retained request was not acted on
    live = running.subscriber.next("live", lambda live: live["elapsed_s"] > 3)
    assert live["measurements"]["dominant_wrist.movements"]["value"] > 0

    result = running.result(recording)
    assert (result["participant"], result["revision"], result["simulated"]) == (participant, 1, True)
    assert "path" not in result
    assert (list(result["grades"]), result["withheld"]) == (["RT", "TM", "IH", "SH", "FO"], [])
    kinds = {name: stream["kind"] for name, stream in result["streams"].items()}
    assert kinds == {"dominant_wrist": "accel", "needle_holder": "accel", "tool": "pose", "camera": "video"}
    assert json.loads(
        wait_for(lambda: list(running.folder(recording).glob("result-1.json")))[0].read_text()
    ) == [result]


def test_sample_times_are_the_emulators_true_ones(running):
    from halsted.recording.log_reader import LogReader
    from halsted.recording.rows import read_rows

    running.result(recording := running.start(seconds=4))
    links = {
        link.source: (link, rows)
        for link, rows in read_rows(LogReader(running.folder(recording) / "sensors.mcap"))
    }
    truths = {
        "wax9-a": lambda counter: running.bench.wax9s[0].clocks[-1].sample_ns(counter - 1),
        "aurora-1": running.bench.aurora.true_ns,
    }
    for source, true_ns in truths.items():
        link, rows = links[source]
        fit = fit_clock(link, rows)
        error_ms = (fit.sample_ns - true_ns(rows["counter"][fit.keep].astype(int))) / 1e6
        assert np.abs(error_ms).max() < 1000 / link.rate_hz / 2  # each is nearest to its own sample's time


def test_the_recording_process_loads_nothing_heavy(running):
    def libraries(process):
        return " ".join(region.path for region in process.memory_maps())

    assert not any(name in libraries(running.process) for name in ("llvmlite", "onnxruntime", "libavcodec"))
    assert "onnxruntime" in libraries(running.child("scorer"))
    assert "sklearn" not in libraries(running.child("scorer"))


def test_bad_and_repeated_requests_do_no_harm(running):
    assert "Nothing is being recorded" in running.ask("stop")["error"]
    assert "There are: start" in running.ask("erase")["error"]
    assert "There are: knot-tying" in running.ask("start", task="../x.toml", participant="p")["error"]
    assert "add the key 'participant'" in running.ask("start", task="suturing")["error"]
    assert "printable" in running.ask("start", task="suturing", participant="a\nb")["error"]
    assert "at most 65536 bytes" in running.ask("start", task="suturing", participant="p" * 70000)["error"]
    for payload in (b"\xff", b"[" * 4000, b"7"):
        running.subscriber.publish("request/start", payload)
        assert running.subscriber.next("response/start")["ok"] is False

    recording = running.start(id="once")
    assert running.start(id="once") == recording
    assert "is being recorded" in running.ask("start", task="suturing", participant="p2")["error"]
    assert running.ask("stop", id="end") == {"id": "end", "ok": True, "recording": recording}
    assert running.result(recording)["withheld"]


def test_a_second_station_on_the_same_folder_is_refused(running):
    assert "already running" in refusal("station", "--config", running.bench.station_file)


def test_devices_drop_out_and_return_while_the_rest_records(running):
    recording = running.start()
    running.recorded(recording, 1)
    running.bench.wax9s[1].conditions.in_range = False
    running.bench.aurora.unplug_cable()
    for child in (running.child("camera"), running.child("scorer")):
        child.kill()
    status = running.devices_are(wax9_b="absent", aurora="absent")
    assert status["devices"]["wax9-a"]["state"] == "streaming"
    time.sleep(2.5)  # longer than a grade allows
    running.bench.wax9s[1].conditions.in_range = True
    running.bench.aurora.plug_cable()
    running.devices_are(wax9_b="streaming", aurora="streaming", camera="streaming")
    running.subscriber.next(
        "live", lambda live: any("needle_holder has a gap" in w for w in live["warnings"])
    )
    running.ask("stop")

    result = running.result(recording)
    streams = result["streams"]
    assert (streams["dominant_wrist"]["lost"], streams["dominant_wrist"]["gaps"]) == (0, 0)
    for name in ("needle_holder", "tool", "camera"):
        assert streams[name]["gaps"] >= 1
        due = streams[name]["rate_hz"] * streams["dominant_wrist"]["duration_s"]
        assert streams[name]["samples"] + streams[name]["lost"] == pytest.approx(
            due, abs=streams[name]["rate_hz"]
        )
    assert not result["grades"]
    assert any("needle_holder has a gap" in withheld["reason"] for withheld in result["withheld"])


def test_a_recording_cut_short_by_a_crash_is_published_at_the_next_start(lab):
    with running_station_process(lab.bench.station_file) as process:
        lab.status(is_ready)
        lab.recorded(recording := lab.start(), 4)
        children = psutil.Process(process.pid).children()
        process.kill()
    lab.subscriber.next("availability", lambda word: word == "offline")
    wait_for(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))

    with running_station_process(lab.bench.station_file):
        result = lab.result(recording)
        assert result["streams"]["dominant_wrist"]["duration_s"] > 2
        assert "not stopped" in result["notes"][0]
        lab.recorded(recording := lab.start(), 1)
    # SIGTERM closes that recording, and its result goes out before the station does.
    assert "not stopped" not in " ".join(lab.result(recording)["notes"])
    lab.subscriber.next("availability", lambda word: word == "stopped")
    assert halsted.load(lab.folder(recording)).name.startswith("000002-")


def test_sensors_rest_between_trials_and_one_may_be_absent_at_start(lab):
    text = lab.bench.station_file.read_text().replace(
        "simulated = true", "simulated = true\nstandby_after_s = 1"
    )
    lab.bench.station_file.write_text(text.replace("suturing-simulated", "gone"))
    lab.bench.aurora.unplug_cable()
    with running_station_process(lab.bench.station_file):
        assert "gone.halsted" in lab.status(is_ready)["problems"][0]
        lab.subscriber.publish("request/wake")
        status = lab.devices_are(wax9_a="standby", wax9_b="standby")
        assert "does not exist" in status["devices"]["aurora"]["problem"]
        result = lab.result(lab.start(seconds=3))
    lab.bench.aurora.plug_cable()
    assert result["streams"]["dominant_wrist"]["samples"] > 100
    assert result["streams"]["dominant_wrist"]["lost"] == result["streams"]["tool"]["samples"] == 0
    assert result["withheld"][0]["code"] == "no_model"
    assert result["measurements"]["dominant_wrist.movements"]["value"] > 0


def test_remote_control_is_off_until_enabled(lab):
    lab.bench.station_file.write_text(lab.bench.station_file.read_text().replace("remote_control = true", ""))
    with running_station_process(lab.bench.station_file):
        lab.subscriber.next("availability", lambda word: word == "online")
        assert "Remote control is off" in lab.ask("start", task="suturing", participant="p")["error"]
    assert not list(lab.folder("").iterdir())


def test_a_wrong_date_and_a_step_of_it_spoil_no_sample_id_or_order(lab, tmp_path, monkeypatch):
    shim, step, year_s = tmp_path / "wall_clock.so", tmp_path / "step", 365 * 86400
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "-o", shim, Path(__file__).with_name("wall_clock.c")], check=True
    )
    step.write_text(str(40 * year_s))
    monkeypatch.setenv("LD_PRELOAD", str(shim))
    monkeypatch.setenv("WALL_CLOCK_STEP", str(step))
    with running_station_process(lab.bench.station_file):
        lab.status(is_ready)
        lab.recorded(first := lab.start(seconds=4), 1)
        step.write_text(str(-40 * year_s))
        before, after = lab.result(first), lab.result(lab.start(seconds=1))
    assert after["started_at"] < before["started_at"]
    assert after["recording"] > before["recording"]
    time_s = halsted.load(lab.folder(first)).streams["dominant_wrist"].time_s
    np.testing.assert_allclose(np.diff(time_s), 0.02, atol=1e-3)
    assert len(time_s) == pytest.approx(200, abs=25)
