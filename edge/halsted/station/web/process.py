"""The server's own process on a station. Nothing that a visitor does here can cost the recording a sample."""

import ctypes
import itertools
import logging
import os
import socket
import threading
import time
from concurrent.futures import Future
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from typing import Any

from halsted.errors import HalstedError
from halsted.station.child import parent_channel
from halsted.station.config import StationConfig
from halsted.station.web.accounts import Accounts
from halsted.station.web.gate import Gate
from halsted.station.web.server import Server
from halsted.station.web.station_routes import Ask, add_station

ENDS_AFTER_S = 900.0  # without a visitor. Longer than failed logins are remembered
_TIDY_EVERY_S = 3.0


class _Caller:
    """Calls the station's operations, from any number of threads at once."""

    def __init__(self, channel: Connection) -> None:
        self._channel = channel
        self._numbers = itertools.count()
        self._waiting: dict[int, Future[Any]] = {}
        self._sending = threading.Lock()
        threading.Thread(target=self._receive, daemon=True).start()

    def __call__(self, name: str, *arguments: Any) -> Any:
        with self._sending:
            number = next(self._numbers)
            future = self._waiting[number] = Future()
            self._channel.send((number, name, arguments))
        if isinstance(answer := future.result(), HalstedError):
            raise answer
        return answer

    def _receive(self) -> None:
        try:
            while True:
                number, answer = self._channel.recv()
                self._waiting.pop(number).set_result(answer)
        finally:
            os._exit(0)  # the station is gone, and its successor needs the port


def station_gate(config: StationConfig, ask: Ask) -> Gate:
    gate = Gate(Accounts(config.data_dir), config.web)
    add_station(gate, config, ask)
    return gate


def _tidy_until_unused(server: Server) -> None:
    libc = ctypes.CDLL(None)
    while time.monotonic() - server.visited_s < ENDS_AFTER_S or server.server_state.tasks:
        time.sleep(_TIDY_EVERY_S)
        libc.malloc_trim(0)  # or else the 100 MB that a long case's timeline took stay taken
    server.should_exit = True


def main() -> None:
    logging.basicConfig(format="%(message)s")
    channel = parent_channel()
    config, port = channel.recv(), socket.socket(fileno=recv_handle(channel))
    os.nice(5)
    try:
        server = Server(station_gate(config, _Caller(channel)))
    except HalstedError as error:
        channel.send(error)
        return
    threading.Thread(target=_tidy_until_unused, args=[server], daemon=True).start()
    server.serve_on(port)
    channel.send(None)


if __name__ == "__main__":
    main()
