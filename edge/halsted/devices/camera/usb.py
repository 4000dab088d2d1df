"""A USB camera, through FFmpeg's V4L2 input. Frames carry the kernel driver's timestamps."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import av
from av.container import InputContainer

from halsted.devices.camera import v4l2
from halsted.devices.camera.settings import CameraSettings
from halsted.devices.camera.source import Frame, SoftwareSource, Wanted
from halsted.errors import DeviceError
from halsted.pictures import Scaler

_OTHER_CLOCK_NS = 3600 * 10**9


class UsbCamera(SoftwareSource):
    def __init__(self, path: Path, settings: CameraSettings) -> None:
        self._path = path
        # In dim light a webcam would rather halve its frame rate than darken its picture.
        controls = {v4l2.EXPOSURE_AUTO_PRIORITY: 0}
        if settings.mains_hz:
            controls[v4l2.POWER_LINE_FREQUENCY] = 1 if settings.mains_hz == 50 else 2
        self.model = v4l2.prepare(path, controls)
        try:
            self._container = _open(path, settings)
        except av.FFmpegError as error:
            raise v4l2.explain(path, error.errno, error.strerror) from None
        # The driver picks the nearest size and rate that it has.
        self._stream = stream = self._container.streams.video[0]
        stream.codec_context.thread_count = 1
        self.width, self.height = stream.width // 2 * 2, stream.height // 2 * 2
        self.rate_hz = float(stream.average_rate or settings.rate_hz)
        self._scaler = Scaler(self.width, self.height)

    def frames(self) -> Iterator[Frame]:
        latest_ns = 0
        try:
            for packet in self._container.demux(self._stream):
                host_ns = 1000 * (packet.pts or 0)
                # A frame that was damaged on the bus comes as an empty packet.
                if packet.size and host_ns > latest_ns:
                    self._check_clock(host_ns)
                    latest_ns = host_ns
                    yield from (
                        [Frame(host_ns)] if self._wanted is Wanted.TIMES else self._decode(packet, host_ns)
                    )
        except av.FFmpegError as error:
            raise v4l2.explain(self._path, error.errno, error.strerror) from None

    def _decode(self, packet: "av.Packet[av.VideoStream]", host_ns: int) -> list[Frame]:
        try:
            pictures = self._stream.decode(packet)
        except av.FFmpegError:
            return []
        return [self._frame(host_ns, self._scaler.yuv(picture)) for picture in pictures]

    def _check_clock(self, host_ns: int) -> None:
        if abs(host_ns - time.monotonic_ns()) > _OTHER_CLOCK_NS:
            raise DeviceError(
                f"{self._path} does not time its frames by the monotonic clock. "
                "Run `echo monotonic | sudo tee /sys/module/uvcvideo/parameters/clock`."
            )


def _open(path: Path, settings: CameraSettings) -> InputContainer:
    options = {"video_size": f"{settings.width}x{settings.height}", "framerate": str(settings.rate_hz)}
    # As plain `options` these would reach the decoder too, and overrule the size that the driver chose.
    open_with = partial(av.open, str(path.absolute()), "r", "v4l2")
    try:
        # Two cameras' raw frames do not fit on one USB 2 bus.
        return open_with(container_options=options | {"input_format": "mjpeg"})
    except av.ArgumentError:
        return open_with(container_options=options)
