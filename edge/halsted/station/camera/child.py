"""The station's handle on a camera's process. Nothing here waits without a limit."""

import select
import socket
import struct
from contextlib import suppress

from halsted.devices.camera.settings import CameraSettings
from halsted.errors import DeviceError
from halsted.station import child
from halsted.station.camera.messages import Command, Report

_MESSAGE_WITHIN_S = 3


class Child(child.Child):
    def __init__(self, settings: CameraSettings) -> None:
        super().__init__("halsted.station.camera.process", settings.model_dump_json())
        self._name = settings.name
        with socket.fromfd(self.channel.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as channel:
            # A process can freeze in the middle of a message.
            for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
                channel.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", _MESSAGE_WITHIN_S, 0))
        self._readable = select.poll()  # Connection.poll would build one of these for every frame
        self._readable.register(self.channel, select.POLLIN)

    def send(self, command: Command) -> None:
        with suppress(OSError):  # `receive` reports a process that has gone
            self.channel.send(command)

    def receive(self, timeout_s: float) -> Report | None:
        try:
            return self.channel.recv() if self._readable.poll(1000 * timeout_s) else None
        except (EOFError, OSError):
            raise DeviceError(f"The process of camera '{self._name}' died. The log may say why.") from None
