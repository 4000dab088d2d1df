"""A TCP link on loopback that can be cut."""

import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from select import select
from typing import Any

from halsted_sim.broker import HOST


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, to_port: int) -> None:
        super().__init__((HOST, 0), socketserver.BaseRequestHandler)
        self.port: int = self.server_address[1]
        self._to_port = to_port
        self._cut = False
        threading.Thread(target=self.serve_forever, name="relay", daemon=True).start()

    @contextmanager
    def cut(self) -> Iterator[None]:
        self._cut = True
        try:
            yield
        finally:
            self._cut = False

    def finish_request(self, request: Any, _: object) -> None:
        with suppress(OSError), socket.create_connection((HOST, self._to_port)) as onward:
            while not self._cut:
                for end in select([request, onward], [], [], 0.2)[0]:
                    if not (data := end.recv(1 << 16)) or self._cut:
                        return
                    (onward if end is request else request).sendall(data)
