"""Keeps one device streaming while it is wanted, whatever happens to it."""

import logging
import threading
import time
from collections.abc import Callable

from halsted.devices.feed import FLASH_FOR_S, Feed, Health
from halsted.errors import DeviceError
from halsted.raw import Link, Rows

log = logging.getLogger(__name__)

RETRY_AFTER_S = 0.5
STOP_WITHIN_S = 5.0


class Supervisor:
    def __init__(
        self, name: str, driver: Callable[[Feed], None], on_rows: Callable[[Link, Rows], None]
    ) -> None:
        self.name = name
        self._driver = driver
        self._on_rows = on_rows
        self._feed = Feed(on_rows)
        self._feed.stop.set()
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    def wake(self) -> None:
        with self._lock:
            if self._feed.stop.is_set():
                battery_percent = self._feed.battery_percent
                self._feed = Feed(self._on_rows)
                self._feed.battery_percent = battery_percent
                arguments = (self._feed, self._thread)
                self._thread = threading.Thread(target=self._run, args=arguments, name=self.name, daemon=True)
                self._thread.start()

    def rest(self) -> None:
        self._feed.stop.set()

    def beep(self, times: int) -> None:
        self._feed.beeps = times

    def flash(self) -> None:
        self._feed.flash_until_s = time.monotonic() + FLASH_FOR_S

    def stop_flashing(self) -> None:
        """Waits for the last command, which on some links interrupts the stream."""
        self._feed.flash_until_s, deadline_s = 0, time.monotonic() + RETRY_AFTER_S
        while self._feed.lit is not None and time.monotonic() < deadline_s:
            time.sleep(0.01)

    def join(self) -> None:
        if self._thread:
            self._thread.join(STOP_WITHIN_S)

    def health(self) -> Health:
        return self._feed.health()

    def _run(self, feed: Feed, earlier: threading.Thread | None) -> None:
        if earlier:
            earlier.join()  # it may still be letting go of the device
        while not feed.stop.is_set():
            try:
                self._driver(feed)
            except Exception as error:  # a bug in one driver must not end the others' recording
                expected = isinstance(error, DeviceError)
                problem = str(error) if expected else f"The driver failed: {error!r}"
                if problem != feed.health().problem and not feed.stop.is_set():
                    log.warning("%s: %s", self.name, problem, exc_info=not expected)
                feed.fail(problem)
            feed.stop.wait(RETRY_AFTER_S)
