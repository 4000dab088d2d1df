"""The few V4L2 requests that FFmpeg does not make. The numbers are from linux/videodev2.h."""

import errno
import fcntl
import struct
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from halsted.devices.camera.problems import JOIN_VIDEO_GROUP, STOP_THE_OTHER
from halsted.errors import DeviceError

POWER_LINE_FREQUENCY = 0x00980918  # 1 for 50 Hz, 2 for 60 Hz
EXPOSURE_AUTO_PRIORITY = 0x009A0903  # whether exposure may lower the frame rate

_QUERY_CAPABILITIES = 0x80685600
_SET_CONTROL = 0xC008561C
_CAPABILITIES = struct.Struct("=16x32s32x8xI12x")  # the card's name, and what this node of it can do
_VIDEO_CAPTURE = 1

_LISTED = "`halsted doctor` lists the cameras there are."
_CAUSES = {
    errno.ENOENT: f"does not exist. Check the cable; {_LISTED}",
    errno.ENODEV: "was unplugged. Check the cable, and use a powered hub if it happens again.",
    errno.EACCES: f"may not be opened by this user. {JOIN_VIDEO_GROUP}",
    errno.EBUSY: f"is in use by another program. {STOP_THE_OTHER}",
    errno.ENOSPC: "needs more than its USB bus has left. Use another port, or a smaller width and height.",
    errno.ENOTTY: f"is not a camera. Check the `usb` key; {_LISTED}",
}


def explain(path: Path, code: int | None, text: str | None) -> DeviceError:
    return DeviceError(f"{path} {_CAUSES.get(code or 0, f'failed ({text}). Plug it in again.')}")


def prepare(path: Path, controls: Mapping[int, int]) -> str:
    """Sets those of the controls that the camera has, and returns its model."""
    try:
        with path.open("r+b", buffering=0) as device:
            reply = fcntl.ioctl(device, _QUERY_CAPABILITIES, bytes(_CAPABILITIES.size))
            card, abilities = _CAPABILITIES.unpack(reply)
            if not abilities & _VIDEO_CAPTURE:  # a webcam has a second node, for metadata
                raise explain(path, errno.ENOTTY, None)
            for control in controls.items():
                with suppress(OSError):
                    fcntl.ioctl(device, _SET_CONTROL, struct.pack("=Ii", *control))
    except OSError as error:
        raise explain(path, error.errno, error.strerror) from None
    return str(card.rstrip(b"\0").decode(errors="replace"))
