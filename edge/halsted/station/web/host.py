"""The station's side of its page.

The station only holds the port. The first visitor starts the server's process, which ends again when nobody
has come for a while, so an unwatched station pays nothing for its page.
"""

import contextlib
import logging
import os
import select
import socket
import sys
import threading
from collections.abc import Callable, Mapping
from multiprocessing.reduction import send_handle
from typing import Any

from halsted.durable import write_file
from halsted.errors import HalstedError
from halsted.station.child import Child
from halsted.station.config import StationConfig
from halsted.station.web.accounts import FIRST_ACCOUNT, Accounts

log = logging.getLogger(__name__)

RETRY_AFTER_S = 2.0

Operations = Mapping[str, Callable[..., Any]]


class Page:
    def __init__(self, config: StationConfig) -> None:
        self.problem: str | None = None
        self._config = config
        self._closing = threading.Event()
        self._sending = threading.Lock()
        self._thread = threading.Thread(target=self._run, name="page", daemon=True)

    def open(self, operations: Operations) -> None:
        self._operations = operations
        self._wakeup, self._waker = socket.socketpair()
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._waker.close()
        self._thread.join(5)
        self._wakeup.close()

    def _run(self) -> None:
        web = self._config.web
        while not self._closing.is_set():
            try:
                self._make_first_account()
                with web.listen() as port:
                    log.info("The page is at %s", web.url)
                    self.problem = None
                    while self._wait_for(port):
                        self._serve(port)
            except OSError as error:
                cause = os.strerror(error.errno or 0)
                self._fail(
                    f"The page cannot be served on port {web.port}: {cause}. See [web] in the station file."
                )
            except HalstedError as error:
                self._fail(f"The page cannot be served: {error}")

    def _fail(self, problem: str) -> None:
        if problem != self.problem:
            log.warning(problem)
        self.problem = problem
        self._closing.wait(RETRY_AFTER_S)

    def _wait_for(self, readable: Any) -> bool:
        select.select([readable, self._wakeup], [], [])
        return not self._closing.is_set()

    def _make_first_account(self) -> None:
        """Anything but a terminal may be a log, so the password goes to a file that its first use deletes."""
        accounts = Accounts(self._config.data_dir)
        if not accounts.users():
            password = accounts.set_password(FIRST_ACCOUNT, "admin")
            write_file(accounts.first_password, f"{password}\n".encode())
            accounts.first_password.chmod(0o600)
            if sys.stderr.isatty():
                print(f"Log in as {FIRST_ACCOUNT}, with the password {password}", file=sys.stderr)
            else:
                log.info("Log in as %s, with the password in %s", FIRST_ACCOUNT, accounts.first_password)

    def _serve(self, port: socket.socket) -> None:
        child = Child("halsted.station.web.process")
        try:
            child.channel.send(self._config)
            send_handle(child.channel, port.fileno(), 0)
            while self._wait_for(child.channel) and (call := child.channel.recv()):
                if isinstance(call, HalstedError):
                    raise call
                # A start may wait for devices, and the status must not wait for it.
                threading.Thread(target=self._answer, args=(child, *call), daemon=True).start()
        except (EOFError, ConnectionError):
            self._fail("The page's server died. The next visitor starts it again.")
            self.problem = None
        finally:
            child.kill()

    def _answer(self, child: Child, number: int, name: str, arguments: tuple[Any, ...]) -> None:
        try:
            answer = self._operations[name](*arguments)
        except HalstedError as error:
            answer = error
        except Exception:
            log.exception("The page's request '%s' failed.", name)
            answer = HalstedError("The station failed; see its log.")
        with self._sending, contextlib.suppress(OSError):
            child.channel.send((number, answer))
