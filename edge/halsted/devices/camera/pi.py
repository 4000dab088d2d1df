"""A camera on the Pi's ribbon cable, through picamera2."""

import queue
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from av import VideoFrame

from halsted.devices.camera import problems
from halsted.devices.camera.settings import CameraSettings
from halsted.devices.camera.source import Frame, Source, Wanted
from halsted.errors import DeviceError

_FIRST_FRAME_WITHIN_S = 4
_MAX_WAITING_FRAMES = 300
_BUFFERS = 12  # with none free, frames are lost in silence; this many ride out a third of a second
_BITS_PER_PIXEL = 0.3
_MAX_BITS_PER_S = 10_000_000
_PIXELS_PER_S_ON_ONE_CORE = 1280 * 720 * 30
_FLICKER_MANUAL = 1


class PiCamera(Source):
    """picamera2's threads only queue frames: anything slow on them loses frames in silence."""

    def __init__(self, settings: CameraSettings, picture_size: tuple[int, int]) -> None:
        self._picamera2 = problems.import_picamera2()
        self._settings = settings
        self._wanted = Wanted.TIMES
        self._encoder: Any = None
        self._lock = threading.Lock()
        self._in_encoder: deque[Frame] = deque()
        self._ready: queue.SimpleQueue[Frame] = queue.SimpleQueue()
        self._unbroken = True
        self._camera = self._open(settings.pi or 0)
        try:
            self._camera.configure(_configuration(self._camera, settings, picture_size))
            streams = self._camera.camera_configuration()
            self.width, self.height = streams["main"]["size"]
            self._picture_width = streams["lores"]["size"][0]
            self._camera.post_callback = self._on_request
            self._camera.start()
            self._first = self._ready.get(timeout=_FIRST_FRAME_WITHIN_S)
        except (RuntimeError, OSError) as error:
            raise DeviceError(
                f"Camera '{settings.name}' would not start ({error}). Try a smaller width and height."
            ) from None
        except queue.Empty:
            raise problems.stalled(settings) from None

    def frames(self) -> Iterator[Frame]:
        return chain([self._first], iter(self._ready.get, None))

    def want(self, wanted: Wanted) -> None:
        self._wanted = wanted
        if self._encoder:
            self._camera.stop_encoder(self._encoder)
            with self._lock:
                self._encoder = None
                self._in_encoder.clear()
        if wanted is Wanted.PACKETS:
            self._start_encoder()

    def _open(self, number: int) -> Any:
        models = problems.pi_camera_models(self._picamera2)
        if number >= len(models):
            raise DeviceError(
                f"There is no Pi camera {number}; `rpicam-hello --list-cameras` lists those there are. "
                + problems.RESEAT_RIBBON
            )
        self.model = models[number]
        try:
            return self._picamera2.Picamera2(number)
        except RuntimeError as error:
            raise DeviceError(
                f"Pi camera {number} would not open ({error.__cause__ or error}). "
                f"It may be in use by another program. {problems.STOP_THE_OTHER}"
            ) from None

    def _start_encoder(self) -> None:
        """Hardware up to the Pi 4, software on the Pi 5. A new encoder is the one sure way to a keyframe."""
        rate_hz = round(self.rate_hz)
        pixels_per_s = self.width * self.height * rate_hz
        self._encoder = self._picamera2.encoders.H264Encoder(
            bitrate=min(round(_BITS_PER_PIXEL * pixels_per_s), _MAX_BITS_PER_S),
            repeat=True,
            iperiod=rate_hz,
            framerate=rate_hz,
        )
        if pixels_per_s <= _PIXELS_PER_S_ON_ONE_CORE:
            self._encoder.threads = 1  # each further thread of the software encoder holds a frame back
        output = self._picamera2.outputs.Output()
        output.outputframe = self._on_packet
        try:
            self._camera.start_encoder(self._encoder, output)
        except (RuntimeError, OSError) as error:
            raise DeviceError(
                f"The H.264 encoder would not start ({error}). Try a smaller width, height or rate_hz."
            ) from None

    def _on_request(self, request: Any) -> None:
        metadata = request.get_metadata()
        self.rate_hz = 1e6 / metadata["FrameDuration"]  # a whole number of sensor lines, so not quite nominal
        picture = None
        if self._wanted is not Wanted.TIMES:
            padded = request.make_array("lores")
            picture = VideoFrame.from_numpy_buffer(padded, "yuv420p", self._picture_width)
        frame = Frame(metadata["SensorTimestamp"], metadata["ExposureTime"], picture)
        with self._lock:
            if self._encoder:
                self._in_encoder.append(frame)
            else:
                self._queue(frame)

    def _on_packet(
        self,
        data: bytes,
        keyframe: bool = True,
        timestamp_us: int = 0,
        packet: object = None,
        audio: bool = False,
    ) -> None:
        """The encoder may skip frames, so packets are matched by time, which it counts from its first."""
        with self._lock:
            sensor_ns = 1000 * (self._encoder.firsttimestamp + timestamp_us)
            while self._in_encoder and self._in_encoder[0].host_ns < sensor_ns + 2000:
                frame = self._in_encoder.popleft()
                if frame.host_ns > sensor_ns - 2000:
                    self._unbroken |= keyframe
                    frame = replace(frame, packet=data if self._unbroken else None, keyframe=keyframe)
                self._queue(frame)

    def _queue(self, frame: Frame) -> None:
        if self._ready.qsize() < _MAX_WAITING_FRAMES:
            self._ready.put(frame)
        else:
            self._unbroken = False


def _configuration(camera: Any, settings: CameraSettings, picture_size: tuple[int, int]) -> Any:
    size = settings.width, settings.height
    mode = _widest_mode(camera.sensor_modes, settings)
    controls: dict[str, object] = {"FrameDurationLimits": (round(1e6 / settings.rate_hz),) * 2}
    if settings.mains_hz and "AeFlickerMode" in camera.camera_controls:
        controls |= {"AeFlickerMode": _FLICKER_MANUAL, "AeFlickerPeriod": 500_000 // settings.mains_hz}
    return camera.create_video_configuration(
        main={"size": size, "format": "YUV420"},
        lores={"size": tuple(map(min, size, picture_size)), "format": "YUV420"},
        sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
        controls=controls,
        buffer_count=_BUFFERS,
        display=None,
        queue=False,
    )


def _widest_mode(modes: list[dict[str, Any]], settings: CameraSettings) -> dict[str, Any]:
    """Left to itself, libcamera serves a small picture from a small part of the sensor, like a zoom lens."""
    modes = [mode for mode in modes if "fps" in mode]  # picamera2 gives only the name of a format not raw
    fit = [
        mode
        for mode in modes
        if mode["fps"] >= settings.rate_hz
        and mode["size"][0] >= settings.width
        and mode["size"][1] >= settings.height
    ]
    if not fit:
        offers = sorted({"{}x{} at {:.0f}".format(*mode["size"], mode["fps"] // 1) for mode in modes})
        raise DeviceError(
            f"Camera '{settings.name}' cannot give {settings.width}x{settings.height} at {settings.rate_hz} "
            f"frames a second. Its limits are {', '.join(offers)}."
        )

    def merit(mode: dict[str, Any]) -> tuple[int, int, int]:
        _, _, crop_width, crop_height = mode["crop_limits"]
        # A binned mode may lose a few rows, and has less noise for it.
        return round(crop_width * crop_height / 1e6), -mode["size"][0], mode["bit_depth"]

    return max(fit, key=merit)
