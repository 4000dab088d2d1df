"""The driver on a stand-in for Picamera2, with picamera2's real software encoder and its real Output."""

import json
import os
import sys

import numpy as np
import pytest

from filming import Filming, host_s, number_on
from halsted import load
from halsted.devices.camera.discovery import Found, discover
from halsted.devices.camera.problems import import_picamera2
from halsted.errors import DeviceError
from halsted_sim.camera import card, picamera
from halsted_sim.camera.picamera import Quirks

pytestmark = pytest.mark.usefixtures("impatient")


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    return lambda **quirks: picamera.plug_in(tmp_path, Quirks(**quirks))


def sensor_numbers(trial, name="camera", rate_hz=30):
    """Checks that every frame is stored and shows the card of its own timestamp, which is at mid-exposure."""
    periods = (host_s(trial, name) * 1e6 + picamera.EXPOSURE_US / 2) / picamera.period_us(rate_hz)
    numbers = np.rint(periods).astype(int)
    np.testing.assert_allclose(periods, numbers, atol=1e-3, rtol=0)
    shown = [(index, number_on(picture)) for index, picture in trial.streams[name].frames()]
    assert shown == list(enumerate(numbers % card.NUMBERS))
    return numbers


def test_a_pi_5_records_twice_with_sensor_times_padded_rows_and_gaps(tmp_path, plug_in, patient):
    plug_in(lose_every=7)
    with Filming(width=480, height=360, mains_hz=60) as filming:
        filming.wait_ready()
        trials = [filming.record(tmp_path / "a", 35), filming.record(tmp_path / "b", 15)]
    for trial in trials:
        stream, numbers = trial.streams["camera"], sensor_numbers(trial)
        assert set(range(numbers[0], numbers[-1] + 1)) - set(numbers) == {
            n for n in range(numbers[0], numbers[-1]) if n % 7 == 0
        }
        assert stream.lost >= np.ptp(numbers) + 1 - len(numbers) > 0
        assert (stream.width, stream.height, stream.rate_hz) == (480, 360, 1e6 / picamera.period_us(30))
        vision = stream.vision()
        assert vision.complete
        # The small stream's padding is white: any of it would brighten the picture.
        greys = [(card.draw(n % card.NUMBERS, 320, 240).mean() - 16) * 255 / 219 for n in numbers]
        assert np.median(vision.stats["brightness"]) == pytest.approx(np.median(greys), abs=15)
    configuration = json.loads((tmp_path / "configuration0.json").read_text())
    assert configuration["lores"]["size"] == [320, 240]
    assert configuration["sensor"]["output_size"] == [1640, 1232]
    assert configuration["controls"] == {
        "FrameDurationLimits": [33333, 33333],
        "AeFlickerMode": 1,
        "AeFlickerPeriod": 8333,
    }


def test_two_cameras_on_a_pi_4_whose_encoder_skips_frames(tmp_path, plug_in):
    plug_in(pi=4, cameras=2, encoder_skips_every=6, flicker_control=False)
    small = {"width": 200, "height": 150, "mains_hz": 50}
    with Filming(pi=0, **small) as first, Filming(name="side", pi=1, rate_hz=50, **small) as second:
        first.wait_frames(1)
        second.wait_frames(1)
        with first.recording(tmp_path / "a"):
            side = second.record(tmp_path / "b", 20)
            first.wait_frames(10)
    assert len(sensor_numbers(load(tmp_path / "a"))) >= 10
    assert np.max(np.diff(sensor_numbers(side, "side", 50))) > 1
    assert side.streams["side"].lost >= 3
    assert json.loads((tmp_path / "configuration1.json").read_text())["sensor"]["output_size"] == [640, 480]


def test_a_loose_ribbon_is_named_and_the_recording_carries_on(tmp_path, plug_in):
    plug_in(stall_after=25)
    with Filming() as filming, filming.recording(tmp_path / "a"):
        assert "ribbon cable may be loose" in filming.problem()
        filming.wait_frames(5)
    trial = load(tmp_path / "a")
    assert len(sensor_numbers(trial)) > 10
    assert np.ptp(trial.streams["camera"].gaps_s(), axis=1).max() > 3


def test_a_stop_that_hangs_costs_nothing_recorded(tmp_path, plug_in):
    plug_in(stop_hangs=True)
    with Filming() as filming:
        assert len(sensor_numbers(filming.record(tmp_path / "a", 10))) >= 10
        hung = filming.process()
        assert "sends no frames" in filming.problem()
        assert not hung.is_running()


@pytest.mark.parametrize(
    ("quirks", "settings", "fix"),
    [
        ({"cameras": 0}, {}, "There is no Pi camera 0"),
        ({"busy": True}, {}, "in use by another program"),
        ({}, {"width": 1920, "height": 1080, "rate_hz": 60}, "1920x1080 at 47"),
    ],
)
def test_a_camera_that_will_not_open_says_why(plug_in, quirks, settings, fix):
    plug_in(**quirks)
    with Filming(**settings) as filming:
        assert fix in filming.problem()


@pytest.fixture
def picamera2_is(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    yield (tmp_path / "picamera2.py").write_text
    sys.modules.pop("picamera2", None)


@pytest.mark.parametrize(
    ("source", "fix"),
    [
        ("import no_libcamera", "apt install .* python3-picamera2.*--system-site-packages"),
        ("raise ValueError('numpy.dtype size changed')", "built for the system's numpy"),
    ],
)
def test_an_import_that_fails_says_why(picamera2_is, source, fix):
    picamera2_is(source)
    with pytest.raises(DeviceError, match=fix):
        import_picamera2()


def test_discovery_lists_ribbon_cameras_or_says_why_it_cannot(tmp_path, picamera2_is, monkeypatch):
    picamera2_is("from halsted_sim.camera.picamera import Picamera2")
    monkeypatch.setattr(picamera.Picamera2, "quirks", Quirks(cameras=2), raising=False)
    assert discover(tmp_path) == []
    (tmp_path / "proc/device-tree").mkdir(parents=True)
    (tmp_path / "proc/device-tree/model").write_bytes(b"Raspberry Pi 5 Model B Rev 1.0\0")
    assert discover(tmp_path) == [Found("imx219", pi=0), Found("imx219", pi=1)]

    (tmp_path / "dev").mkdir()
    (tmp_path / "dev/media0").touch()
    monkeypatch.setattr(os, "access", lambda *_: False)  # no mode keeps root out
    (found,) = discover(tmp_path)
    assert "media0 may not be opened by this user. Run `sudo usermod -aG video" in found.problem
