"""The station's operations, which every front end calls.

It is either idle or recording. Scoring goes on behind both, so the next trial never waits for the last.
A device, the scorer or the broker may fail at any time without changing that state.

    station           start, stop, redo, mark, calibrate, pause_video, regrade, wake, status
    station.sensors   placements, spares, traces, preview, identify, swap
    station.records   rescore, discard, restore, reassign, erase_recording, erase_participant
    station.models    all, active, upload, activate, roll_back
    station.roster    people, get, put, remove, import_file
    station.library   lists, learning curves, the rating queue, disk use and downloads

All may be called from any thread, may block, and raise HalstedError with a message fit to show.
"""

import gc
import logging
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from halsted.errors import HalstedError, InputError
from halsted.library import Library, Roster
from halsted.names import checked_mark, checked_participant
from halsted.raw import Link, Rows
from halsted.recording.manifest import Manifest, read_manifest
from halsted.scoring.live import Live, Step
from halsted.scoring.result import Result
from halsted.station import open_case
from halsted.station.closer import Closer
from halsted.station.config import StationConfig
from halsted.station.disk import Disk
from halsted.station.guide import BEEPS, STEPS
from halsted.station.models import Choices, Models
from halsted.station.opening import new_manifest
from halsted.station.outbox import Outbox
from halsted.station.places import Places
from halsted.station.records import Records
from halsted.station.recovery import Recovery
from halsted.station.regrader import Regrader
from halsted.station.retention import Retention
from halsted.station.rig import Rig
from halsted.station.scorer import Scorer
from halsted.station.sensors import Sensors
from halsted.station.session import Session, status_of
from halsted.station.store import Store, on_disk
from halsted.station.worker import Worker
from halsted.tasks import Task, known_tasks, task_named
from halsted.trial import Hand

log = logging.getLogger(__name__)

TICK_S = 0.25
LIVE_EVERY_S = 1.0
CLOSE_WITHIN_S = 20.0
STUCK_AFTER_S = 90.0  # no operation holds the lock this long, even while every device times out


class Station:
    def __init__(self, config: StationConfig) -> None:
        self.config = config
        self.tasks = known_tasks(config.tasks)
        self.store = Store(config.data_dir)
        self.store.claim()
        self._disk = Disk(self.store.lock)
        self.outbox = Outbox(self.store.outbox)
        self.on_tick: list[Callable[[], object]] = []
        self.on_live: list[Callable[[Live], object]] = []
        self.on_scored: Callable[[Path, list[Result]], object] = lambda recording, results: None
        self._session: Session | None = None
        self._closer: Closer | None = None
        self._changing = threading.RLock()
        self._unstuck_s = time.monotonic()
        self._disk_failed = False
        self._rig = Rig(config, self._on_rows)
        self._places = Places(config)
        self.sensors = Sensors(self._rig, self._places, lambda: self._session, self._changing)
        self.roster = Roster(self.store.folder)
        self.library = Library([self.store.recordings], self.store.folder / "index.sqlite", self.tasks)
        self._choices = Choices(self.store.folder / "models", config.models)
        self.scorer = Scorer(self._choices.active, self._grade, self._show_live)
        self.models = Models(self._choices, self.scorer, self.tasks, simulated=config.simulated)
        self.records = Records(
            self.store, self.library, self.roster, self.outbox, self.scorer.score, publish=bool(config.mqtt)
        )
        self._regrader = Regrader(self._choices.active, self.records.grade)
        self._recovery = Recovery(self.records, self.scorer.score)
        self._closing = threading.Event()
        self._ticker = threading.Thread(target=self._tick_for_ever, name="station", daemon=True)

    def open(self, *, resume: bool) -> None:
        # The Aurora holds one frame, so its thread must not wait 5 ms for the lock at each of its reads.
        sys.setswitchinterval(0.0005)
        with suppress(OSError):
            self.store.remove_condemned()
        self.wake()
        self.scorer.open()
        if resume and (case := open_case.to_resume(self.store)):
            try:
                self._begin(*case, is_operation=True)
            except OSError as error:
                log.error("%s cannot be continued: %s.", case[0].name, error.strerror)
        if not self._session:
            open_case.note_ended(self.store)
        self._recovery.begin(self.store.unscored(), self.records.open_folder)
        if self.config.retention:
            sweep = Retention(self.config.retention, self.store, self.records).keep_sweeping
            threading.Thread(target=sweep, args=[self._closing], name="retention", daemon=True).start()
        self._ticker.start()
        gc.freeze()  # a full collection holds the lock for as long as it takes to visit every object

    def close(self) -> None:
        """An operation is closed and scored like any recording, but stays open for the next start."""
        self._closing.set()
        try:
            with self._changing:
                if self._session:
                    self._end(self._session, for_good=False)
                self._await_stored()
        finally:
            self._rig.close()
            self._regrader.close()
            self.scorer.close()
            self._tick()
            self._disk.close()
            self.store.release()

    def wake(self) -> None:
        """Connects the battery sensors ahead of a trial."""
        self._rig.wake()

    def start(
        self,
        task: Task,
        participant: str,
        hand: Hand | None = None,
        seconds: float | None = None,
        *,
        consent: bool = False,
    ) -> Path:
        """Waits for devices that are still connecting. Absent ones join when they appear.

        With no `hand`, it is the roster's, or else the right. An operation is filmed only with `consent`.
        """
        checked_participant(participant)
        with self._changing, on_disk("A recording cannot be started"):
            if self._closing.is_set():
                raise HalstedError("The station is shutting down.")
            if self._session:
                raise InputError(f"{self._session.folder.name} is being recorded. Stop it first.")
            if not (disk := self._disk.condition).usable:
                raise HalstedError(f"A recording cannot be started. {disk.problem}")
            self._await_stored()
            sensors = self._places.cast(task, consent)
            self._rig.ready_up(sensors)
            manifest = new_manifest(self.config, task, participant, sensors, self.store, self.roster)
            manifest.hand = hand or manifest.hand
            manifest.video_consent = consent and task.is_operation
            folder = self.store.new_recording(manifest.uid)
            self._begin(folder, manifest, seconds or task.time_limit_s, is_operation=task.is_operation)
            return folder

    def redo(self, recording: str | None = None) -> Path:
        """Discards that trial, or the one being recorded, and starts another like it."""
        with self._changing:
            session = None if recording else self._recording()
            folder = session.folder if session else self.records.folder(recording or "")
            manifest = read_manifest(folder)
            task = task_named(manifest.task or "", self.tasks)
            if task.is_operation:
                raise InputError("An operation cannot be redone. Stop it, and discard it if you wish.")
            if self._session and self._session.folder.name == folder.name:
                session, manifest = self._session, self._session.manifest
                manifest.discarded = True  # before it is scored, so that no result goes out
                self.stop()
            limit_s = session.limit_s if session else None
            started = self.start(task, manifest.participant or "", manifest.hand, limit_s)
            self.records.discard(folder.name)
            return started

    def stop(self) -> Path:
        with self._changing:
            session = self._recording()
            self._end(session)
            self._await_stored()
            return session.folder

    def mark(self, kind: str, value: str | None) -> None:
        """From now on the surgeon, side, tip or use is `value`. None hands it back to detection."""
        with on_disk("The mark cannot be stored"):
            self._recording().mark(kind, None if value is None else checked_mark(kind, value))

    def calibrate(self, steps: Sequence[Step] = STEPS) -> None:
        """Starts the guided calibration, at any point of an operation. No steps cancels it."""
        if not (session := self._recording()).is_operation:
            raise InputError(f"The task {session.manifest.task} has nothing to calibrate.")
        session.calibrate(steps)
        self._rig.beep(BEEPS["begin"] if steps else 0)

    def pause_video(self, paused: bool = True) -> None:
        """Nothing is stored or previewed until it is called with False, even across a restart."""
        with self._changing, on_disk("The pause cannot be stored"):
            self._recording().pause_video(paused)

    def regrade(self, task: str) -> int:
        """Grades the task's earlier trials with its active model, in the background. Returns how many."""
        if not (model := self.models.active(task_named(task, self.tasks).name)):
            raise InputError(f"No model is active for {task}. Activate one first.")
        self.library.refresh()
        folders = self.library.not_graded_by(model.summary.id, task)
        folders = [folder for folder in folders if folder != self.records.open_folder]
        self._regrader.add(folders)
        return len(folders)

    @property
    def elapsed_s(self) -> float | None:
        """Of the running recording. It is not in the status, which is sent only when it changes."""
        session = self._session
        return session.elapsed_s if session else None

    @property
    def making_progress(self) -> bool:
        """False when a restart would help. It would not help a disk, and would lose what is in memory."""
        session = self._session
        unstuck = time.monotonic() - self._unstuck_s < STUCK_AFTER_S or not self._disk.condition.usable
        return unstuck and self.scorer.running and (not session or session.writing)

    def status(self) -> dict[str, Any]:
        session, disk = self._session, self._disk.condition
        problems = [
            disk.problem,
            self._closer and self._closer.problem,
            *self.scorer.problems,
            self._choices.problem,
            self._regrader.problem,
            session and session.problem,
        ]
        return {
            "schema": "halsted.status/1",
            "station": self.config.name,
            "simulated": self.config.simulated,
            **status_of(session),
            "devices": {name: asdict(health) for name, health in self._rig.health().items()},
            "ready": self.scorer.ready.is_set() and self._rig.ready,
            "disk": {"state": disk.state, "free_mb": disk.free_mb},
            "unscored": self.scorer.backlog + len(self._recovery.left),
            "regrading": len(self._regrader),
            "outbox": len(self.outbox),
            "problems": [problem for problem in problems if problem],
        }

    def _recording(self) -> Session:
        if session := self._session:
            return session
        raise InputError("Nothing is being recorded.")

    def _begin(self, folder: Path, manifest: Manifest, limit_s: float | None, *, is_operation: bool) -> None:
        self.records.open_folder = folder
        try:
            self.store.owe_result(folder)
            session = Session(
                folder,
                manifest,
                self._rig.cameras,
                store_video=self.config.store_video,
                limit_s=limit_s,
                is_operation=is_operation,
            )
        except OSError:
            self.records.open_folder = None
            raise
        if not manifest.resumed_offsets_ns:
            manifest.start_host_ns = time.monotonic_ns()  # the time spent making files is not a gap
        self._session, self._disk.recording = session, True
        with suppress(OSError):  # the recording goes on, and its manifest is saved again at the end
            manifest.save(folder)
            if is_operation:
                open_case.note_open(self.store, folder, limit_s)
        log.info("Recording %s", folder.name)

    def _end(self, session: Session, *, for_good: bool = True) -> None:
        for camera in self._rig.cameras.values():
            camera.forget_preview()
        self._session = None
        self._rig.wake(())  # standby is counted from now
        session.end()

        def stored() -> None:
            self.records.open_folder, self._disk.recording = None, False
            self.scorer.score(session.folder)
            with suppress(OSError):
                if for_good and session.is_operation:
                    open_case.note_ended(self.store)
                self.library.note(session.folder)

        self._closer = Closer(session, stored)

    def _await_stored(self) -> None:
        if self._closer:
            self._closer.wait(CLOSE_WITHIN_S)

    def _score_owed(self) -> None:
        for folder in self.store.unscored():
            if folder != self.records.open_folder and folder not in self._recovery.left:
                self.scorer.score(folder, unless_begun=True)

    def _on_rows(self, link: Link, rows: Rows) -> None:
        if session := self._session:
            session.write(link, rows)

    def _grade(self, recording: Path, worker: Worker) -> None:
        results: list[Result] | None = []
        try:
            results = self.records.grade(recording, worker)
        finally:
            if results is not None:
                self.on_scored(recording, results)

    def _show_live(self, live: Live) -> None:
        session = self._session
        if session and session.folder.name == live.recording:
            self._rig.beep(session.follow(live))
            live.warnings += self._rig.troubles(self._rig.devices_for(session.worn)) + (
                [session.problem] if session.problem else []
            )
            for show in self.on_live:
                show(live)

    def _tick(self) -> None:
        for callback in self.on_tick:
            callback()

    def _tick_for_ever(self) -> None:
        live_at_s, wait_s = 0.0, TICK_S
        while not self._closing.wait(wait_s):
            try:
                session, now_s = self._session, time.monotonic()
                readable = self._disk.condition.state not in ("missing", "stalled")
                if session and readable and (now_s >= live_at_s or session.guiding):
                    live_at_s = max(min(live_at_s, now_s) + LIVE_EVERY_S, now_s + LIVE_EVERY_S / 2)
                    self.scorer.watch(session.glance)
                # A start may hold the lock while devices connect. The status must go out all the same.
                if self._changing.acquire(blocking=False):
                    try:
                        self._enforce_limits()
                    finally:
                        self._changing.release()
                self._tick()
                wait_s = min(TICK_S, max(0.001, session.limit_s - session.elapsed_s)) if session else TICK_S
            except Exception:
                log.exception("The station's housekeeping failed.")

    def _enforce_limits(self) -> None:
        """Nothing here may wait for the disk."""
        session, disk, self._unstuck_s = self._session, self._disk.condition, time.monotonic()
        if self._disk_failed and disk.usable:  # results may have been lost on their way to it
            threading.Thread(target=self._score_owed, daemon=True).start()
        self._disk_failed = not disk.usable
        if session and not disk.room_for_video:
            session.give_up_video()
        if session and session.elapsed_s >= session.limit_s:
            self._end(session)
        elif self._rig.unused_s > self.config.standby_after_s:
            self._rig.save_batteries(but=session.worn if session else ())
