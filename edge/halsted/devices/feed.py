"""What a driver hands its samples and its troubles to."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from halsted.raw import Link, Rows

# Long enough for a BLE burst to be retried, short enough that the status shows silence within 2 s.
SILENT_AFTER_S = 1.0
FLASH_FOR_S = 5.0

State = Literal["standby", "connecting", "streaming", "silent", "absent"]


class Stopped(Exception):
    """Unwinds a driver that was told to stop while it was waiting for its device."""


@dataclass(frozen=True)
class Health:
    state: State
    problem: str | None = None
    warnings: tuple[str, ...] = ()
    battery_percent: int | None = None
    sensors: dict[str, State] = field(default_factory=dict)  # by source; a tracker has several


class Feed:
    """A driver is a function `stream(settings, feed)`, run on a thread of its own.

    It connects, calls `deliver` as samples arrive, and returns soon after `stop` is set, leaving the device
    idle. When the device is absent, fails or stays silent it raises DeviceError, and is called again.
    No method here blocks.
    """

    def __init__(self, on_rows: Callable[[Link, Rows], None]) -> None:
        self.stop = threading.Event()
        self.battery_percent: int | None = None
        self.beeps = 0  # asked of a device that can beep; its driver sets it back to 0
        self.flash_until_s = 0.0
        self.lit: bool | None = None  # what its driver last made of `light`
        self._on_rows = on_rows
        self._heard_s: dict[str, float] = {}
        self._warnings: dict[str, str] = {}
        self._problem: str | None = None

    @property
    def light(self) -> bool | None:
        """Whether the device's light should be on now. None leaves it to the device."""
        left_s = self.flash_until_s - time.monotonic()
        return left_s % 1 >= 0.5 if left_s > 0 else None

    def deliver(self, link: Link, rows: Rows) -> None:
        self._heard_s[link.source] = time.monotonic()
        self._problem = None
        self._on_rows(link, rows)

    def warn(self, key: str, text: str | None) -> None:
        """Shows the text until it is replaced, or cleared with None."""
        if text is None:
            self._warnings.pop(key, None)
        else:
            self._warnings[key] = text

    def fail(self, problem: str) -> None:
        self._problem = problem

    def health(self) -> Health:
        now_s = time.monotonic()
        sensors: dict[str, State] = {
            source: "streaming" if now_s - heard_s < SILENT_AFTER_S else "silent"
            for source, heard_s in self._heard_s.copy().items()
        }
        problem = self._problem
        state: State
        if self.stop.is_set():
            state, sensors = "standby", {}
        elif problem:
            state, sensors = "absent", {}
        elif not sensors:
            state = "connecting"
        else:
            state = "streaming" if "streaming" in sensors.values() else "silent"
        return Health(state, problem, tuple(self._warnings.copy().values()), self.battery_percent, sensors)
