"""Deletes old recordings, or only their video, where the station file asks for it.

A Pi's date can be wrong by years, so a recording is only as old as it can be shown to be: the time for which
the station has run since, or the calendar time between two moments at which the date was being kept right.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from halsted.durable import write_file
from halsted.errors import HalstedError, InputError
from halsted.limits import DAY_S
from halsted.recording.manifest import read_manifest, video_file
from halsted.station.config import RetentionSettings
from halsted.station.opening import wall_clock
from halsted.station.records import Records
from halsted.station.store import CACHE, Store
from halsted.versions import Damaged, read_stored

log = logging.getLogger(__name__)

SWEEP_EVERY_S = 600.0


class _Age(BaseModel):
    running_s: float = 0
    since_unix_s: float | None = None  # a true date at which it was there already
    video_gone: bool = False


class _Ages(BaseModel):
    format: Literal[1] = 1
    ages: dict[str, _Age] = {}  # by recording


class Retention:
    def __init__(
        self,
        rule: RetentionSettings,
        store: Store,
        records: Records,
        monotonic_s: Callable[[], float] = time.monotonic,
        date: Callable[[], tuple[str, bool]] = wall_clock,
    ) -> None:
        self._rule = rule
        self._store = store
        self._records = records
        self._monotonic_s = monotonic_s
        self._date = date
        self._path = store.folder / "ages.json"
        self._swept_s: float | None = None
        self._boot_unix_s: float | None = None  # taken once, so that no later step of the date counts

    def keep_sweeping(self, closing: threading.Event) -> None:
        while not closing.is_set():
            try:
                if not self._records.open_folder:  # deleting can hold a memory card up for seconds
                    self.sweep()
            except (HalstedError, OSError) as error:
                log.warning("Old recordings could not be deleted: %s", error)
            closing.wait(SWEEP_EVERY_S)

    def sweep(self) -> None:
        now_s, (date, trusted) = self._monotonic_s(), self._date()
        if trusted and self._boot_unix_s is None:
            self._boot_unix_s = datetime.fromisoformat(date).timestamp() - now_s
        now_unix_s = None if self._boot_unix_s is None else self._boot_unix_s + now_s
        known, ages = self._read(), {}
        for folder in sorted(self._store.recordings.glob("[0-9]*")):
            if age := known.get(folder.name):
                age.running_s += 0 if self._swept_s is None else now_s - self._swept_s
            else:
                age = _Age(since_unix_s=_started_unix_s(folder) if self._swept_s is None else None)
            age.since_unix_s = age.since_unix_s or now_unix_s
            ages[folder.name] = age
            calendar_s = now_unix_s - age.since_unix_s if now_unix_s and age.since_unix_s else 0
            with suppress(InputError):  # it is being recorded, or cannot be read
                self._apply(folder, age, max(age.running_s, calendar_s) / DAY_S)
        write_file(self._path, _Ages(ages=ages).model_dump_json().encode())
        self._swept_s = now_s
        self._store.remove_condemned()

    def _read(self) -> dict[str, _Age]:
        try:
            return read_stored(self._path, _Ages).ages
        except (FileNotFoundError, Damaged):
            return {}

    def _apply(self, folder: Path, age: _Age, days: float) -> None:
        whole, video = days >= self._rule.recordings_days, days >= self._rule.video_days
        if (whole or (video and not age.video_gone)) and not self._store.owes_result(folder):
            with self._records.undisturbed(folder):
                if whole:
                    self._store.condemn(folder)
                    log.info("%s is deleted, after %d days.", folder.name, days)
                else:
                    _delete_video(folder, days)
                    age.video_gone = True
            for played in (self._store.folder / CACHE).glob("*.mp4"):  # the page's copies
                played.unlink(missing_ok=True)


def _started_unix_s(folder: Path) -> float | None:
    with suppress(InputError, ValueError):
        manifest = read_manifest(folder)
        if manifest.clock_trusted and manifest.started_at:
            return datetime.fromisoformat(manifest.started_at).timestamp()
    return None


def _delete_video(folder: Path, days: float) -> None:
    """The interest points stay, so it can still be graded and trained on."""
    if files := list(folder.rglob("*" + video_file(""))):
        for path in files:
            path.unlink()
        manifest = read_manifest(folder)
        manifest.notes.append(
            f"The video was deleted after {days:.0f} days, by the station's retention rule."
        )
        manifest.save(folder)
