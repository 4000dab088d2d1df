"""What people ask of a running case while its disk is away."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from halsted.errors import HalstedError, InputError
from halsted.recording.manifest import read_manifest
from halsted.recording.marks import read_marks
from halsted.station import open_case
from halsted.station.config import StationConfig
from halsted.station.station import Station
from waiting import wait_for


@pytest.fixture
def station(tmp_path):
    """It is never opened, so nothing is scored. Its cameras are not plugged in."""
    cameras = [{"name": name, "usb": tmp_path / "absent"} for name in ("near", "far")]
    aurora = {"port": tmp_path / "absent"}
    station = Station(StationConfig(name="s", data_dir=tmp_path / "data", camera=cameras, aurora=aurora))
    yield station
    station.scorer.close = lambda: None  # it would wait for a thread that never started
    station.close()


def start(station):
    return station.start(station.tasks["septoplasty"], "first", consent=True)


@pytest.fixture
def case(station):
    return start(station)


@contextmanager
def unplugged(station):
    away = station.store.folder.rename(station.store.folder.with_name("away"))
    try:
        yield
    finally:
        away.rename(station.store.folder)


def surgeons(case):
    return [mark.value for mark in read_marks(case).marks]


def test_a_mark_and_a_pause_are_stored_when_the_disk_returns(station, case):
    with unplugged(station):
        station.mark("surgeon", "second")
        station.pause_video()
        status = station.status()
        assert (status["marks"], status["video"]) == ({"surgeon": "second"}, "paused")
        assert "The latest marks" in " ".join(status["problems"])
    wait_for(lambda: surgeons(case) == ["second"] and read_manifest(case).video_pauses_ns)
    wait_for(lambda: not station.status()["problems"])


def test_a_mark_is_stored_even_if_the_case_ends_first(station, case):
    with unplugged(station):
        station.mark("surgeon", "second")
        with pytest.raises(HalstedError, match="in memory"):
            station.stop()
    wait_for(lambda: not station.records.open_folder)
    assert surgeons(case) == ["second"]


def test_a_stalled_disk_holds_up_neither_a_mark_nor_a_pause(station, case, monkeypatch):
    def ask():
        station.pause_video()
        station.mark("surgeon", "second")

    moving, fsync = threading.Event(), os.fsync
    monkeypatch.setattr(os, "fsync", lambda descriptor: moving.wait() and fsync(descriptor))
    with ThreadPoolExecutor() as tablet:
        try:
            tablet.submit(ask).result(20)
        finally:
            moving.set()
    wait_for(lambda: surgeons(case) == ["second"] and read_manifest(case).video_pauses_ns)


def test_a_pause_that_never_reached_the_disk_holds_after_a_crash(station, case):
    """The disk shows a case that is being filmed, and cannot show what was asked since."""
    _, manifest, _ = open_case.to_resume(station.store)
    assert [end_ns for _, end_ns in manifest.video_pauses_ns] == [None]


def test_a_pause_is_kept_although_a_full_disk_has_stopped_the_video(station, case):
    station._recorder.session.give_up_video()
    station.pause_video()
    with pytest.raises(InputError, match="disk is full"):
        station.pause_video(False)
    assert [end_ns for _, end_ns in read_manifest(case).video_pauses_ns] == [None]


def test_a_start_that_fails_leaves_no_camera_filming(station, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    near, far = station._rig.cameras.values()
    monkeypatch.setattr(far, "begin", full)
    with pytest.raises(HalstedError, match="No space left"):
        start(station)
    assert near.end() is None


def test_a_recording_with_no_limit_ends_while_it_can_still_be_read(station):
    case = station.start(station.tasks["septoplasty"], "first", seconds=10**7)
    station._recorder.session.manifest.start_host_ns -= 86_000 * 10**9
    station._recorder.enforce_limits()
    assert station.status()["state"] == "idle"
    station._recorder.await_stored()
    assert "ended after 23 hours" in read_manifest(case).notes[0]


def test_a_refused_correction_leaves_the_result_owed(station, case):
    station.stop()
    with pytest.raises(InputError, match="has no part"):
        station.records.reassign(case.name, "second", previous="nobody")
    assert station.store.unscored() == [case]


def test_a_refused_correction_changes_no_mark(station, case):
    station.mark("surgeon", "second")
    station.stop()
    (case / "ratings.json").write_bytes(bytes(100))
    with pytest.raises(InputError, match="damaged"):
        station.records.reassign(case.name, "third", previous="second")
    assert surgeons(case) == ["second"]
