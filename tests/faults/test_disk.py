"""The daemon on a real disk that fails."""

import json
import socket
import subprocess
from contextlib import ExitStack

import pytest

import halsted
from halsted.errors import HalstedError
from halsted.station.store import _check_mounted
from halsted_sim.demo import is_ready, running_station_process
from halsted_sim.faults.disk import FaultyDisk
from halsted_sim.faults.numbered import count_wrong, numbered_scene
from lab_bench import open_lab
from mosquitto import Mosquitto


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("station")
    with ExitStack() as stack:
        try:
            disk = stack.enter_context(FaultyDisk(folder / "data", 256))
        except (subprocess.CalledProcessError, FileNotFoundError):
            pytest.skip("mounting a disk needs root, and a loop device")
        mosquitto = stack.enter_context(Mosquitto(tmp_path_factory.mktemp("broker")))
        lab = stack.enter_context(open_lab(folder, numbered_scene(folder), mosquitto))
        stack.enter_context(running_station_process(lab.bench.station_file))
        lab.status(is_ready)
        lab.disk = disk
        yield lab


def disk_is(lab, state):
    return lab.status(lambda status: status["disk"]["state"] == state)


def assert_sensors_whole(lab, result):
    for name in ("dominant_wrist", "needle_holder"):
        assert (result["streams"][name]["lost"], result["streams"][name]["gaps"]) == (0, 0)
    assert count_wrong(halsted.load(lab.folder(result["recording"]))) == 0


def test_a_disk_that_fills_costs_the_video_and_no_sensor_sample(lab):
    lab.recorded(recording := lab.start(), 1)
    with lab.disk.full():
        status = lab.status(lambda status: status["video"] == "stopped")
        assert "disk is full" in status["problems"][0]
        assert "disk is full" in lab.ask("redo")["error"]
        lab.recorded(recording, 5)
        assert lab.ask("stop")["ok"]
        result = lab.result(recording)
        assert "disk is full" in lab.ask("start", task="suturing", participant="p")["error"]
    disk_is(lab, "ok")
    assert_sensors_whole(lab, result)
    assert result["streams"]["camera"]["lost"] > 25
    assert "video stops at" in result["notes"][0]


@pytest.mark.parametrize(
    ("fault", "state"), [("stalled", "stalled"), ("read_only", "read-only"), ("unmounted", "missing")]
)
def test_a_recording_that_ends_while_the_disk_is_away_is_stored_when_it_returns(lab, fault, state):
    lab.recorded(recording := lab.start(seconds=3), 1)
    with getattr(lab.disk, fault)():
        status = lab.status(lambda status: (status["state"], status["disk"]["state"]) == ("idle", state))
        assert "wait in memory" in status["problems"][0]
        assert "cannot be started" in lab.ask("start", task="suturing", participant="p")["error"]
    result = lab.result(recording)
    disk_is(lab, "ok")
    assert_sensors_whole(lab, result)
    assert result["streams"]["dominant_wrist"]["duration_s"] > 2.5
    assert (result["revision"], result["streams"]["camera"]["lost"]) == (1, 0)
    assert "not stopped" not in json.dumps(result)


def test_a_station_does_not_start_beneath_an_empty_mount_point(tmp_path):
    (fstab := tmp_path / "fstab").write_text(
        f"# disks\nproc /proc proc\nLABEL=x {tmp_path}/my\\040disk ext4\n"
    )
    _check_mounted(tmp_path / "elsewhere", fstab)
    with pytest.raises(HalstedError, match="my disk is not mounted"):
        _check_mounted(tmp_path / "my disk" / "halsted", fstab)


def test_systemd_hears_of_readiness_progress_and_stopping(tmp_path, monkeypatch):
    with socket.socket() as probe, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        probe.bind(("127.0.0.1", 0))
        (tmp_path / "station.toml").write_text(f'name = "s"\n[web]\nport = {probe.getsockname()[1]}\n')
        systemd.bind(f"\0{tmp_path.name}{id(systemd)}")
        systemd.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@{tmp_path.name}{id(systemd)}")
        with running_station_process(tmp_path / "station.toml") as station:
            assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
            station.terminate()
            assert set(iter(lambda: systemd.recv(99), b"STOPPING=1")) <= {b"WATCHDOG=1"}
            assert station.wait() == 0
