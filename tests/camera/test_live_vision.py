import queue
import threading
from dataclasses import replace
from types import SimpleNamespace

import av
import numpy as np
import pytest

from filming import Filming, bouncing, host_s, write_clip
from halsted import load
from halsted.devices.camera.source import Frame
from halsted.features.vision import analyser
from halsted.features.vision.spec import POINT_ROW, SETTINGS, STATS_ROW
from halsted.footage import Footage
from halsted.formats.video import read_video
from halsted.pictures import Scaler
from halsted.recording.save import save
from halsted.recording.vision import VisionWriter
from halsted.scoring.catch_up import vision_of
from halsted.station.camera import live_vision
from halsted.station.camera.live_vision import Job, LiveVision
from halsted.station.camera.messages import Finished, VisionState
from waiting import wait_for

pytestmark = pytest.mark.usefixtures("patient")


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clip") / "bouncing.mp4", bouncing())


@pytest.fixture
def imported(tmp_path, clip):
    save(read_video(clip), tmp_path / "imported")
    return tmp_path / "imported"


def test_live_vision_is_that_of_the_frames_recorded_whether_or_not_they_are_stored(tmp_path, clip):
    with Filming(file=clip) as filming:
        filming.wait_ready()
        trials = [filming.record(tmp_path / str(store), 45, store_video=store) for store in (True, False)]
    assert {path.name for path in trials[1].path.glob("camera.*")} == {"camera.vision.mcap"}
    scaler = Scaler(320, 240)
    greys = [scaler.grey(picture) for _, picture in Footage(clip).frames()]
    for trial in trials:
        vision, note = vision_of(trial, "camera")
        assert (vision.complete, vision.settings, note, trial.notes) == (True, SETTINGS, None, ())
        time_s, zero_s = vision.stats["time_s"], host_s(trial)[0] - trial.streams["camera"].time_s[0]
        numbers = np.rint((time_s + zero_s) * 30).astype(int)
        assert set(np.rint(host_s(trial) * 30)) <= set(numbers)
        reference = analyser.Analyser(30)
        found = [reference.push(round(n * 1e9 / 30), greys[n % 60])[0] for n in numbers]
        points = np.concatenate([*found, reference.finish()[0]])
        assert len(points) > 5
        np.testing.assert_array_equal(vision.points["descriptor"], points["descriptor"])
        np.testing.assert_allclose(
            vision.points["time_s"] + zero_s, points["host_ns"] / 1e9, atol=1e-6, rtol=0
        )


def test_a_dark_camera_is_warned_of_while_recording(tmp_path):
    dark = write_clip(tmp_path / "dark.mp4", [np.full((120, 160), 5, np.uint8)] * 10)
    with Filming(file=dark) as filming:
        filming.wait_ready()
        with filming.recording(tmp_path / "a"):
            assert "too dark" in wait_for(lambda: filming.supervisor.health().warnings)[0]
        wait_for(lambda: not filming.supervisor.health().warnings)
    vision = load(tmp_path / "a").streams["camera"].vision()
    assert vision.complete
    assert vision.points["descriptor"].shape == (0, 162)


def feed_frames(vision, job, count):
    picture = av.VideoFrame.from_ndarray(bouncing(1)[0], "gray")
    for number in range(count):
        vision.push(job, Frame(number * 33_333_333, picture=picture))
    vision.finish(job)


def test_capture_never_waits_for_vision_which_owns_up_and_recovers(monkeypatch):
    loaded, reports = threading.Event(), queue.SimpleQueue()
    monkeypatch.setattr(analyser, "warm_up", loaded.wait)
    monkeypatch.setattr(live_vision, "MAX_WAITING_FRAMES", 20)
    vision = LiveVision(SimpleNamespace(width=320, height=240, rate_hz=30), reports.put)
    feed_frames(vision, Job(1), 25)
    assert "not keeping up" in reports.get_nowait().faults[0]
    assert reports.get_nowait() == Finished(1, complete=False)
    loaded.set()
    assert reports.get(timeout=30) == VisionState(None)
    wait_for(vision._waiting.empty)
    feed_frames(vision, Job(2), 10)
    assert len(reports.get(timeout=200).stats) == 10
    assert reports.get(timeout=30) == Finished(2, complete=True)


def test_a_failure_of_vision_is_reported_and_spares_capture(monkeypatch):
    reports = queue.SimpleQueue()
    monkeypatch.setattr(analyser, "warm_up", lambda: 1 / 0)
    vision = LiveVision(SimpleNamespace(width=320, height=240, rate_hz=30), reports.put)
    assert "Video analysis has stopped" in reports.get(timeout=30).problem
    feed_frames(vision, Job(1), 3)
    assert [reports.get_nowait() for _ in range(2)][1] == Finished(1, complete=False)


def test_an_imported_video_is_analysed_once(imported, clip):
    vision, note = vision_of(load(imported), "camera")
    assert (vision.complete, note, len(vision.stats)) == (True, None, 60)
    assert len(vision.points) == pytest.approx(len(vision_of(read_video(clip), "camera")[0].points), rel=0.3)
    (imported / "camera.video.mcap").unlink()
    stored, note = vision_of(load(imported), "camera")
    assert (stored.complete, note) == (True, None)
    np.testing.assert_array_equal(stored.points, vision.points)
    np.testing.assert_array_equal(stored.stats, vision.stats)
    assert 0 < len(stored.since(1).points) == np.sum(stored.points["time_s"] >= 1) < len(stored.points)


def test_part_of_a_recording_is_not_stored_as_the_whole(imported):
    trial = load(imported)
    moved = replace(trial.streams["camera"], time_s=trial.streams["camera"].time_s + 5)
    assert vision_of(replace(trial, streams={"camera": moved}), "camera")[0].stats["time_s"][0] == 5
    assert load(imported).streams["camera"].vision is None


@pytest.mark.parametrize(
    ("settings", "sealed", "fault"),
    [(SETTINGS, False, "is incomplete"), (SETTINGS | {"version": 0}, True, "used other settings")],
)
def test_unusable_vision_is_done_again_or_withheld(imported, settings, sealed, fault):
    writer = VisionWriter(imported / "camera.vision.mcap", settings, (POINT_ROW, STATS_ROW))
    if sealed:
        writer.seal()
    writer.close()
    trial = load(imported)
    no_video = replace(trial, streams={"camera": replace(trial.streams["camera"], frames=None)})
    vision, note = vision_of(no_video, "camera")
    assert vision is None
    assert f"{fault}, and no video was stored" in note
    vision, note = vision_of(trial, "camera")
    assert len(vision.stats) == 60
    assert f"{fault}, so it was done again" in note
    assert vision_of(load(imported), "camera")[1] is None


def test_damaged_vision_is_incomplete_and_damaged_video_gives_none(imported):
    vision_of(load(imported), "camera")
    for name in ("camera.vision.mcap", "camera.video.mcap"):
        content = (imported / name).read_bytes()
        (imported / name).write_bytes(content[: len(content) // 2])
    vision, note = vision_of(load(imported), "camera")
    assert vision is None
    assert "The video of camera is damaged" in note
