"""The driver and FFmpeg's real V4L2 input, on an emulated webcam."""

import subprocess
import sys

import numpy as np
import pytest

from filming import Filming, host_s, number_on
from halsted.pictures import Scaler
from halsted_sim.camera import webcam

pytestmark = pytest.mark.usefixtures("impatient")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return webcam.build(tmp_path_factory.mktemp("webcam"))


@pytest.fixture
def device(tmp_path, library, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", str(library))
    return tmp_path / "video0"


@pytest.mark.parametrize("mjpeg", [True, False])
def test_frames_carry_the_drivers_times_and_damaged_ones_are_counted_lost(tmp_path, device, mjpeg):
    webcam.plug_in(device, mjpeg=mjpeg, damage_every=9)
    with Filming(usb=device, mains_hz=50) as filming:
        filming.wait_frames(1)
        trial = filming.record(tmp_path / "a", 20)
    stream = trial.streams["camera"]
    assert (stream.width, stream.height, stream.rate_hz) == (webcam.WIDTH, webcam.HEIGHT, webcam.RATE_HZ)
    assert stream.details["model"] == "Emulated webcam"
    numbers = np.rint(host_s(trial) * webcam.RATE_HZ).astype(int)
    np.testing.assert_allclose(host_s(trial), numbers / webcam.RATE_HZ, atol=1e-6, rtol=0)
    assert list(numbers) == [n for n in range(numbers[0], numbers[-1] + 1) if n % 9]
    assert stream.lost >= 2
    assert [number_on(picture) for _, picture in stream.frames()] == list(numbers % webcam.BUFFERS)
    grey = Scaler(320, 240).grey(next(stream.frames())[1])
    assert grey[120, 300] == pytest.approx(50, abs=2)
    assert webcam.controls(device) == {"power_line": 1, "auto_priority": 0}


@pytest.mark.parametrize(
    ("quirks", "fix"),
    [
        ({"busy": True}, "is in use by another program"),
        ({"unplug_after": 5}, "was unplugged"),
        ({"wall_clock": True}, "does not time its frames by the monotonic clock"),
    ],
)
def test_a_webcam_that_fails_says_why(device, quirks, fix):
    webcam.plug_in(device, **quirks)
    with Filming(usb=device) as filming:
        assert fix in filming.problem()


DISCOVER = """
import pathlib, sys
from halsted.devices.camera.discovery import discover
for found in discover(pathlib.Path(sys.argv[1])):
    print(found.usb.name, found.problem or found.name)
"""


def test_discovery_names_webcams_by_serial_number_unless_two_share_one(tmp_path, device):
    def link(name, target):
        (tmp_path / "dev/v4l" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "dev/v4l" / name).symlink_to(target)

    def discovered():
        return subprocess.check_output([sys.executable, "-c", DISCOVER, tmp_path], text=True).splitlines()

    webcam.plug_in(device)
    link("by-id/usb-Acme-video-index0", device)
    link("by-id/usb-Acme-video-index1", tmp_path / "video1")
    link("by-path/platform-xhci-usb-0:1:1.0-video-index0", device)
    link("by-path/platform-bcm2835-codec-video-index0", tmp_path / "video11")
    assert discovered() == ["usb-Acme-video-index0 Emulated webcam"]

    (tmp_path / "video2").touch()
    link("by-path/platform-xhci-usb-0:2:1.0-video-index0", tmp_path / "video2")
    first, second = discovered()
    assert first == "platform-xhci-usb-0:1:1.0-video-index0 Emulated webcam"
    assert "is not a camera" in second
