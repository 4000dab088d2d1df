"""Watches the data disk from a thread of its own, since a disk can hang whoever touches it."""

import errno
import os
import shutil
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

State = Literal["ok", "low", "full", "stalled", "read-only", "missing"]

LOOK_EVERY_S = 0.5
WRITE_EVERY_S = 5.0
STALLED_AFTER_S = 5.0
# Room is counted in blocks, which are smaller on a disk of under 4 GB. One holds about two hours of sensors.
_BLOCK_BYTES = 64 << 20
_LOW, _TO_START, _FOR_VIDEO = 32, 8, 3
_PROBLEMS: dict[State, str] = {
    "low": "The disk is nearly full. Download recordings, and erase them here.",
    "full": "The disk is full, so no new recording can start. Download recordings, and erase them here.",
    "stalled": "The disk has stalled. Samples wait in memory, so do not switch off. Check its cable.",
    "read-only": "The disk has become read-only. Samples wait in memory, so mend it without switching off.",
    "missing": "The disk is not mounted. Samples wait in memory, so mount it again without switching off.",
}


@dataclass(frozen=True)
class Condition:
    state: State
    free_mb: int | None = None  # to two figures, since the status is sent whenever it changes
    room_for_video: bool = True

    @property
    def usable(self) -> bool:
        return self.state in ("ok", "low")

    @property
    def problem(self) -> str | None:
        return _PROBLEMS.get(self.state)


class Disk:
    """While `recording`, it holds a block in reserve, and lets it go if anything else fills the disk."""

    def __init__(self, lock: Path) -> None:
        self.recording = False
        self._lock = lock  # it is there exactly when the right disk is
        self._reserve = lock.with_name("reserve")
        self._written_s = -WRITE_EVERY_S
        self._closing = threading.Event()
        self._seen, self._seen_s = self._look(), time.monotonic()
        threading.Thread(target=self._run, name="disk", daemon=True).start()

    @property
    def condition(self) -> Condition:
        return Condition("stalled") if time.monotonic() - self._seen_s > STALLED_AFTER_S else self._seen

    def close(self) -> None:
        self._closing.set()
        if self.condition.state != "stalled":
            with suppress(OSError):
                self._reserve.unlink()

    def _run(self) -> None:
        while not self._closing.wait(LOOK_EVERY_S):
            self._seen, self._seen_s = self._look(), time.monotonic()

    def _look(self) -> Condition:
        try:
            total, _, free = shutil.disk_usage(self._lock)
            block_bytes = min(_BLOCK_BYTES, total // 64)
            blocks = free / max(1, block_bytes)
            if not self.recording or (blocks < 1 and not self._seen.room_for_video):
                self._reserve.unlink(missing_ok=True)
            elif blocks > _FOR_VIDEO + 1 and not self._reserve.exists():
                with self._reserve.open("wb") as file:
                    os.posix_fallocate(file.fileno(), 0, block_bytes)
            self._try_writing()
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                return Condition("full", 0, room_for_video=False)
            return Condition("read-only" if error.errno in (errno.EROFS, errno.EACCES) else "missing")
        state: State = "full" if blocks < _TO_START else "low" if blocks < _LOW else "ok"
        return Condition(state, int(float(f"{free / 1e6:.2g}")), blocks >= _FOR_VIDEO)

    def _try_writing(self) -> None:
        with self._lock.open("r+b", buffering=0) as file:
            if time.monotonic() - self._written_s >= WRITE_EVERY_S:
                file.write(b"\n")
                os.fdatasync(file.fileno())
                self._written_s = time.monotonic()
