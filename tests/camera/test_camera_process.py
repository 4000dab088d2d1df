import signal
import subprocess
import sys
import time

import av
import numpy as np
import psutil
import pytest

from filming import Filming, camera_processes, cards, host_s, number_on, write_clip
from halsted import InputError, load
from halsted.devices.camera.settings import CameraSettings
from halsted.footage import Footage
from halsted.settings import read_settings
from waiting import wait_for

pytestmark = pytest.mark.usefixtures("impatient")


def assert_all_stored_in_phase(trial):
    stream = trial.streams["camera"]
    due = np.rint(host_s(trial) * 30).astype(int) % 20
    assert [(index, number_on(picture)) for index, picture in stream.frames()] == list(enumerate(due))


def test_a_replay_of_real_footage_stores_every_frame_close_to_its_source(tmp_path, real_data):
    path = real_data / "video/box.mp4"
    with Filming(file=path) as filming:
        filming.wait_frames(1)
        trial = filming.record(tmp_path / "a", 60)
    stream, footage = trial.streams["camera"], Footage(path)
    phase_s = (host_s(trial) + 1e-3) % (footage.loop_ns / 1e9)
    due = np.searchsorted(footage.time_s, phase_s) - 1
    assert set(np.diff(due) % 455) == {1}
    assert (stream.width, stream.height, round(stream.rate_hz, 2)) == (640, 480, 29.97)
    with av.open(path) as container:
        source = {n: picture.to_ndarray() for n, picture in enumerate(container.decode(video=0)) if n in due}
    errors = [np.mean((p.to_ndarray() - source[due[n]].astype(np.float32)) ** 2) for n, p in stream.frames()]
    assert len(errors) == len(stream)
    assert 10 * np.log10(255**2 / max(errors)) > 39


def test_a_recording_outlasts_an_absent_a_held_up_a_frozen_and_a_killed_camera(tmp_path):
    with Filming(file=tmp_path / "clip.mp4") as filming:
        assert "clip.mp4 is not a file" in filming.problem()
        with filming.recording(tmp_path / "a"):
            write_clip(tmp_path / "draft.mp4", cards(20)).rename(tmp_path / "clip.mp4")
            filming.wait_frames(5)
            first = filming.process()
            first.suspend()
            time.sleep(0.5)
            first.resume()
            filming.wait_frames(25)
            first.suspend()
            assert "sends no frames" in filming.problem()
            assert not first.is_running()
            filming.wait_frames(5)
            filming.process().kill()
            assert "died" in filming.problem()
            filming.wait_frames(5)
    trial = load(tmp_path / "a")
    stream = trial.streams["camera"]
    assert_all_stored_in_phase(trial)
    assert len(stream) >= 40
    assert len(stream.gaps_s()) == 2
    assert stream.lost >= 90
    assert not stream.vision().complete
    assert trial.notes == ("Not every frame of camera could be analysed while recording.",)


def test_a_recording_begins_and_ends_without_a_camera(tmp_path):
    with Filming(usb=tmp_path / "video0") as filming:
        assert "video0 does not exist" in filming.problem()
        assert filming.camera.end() is None
        stream = filming.record(tmp_path / "a", 0).streams["camera"]
    assert (len(stream), list(stream.frames())) == (0, [])


STATION = """
import sys, threading
from halsted.devices.camera.settings import CameraSettings
from halsted.devices.feed import Feed
from halsted.station.camera.driver import Camera
feed = Feed(lambda link, rows: print(sorted({"av", "numba"} & set(sys.modules)), flush=True))
Camera(CameraSettings(file=sys.argv[1])).stream(feed)
"""


def test_the_process_ignores_signals_to_stop_but_dies_with_a_station_that_loads_no_codec(tmp_path):
    command = [sys.executable, "-c", STATION, write_clip(tmp_path / "clip.mp4", cards(20))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as station:
        try:
            assert station.stdout.readline() == "[]\n"
            (camera,) = camera_processes(station.pid)
            camera.send_signal(signal.SIGINT)
            camera.send_signal(signal.SIGTERM)
            assert [station.stdout.readline() for _ in range(15)] == ["[]\n"] * 15
            camera.suspend()
        finally:
            station.kill()

    def dead():
        try:
            return camera.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(dead)


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ('pi = 0\nusb = "/dev/video0"', "keep only one of 'pi' and 'usb'"),
        ("width = 641", "width: should be a multiple of 2"),
        ("mains_hz = 100", "mains_hz: should be 50 or 60"),
        ("rate_hz = 0", "rate_hz: should be greater than or equal to 5"),
    ],
)
def test_a_mistake_in_the_settings_names_the_key(tmp_path, text, fix):
    (tmp_path / "camera.toml").write_text(text)
    with pytest.raises(InputError, match=fix):
        read_settings(tmp_path / "camera.toml", CameraSettings)
