"""A `[[camera]]` table of the station file."""

from halsted.settings import LocalPath, Name, Settings


class CameraSettings(Settings):
    name: Name = "camera"
    pi: int | None = None  # a Pi camera's number
    usb: LocalPath | None = None  # a V4L2 device
    file: LocalPath | None = None  # a video, played in a loop at its own size and rate
    width: int = 640
    height: int = 480
    rate_hz: int = 30
