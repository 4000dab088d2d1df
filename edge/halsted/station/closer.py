"""Closes a recording's files on a thread of its own, and keeps trying until the disk has taken them."""

import logging
import threading
import time
from collections.abc import Callable

from halsted.errors import HalstedError
from halsted.station.session import Session
from halsted.station.store import on_disk

log = logging.getLogger(__name__)

RETRY_AFTER_S = 1.0


class Closer:
    def __init__(self, session: Session, then: Callable[[], None]) -> None:
        self._session = session
        self._then = then
        self._cause: str | None = None
        self._tried = threading.Event()
        self._done = threading.Event()
        threading.Thread(target=self._run, name="closer", daemon=True).start()

    @property
    def problem(self) -> str | None:
        return None if self._done.is_set() or not self._cause else self._not_stored()

    def wait(self, within_s: float) -> None:
        """Raises unless the recording is whole on the disk."""
        self._tried.wait(within_s)
        if not self._done.is_set():
            raise HalstedError(self._not_stored())

    def _not_stored(self) -> str:
        return (
            f"{self._cause or 'The disk has stalled.'} The end of {self._session.folder.name} is in memory, "
            "and will be stored as soon as the disk allows. Do not switch off."
        )

    def _run(self) -> None:
        while True:
            try:
                with on_disk("Cannot write the manifest"):
                    self._session.close()
                break
            except HalstedError as error:
                if str(error) != self._cause:
                    self._cause = str(error)
                    log.error(self._not_stored())
                self._tried.set()
                time.sleep(RETRY_AFTER_S)
        try:
            self._then()
        finally:
            self._done.set()
            self._tried.set()
