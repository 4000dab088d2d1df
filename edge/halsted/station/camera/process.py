"""A camera's own process. Its standard input is a socket to the station."""

import ctypes
import os
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from halsted.devices.camera.replay import Replay
from halsted.devices.camera.settings import CameraSettings
from halsted.devices.camera.source import Frame, Source, Wanted
from halsted.errors import HalstedError
from halsted.raw import Link
from halsted.station.camera.messages import Begin, Captured, Command, Failed, Opened, Report

_PR_SET_PDEATHSIG = 1


class Capture:
    def __init__(self, connection: "Connection[Report, Command]") -> None:
        self._connection = connection
        self._take: Begin | None = None

    def obey(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                command = self._connection.recv()
                self._take = command if isinstance(command, Begin) else None
        os._exit(0)

    def run(self, name: str, source: Source) -> None:
        details: dict[str, str | float] = {
            "model": source.model,
            "width": source.width,
            "height": source.height,
        }
        self.send(
            Opened(
                Link(source=name, kind="video", transport="camera", rate_hz=source.rate_hz, details=details)
            )
        )
        prepared: Begin | None = None
        for frame in source.frames():
            take = prepared.from_ns if prepared and _serves(frame, prepared) else None
            self.send(Captured(take, frame.host_ns, frame.exposure_us, frame.packet, frame.keyframe))
            wanted = self._take
            if wanted is not prepared and (
                wanted is None or frame.host_ns + 1e9 / source.rate_hz >= wanted.from_ns
            ):
                prepared = wanted
                source.want(_wanted(wanted))

    def send(self, report: Report) -> None:
        with suppress(OSError):
            self._connection.send(report)


def _serves(frame: Frame, take: Begin) -> bool:
    return (frame.packet if take.store_video else frame.picture) is not None


def _wanted(take: Begin | None) -> Wanted:
    if take is None:
        return Wanted.TIMES
    return Wanted.PACKETS if take.store_video else Wanted.PICTURES


def main() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    # systemd signals the whole service, and the station needs this process to finish its recording.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    settings = CameraSettings.model_validate_json(sys.argv[1])
    capture = Capture(Connection(sys.stdin.fileno()))
    threading.Thread(target=capture.obey, daemon=True).start()
    try:
        if settings.file is None:
            raise HalstedError("Only video files can be played as a camera.")
        capture.run(settings.name, Replay(settings.file))
    except HalstedError as error:
        capture.send(Failed(str(error)))


if __name__ == "__main__":
    main()
