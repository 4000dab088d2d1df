"""The station's handle on a camera's process. Nothing here waits without a limit."""

import os
import select
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from halsted.devices.camera.settings import CameraSettings
from halsted.errors import DeviceError
from halsted.station.camera.messages import Command, Report

_MESSAGE_WITHIN_S = 3
_DIES_WITHIN_S = 1


class Child:
    def __init__(self, settings: CameraSettings) -> None:
        self._name = settings.name
        ours, theirs = socket.socketpair()
        with ours, theirs:
            # A process can freeze in the middle of a message.
            for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
                ours.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", _MESSAGE_WITHIN_S, 0))
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "halsted.station.camera.process", settings.model_dump_json()],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env={"LIBCAMERA_LOG_LEVELS": "*:WARN", **os.environ, "OPENBLAS_NUM_THREADS": "1"},
                process_group=0,  # out of Ctrl-C's reach
            )
            self._connection: Connection[Command, Report] = Connection(ours.detach())
        self._readable = select.poll()  # Connection.poll would build one of these for every frame
        self._readable.register(self._connection, select.POLLIN)

    def send(self, command: Command) -> None:
        with suppress(OSError):  # `receive` reports a process that has gone
            self._connection.send(command)

    def receive(self, timeout_s: float) -> Report | None:
        try:
            return self._connection.recv() if self._readable.poll(1000 * timeout_s) else None
        except (EOFError, OSError):
            raise DeviceError(f"The process of camera '{self._name}' died. The log may say why.") from None

    def kill(self) -> None:
        self._process.kill()
        self._connection.close()
        with suppress(subprocess.TimeoutExpired):  # one that is stuck in the kernel cannot be killed
            self._process.wait(_DIES_WITHIN_S)
