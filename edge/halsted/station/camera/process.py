"""A camera's own process."""

import ctypes
import os
import signal
import sys
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection

from halsted.devices.camera.pi import PiCamera
from halsted.devices.camera.replay import Replay
from halsted.devices.camera.settings import CameraSettings
from halsted.devices.camera.source import Frame, Source, Wanted
from halsted.devices.camera.usb import UsbCamera
from halsted.errors import HalstedError
from halsted.features.vision.spec import analysis_size
from halsted.raw import Link
from halsted.station.camera.live_vision import Job, LiveVision
from halsted.station.camera.messages import Begin, Captured, Command, Failed, Opened, Report, Watch
from halsted.station.camera.preview import Preview
from halsted.station.child import parent_channel

_PR_SET_PDEATHSIG = 1


class Capture:
    """`run` has the main thread. `obey` has another, so that a take can end while the camera hangs."""

    def __init__(self, connection: "Connection[Report, Command]") -> None:
        self._connection = connection
        self._sending = threading.Lock()
        self._asked: tuple[Begin, Job] | None = None
        self._vision: LiveVision | None = None
        self._preview = Preview(self.send)

    def obey(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                command = self._connection.recv()
                if isinstance(command, Watch):
                    self._preview.watch()
                    continue
                ended = self._asked
                self._asked = (command, Job(command.from_ns)) if isinstance(command, Begin) else None
                if ended and self._vision:
                    self._vision.finish(ended[1])
        os._exit(0)

    def run(self, name: str, source: Source) -> None:
        details: dict[str, str | float] = {
            "model": source.model,
            "width": source.width,
            "height": source.height,
        }
        link = Link(source=name, kind="video", transport="camera", rate_hz=source.rate_hz, details=details)
        self.send(Opened(link))
        running: tuple[Begin, Job] | None = None
        idle = Wanted.TIMES
        for frame in source.frames():
            # Loading numba competes with capture, so it waits until the camera has shown that it works.
            self._vision = self._vision or LiveVision(source, self.send)
            take = None
            if running and _serves(frame, running[0]):
                take = running[0].from_ns
                self._vision.push(running[1], frame)
            self.send(Captured(take, frame.host_ns, frame.exposure_us, frame.packet, frame.keyframe))
            self._preview.offer(frame)
            asked = self._asked
            next_ns = frame.host_ns + 1e9 / source.rate_hz
            if asked is not running and (asked is None or next_ns >= asked[0].from_ns):
                running = asked
                source.want(_wanted(asked[0]) if asked else idle)
            elif not running and self._preview.watched != (idle is Wanted.PICTURES):
                idle = Wanted.PICTURES if idle is Wanted.TIMES else Wanted.TIMES
                source.want(idle)

    def send(self, report: Report) -> None:
        with self._sending, suppress(OSError):  # `obey` notices that the station has gone
            self._connection.send(report)


def _serves(frame: Frame, take: Begin) -> bool:
    return (frame.packet if take.store_video else frame.picture) is not None


def _wanted(take: Begin) -> Wanted:
    return Wanted.PACKETS if take.store_video else Wanted.PICTURES


def _open(settings: CameraSettings) -> Source:
    if settings.file:
        return Replay(settings.file)
    if settings.usb:
        return UsbCamera(settings.usb, settings)
    return PiCamera(settings, analysis_size(settings.width, settings.height))


def main() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    # systemd signals the whole service, and the station needs this process to finish its recording.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    # Capture takes the interpreter lock many times a frame, and must not wait 5 ms each time numba compiles.
    sys.setswitchinterval(0.0005)
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:WARN")
    settings = CameraSettings.model_validate_json(sys.argv[2])
    capture = Capture(parent_channel())
    threading.Thread(target=capture.obey, daemon=True).start()
    try:
        capture.run(settings.name, _open(settings))
    except HalstedError as error:
        capture.send(Failed(str(error)))
    except Exception as error:
        traceback.print_exc()
        capture.send(Failed(f"Camera '{settings.name}' failed: {error!r}."))
    os._exit(1)  # picamera2's own clean-up can hang


if __name__ == "__main__":
    main()
