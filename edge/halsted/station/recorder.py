"""The one recording that may be under way: its beginning, its limits and its end."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from halsted.errors import HalstedError, InputError
from halsted.raw import Link, Rows
from halsted.recording.manifest import Manifest
from halsted.station import open_case
from halsted.station.closer import Closer
from halsted.station.config import StationConfig
from halsted.station.disk import Disk
from halsted.station.records import Records
from halsted.station.rig import Rig
from halsted.station.session import Session
from halsted.station.store import Store

log = logging.getLogger(__name__)

CLOSE_WITHIN_S = 20.0
LONGEST_H = 23  # with its last restart, still within the day for which a tracker's gaps can be read
STUCK_AFTER_S = 90.0  # no operation holds the lock this long, even while every device times out


class Recorder:
    """Hold `changing` to begin or end. `on_stored` is called once a recording is whole on the disk."""

    def __init__(
        self, config: StationConfig, store: Store, records: Records, on_stored: Callable[[Path], None]
    ) -> None:
        self.session: Session | None = None
        self.changing = threading.RLock()
        self.rig = Rig(config, self._on_rows)
        self.disk = Disk(store.lock)
        self._config = config
        self._store = store
        self._records = records
        self._on_stored = on_stored
        self._closer: Closer | None = None
        self._unstuck_s = time.monotonic()

    @property
    def problems(self) -> list[str | None]:
        parts = (self.disk.condition, self._closer, self.session)
        return [part.problem for part in parts if part]

    @property
    def making_progress(self) -> bool:
        """False when a restart would help. It would not help a disk, and would lose what is in memory."""
        session = self.session
        unstuck = time.monotonic() - self._unstuck_s < STUCK_AFTER_S or not self.disk.condition.usable
        return unstuck and (not session or session.writing)

    def running(self) -> Session:
        if session := self.session:
            return session
        raise InputError("Nothing is being recorded.")

    def check_free(self) -> None:
        if self.session:
            raise InputError(f"{self.session.folder.name} is being recorded. Stop it first.")
        self.check_disk()
        self.await_stored()

    def check_disk(self) -> None:
        if not (disk := self.disk.condition).usable:
            raise HalstedError(f"A recording cannot be started. {disk.problem}")

    def resume(self) -> None:
        """Carries on with the open case, if there is one."""
        if case := open_case.to_resume(self._store):
            try:
                self.begin(*case, is_operation=True)
            except OSError as error:
                log.error("%s cannot be continued: %s.", case[0].name, error.strerror)

    def begin(self, folder: Path, manifest: Manifest, limit_s: float | None, *, is_operation: bool) -> None:
        self._records.open_folder = folder
        try:
            self._store.owe_result(folder)
            session = Session(
                folder,
                manifest,
                self.rig.cameras,
                store_video=self._config.store_video,
                limit_s=limit_s,
                is_operation=is_operation,
            )
        except OSError:
            self._records.open_folder = None
            raise
        if not manifest.resumed_offsets_ns:
            manifest.start_host_ns = time.monotonic_ns()  # the time spent making files is not a gap
        self.session, self.disk.recording = session, True
        session.save()
        if is_operation:
            with suppress(OSError):  # the recording goes on
                open_case.note_open(self._store, folder, limit_s)
        log.info("Recording %s", folder.name)

    def end(self, *, for_good: bool = True) -> Path:
        """It does not wait for the disk. An operation that is not ended `for_good` stays open."""
        session = self.running()
        for camera in self.rig.cameras.values():
            camera.forget_preview()
        self.session = None
        self.rig.wake(())  # standby is counted from now
        session.end()

        def stored() -> None:
            if for_good and session.is_operation:
                with suppress(OSError):
                    open_case.note_ended(self._store)
            self._records.open_folder, self.disk.recording = None, False
            self._on_stored(session.folder)

        self._closer = Closer(session, stored)
        return session.folder

    def await_stored(self) -> None:
        if self._closer:
            self._closer.wait(CLOSE_WITHIN_S)

    def enforce_limits(self) -> None:
        """It waits neither for the disk nor for a start, so that the status goes out all the same."""
        if not self.changing.acquire(blocking=False):
            return
        try:
            session, self._unstuck_s = self.session, time.monotonic()
            if session and not self.disk.condition.room_for_video:
                session.give_up_video()
            if session and session.elapsed_s >= session.limit_s:
                self.end()
            elif session and session.elapsed_s >= 3600 * LONGEST_H:
                session.manifest.notes.append(f"Nobody stopped it, so it was ended after {LONGEST_H} hours.")
                self.end()
            elif self.rig.unused_s > self._config.standby_after_s:
                self.rig.save_batteries(but=session.worn if session else ())
        finally:
            self.changing.release()

    def _on_rows(self, link: Link, rows: Rows) -> None:
        if session := self.session:
            session.write(link, rows)
