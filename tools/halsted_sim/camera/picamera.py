"""A stand-in for the Picamera2 class, as awkward as a real camera. Encoders and outputs are picamera2's own.

picamera2 must be installed, though none of its dependencies: `pip install --no-deps picamera2`.
"""

import importlib
import itertools
import json
import queue
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar, Self
from unittest.mock import MagicMock

import numpy as np
from numpy.typing import NDArray

from halsted_sim.camera import card

EXPOSURE_US = 9_994
_LINE_US = 19  # the frame period is a whole number of these
_MISSING_HERE = (
    "libcamera prctl kms pykms libarchive simplejpeg piexif pidng pidng.camdefs pidng.core PIL OpenEXR Imath "
    "tqdm jsonschema videodev2"
)


@dataclass(frozen=True)
class Quirks:
    pi: int = 5
    cameras: int = 1
    busy: bool = False
    flicker_control: bool = True
    lose_every: int = 0  # frames that the sensor skips
    encoder_skips_every: int = 0  # frames that a Pi 4's encoder gives no packet for
    stall_after: int | None = None  # frames, as with a loose ribbon: no error, and no more frames
    stop_hangs: bool = False


def plug_in(folder: Path, quirks: Quirks) -> None:
    """A process with this folder on its PYTHONPATH gets the stand-in, which notes its configuration there."""
    (folder / "picamera2.py").write_text(
        f"from {__name__} import Quirks, install\ninstall({str(folder)!r}, {quirks!r})\n"
    )


def install(folder: str, quirks: Quirks) -> None:
    sys.path.remove(folder)
    del sys.modules["picamera2"]
    sys.modules.update({name: MagicMock() for name in _MISSING_HERE.split()})
    for name in ("Transform", "ColorSpace", "Size", "Rectangle"):
        spaces = dict.fromkeys(("Sycc", "Smpte170m", "Rec709"), staticmethod(MagicMock()))
        setattr(sys.modules["libcamera"], name, type(name, (), {"__init__": lambda *_, **__: None, **spaces}))
    real: Any = importlib.import_module("picamera2")
    Picamera2.quirks, Picamera2.folder = quirks, Path(folder)
    real.Picamera2 = Picamera2
    real.encoders.libav_h264_encoder.MappedArray = _MappedArray
    software = real.encoders.LibavH264Encoder
    real.encoders.H264Encoder = software if quirks.pi == 5 else type("H264Encoder", (_Hardware, software), {})


def period_us(rate_hz: float) -> int:
    return round(1e6 / rate_hz) // _LINE_US * _LINE_US


class _Request:
    """One frame's buffers. They return to the pool when the last holder lets go."""

    def __init__(
        self, number: int, frame_us: int, streams: dict[str, Any], pool: threading.Semaphore
    ) -> None:
        self._number, self._streams, self._pool = number, streams, pool
        self._holders = 1
        sensor_ns = number * frame_us * 1000 + 437
        self._metadata = {
            "SensorTimestamp": sensor_ns,
            "FrameDuration": frame_us,
            "ExposureTime": EXPOSURE_US,
        }
        self.request = SimpleNamespace(
            metadata={sys.modules["libcamera"].controls.SensorTimestamp: sensor_ns}
        )

    def get_metadata(self) -> dict[str, int]:
        return self._metadata

    def make_array(self, name: str) -> NDArray[np.uint8]:
        (width, height), stride = self._streams[name]["size"], self._streams[name]["stride"]
        padded = np.full((height * 3 // 2, stride), 128, np.uint8)
        padded[:height] = 255
        padded[:height, :width] = card.draw(self._number % card.NUMBERS, width, height)
        return padded

    def acquire(self) -> None:
        self._holders += 1

    def release(self) -> None:
        self._holders -= 1
        if self._holders < 0:
            raise RuntimeError("released twice")
        if not self._holders:
            self._pool.release()


class _MappedArray:
    def __init__(self, request: _Request, stream: str) -> None:
        self.array = request.make_array(stream)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass


class _Hardware:
    """Makes the software encoder act as a Pi 4's: its packets come late, on its own thread, or not at all."""

    def _start(self: Any) -> None:
        super()._start()  # type: ignore[misc]
        self._waiting: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def _encode(self: Any, stream: str, request: _Request) -> None:
        request.acquire()
        self._waiting.put((stream, request))

    def _work(self: Any) -> None:
        skip_every = Picamera2.quirks.encoder_skips_every
        for count, (stream, request) in enumerate(iter(self._waiting.get, None), 1):
            time.sleep(0.01)
            if not skip_every or count % skip_every:
                super()._encode(stream, request)  # type: ignore[misc]
            request.release()

    def _stop(self: Any) -> None:
        self._waiting.put(None)
        self._thread.join()
        super()._stop()  # type: ignore[misc]


class Picamera2:
    quirks: ClassVar[Quirks]
    folder: ClassVar[Path]
    # Those of a Camera Module 2, and a format that is not raw, which picamera2 lists by name alone.
    sensor_modes: ClassVar = [
        {"format": "RGB888"},
        {"size": (640, 480), "bit_depth": 10, "fps": 206.65, "crop_limits": (1000, 752, 1280, 960)},
        {"size": (1640, 1232), "bit_depth": 10, "fps": 41.85, "crop_limits": (0, 0, 3280, 2464)},
        {"size": (1920, 1080), "bit_depth": 10, "fps": 47.57, "crop_limits": (680, 692, 1920, 1080)},
        {"size": (3280, 2464), "bit_depth": 10, "fps": 21.19, "crop_limits": (0, 0, 3280, 2464)},
    ]

    @classmethod
    def global_camera_info(cls) -> list[dict[str, str]]:
        ribbon = [
            {"Model": "imx219", "Id": f"/base/soc/i2c@{n}/imx219@10"} for n in range(cls.quirks.cameras)
        ]
        return [*ribbon, {"Model": "Webcam", "Id": "/base/scb/pcie@7d500000/usb@0,0-1.1:1.0-046d:0825"}]

    def __init__(self, camera_num: int = 0) -> None:
        if self.quirks.busy:
            raise RuntimeError("Camera __init__ sequence did not complete.") from RuntimeError(
                "resource busy"
            )
        flicker = ["AeFlickerMode", "AeFlickerPeriod"] if self.quirks.flicker_control else []
        self.camera_controls = dict.fromkeys(["FrameDurationLimits", "ExposureTime", *flicker])
        self.post_callback: Any = None
        self._number = camera_num
        self._encoders: set[Any] = set()
        self._lock = threading.Lock()

    def create_video_configuration(self, **configuration: Any) -> dict[str, Any]:
        return {"buffer_count": 6, **configuration}

    def configure(self, configuration: dict[str, Any]) -> None:
        main, lores = configuration["main"], configuration["lores"]
        if unknown := configuration["controls"].keys() - self.camera_controls.keys():
            raise RuntimeError(f"Control {unknown} is not advertised by libcamera")
        if np.any(np.greater(lores["size"], main["size"])):
            raise RuntimeError("lores stream dimensions may not exceed main stream")
        alignment = 128 if self.quirks.pi == 5 else 64
        for stream in (main, lores):
            if (
                stream["format"] != "YUV420"
                or type(stream["size"]) is not tuple
                or np.any(np.mod(stream["size"], 2))
            ):
                raise RuntimeError(f"Bad stream {stream}")
            stream["stride"] = -(-stream["size"][0] // alignment) * alignment
        self._configuration = configuration
        (self.folder / f"configuration{self._number}.json").write_text(json.dumps(configuration))

    def camera_configuration(self) -> dict[str, Any]:
        return self._configuration

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def start_encoder(self, encoder: Any, output: Any) -> None:
        main = self._configuration["main"]
        encoder.output, encoder.name = output, "main"
        encoder.size, encoder.format, encoder.stride = main["size"], main["format"], main["stride"]
        encoder.start()
        with self._lock:
            self._encoders.add(encoder)

    def stop_encoder(self, encoder: Any) -> None:
        if self.quirks.stop_hangs:
            threading.Event().wait()
        encoder.stop()
        with self._lock:
            self._encoders.remove(encoder)

    def _run(self) -> None:
        """A frame's number is its timestamp in frame periods. As on a Pi, an exception ends this thread."""
        frame_us = period_us(1e6 / self._configuration["controls"]["FrameDurationLimits"][0])
        pool = threading.Semaphore(self._configuration["buffer_count"])
        numbers = itertools.count(time.monotonic_ns() // (1000 * frame_us))
        for number in itertools.islice(numbers, self.quirks.stall_after):
            time.sleep(max(0, (number + 1) * frame_us / 1e6 - time.monotonic()))
            skipped = self.quirks.lose_every and number % self.quirks.lose_every == 0
            if not skipped and pool.acquire(blocking=False):
                request = _Request(number, frame_us, self._configuration, pool)
                with self._lock:
                    self.post_callback(request)
                    for encoder in self._encoders:
                        encoder.encode("main", request)
                request.release()
