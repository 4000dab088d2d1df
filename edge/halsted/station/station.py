"""The station's operations, which every front end calls.

It is either idle or recording. Scoring goes on behind both, so the next trial never waits for the last.
A device, the scorer or the broker may fail at any time without changing that state.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from halsted.errors import HalstedError, InputError
from halsted.names import checked_mark, checked_participant
from halsted.raw import Link, Rows
from halsted.recording.manifest import Manifest
from halsted.recording.marks import write_marks
from halsted.scoring.live import Live, Step
from halsted.scoring.result import Result, save_results, with_retractions
from halsted.station import open_case
from halsted.station.config import StationConfig
from halsted.station.guide import BEEPS, STEPS
from halsted.station.outbox import Outbox
from halsted.station.rig import Rig
from halsted.station.roles import cast
from halsted.station.scorer import Scorer
from halsted.station.session import Session, wall_clock
from halsted.station.store import Store
from halsted.tasks import Task, known_tasks
from halsted.trial import Hand, Mark

log = logging.getLogger(__name__)

TICK_S = 0.25
LIVE_EVERY_S = 1.0


class Station:
    def __init__(self, config: StationConfig) -> None:
        self.config = config
        self.tasks = known_tasks(config.tasks)
        self.store = Store(config.data_dir)
        self.store.claim()
        self.outbox = Outbox(self.store.outbox)
        self.on_tick: Callable[[], object] = lambda: None
        self.on_live: list[Callable[[Live], object]] = []
        self.on_scored: Callable[[Path, list[Result]], object] = lambda recording, results: None
        self._rig = Rig(config, self._on_rows)
        self.scorer = Scorer(config.models, self._deliver, self._show_live)
        self._session: Session | None = None
        self._in_use: list[str] = []
        self._used_s = time.monotonic()
        self._changing = threading.RLock()
        self._closing = threading.Event()
        self._ticker = threading.Thread(target=self._tick_for_ever, name="station", daemon=True)

    def open(self, *, resume: bool) -> None:
        self.wake()
        self.scorer.open()
        if resume and (case := open_case.to_resume(self.store)):
            self._in_use = self._rig.devices_for(case[1].sensors)
            self._begin(*case, is_operation=True)
        else:
            open_case.note_ended(self.store)
        for recording in self.store.unscored():
            if not (self._session and self._session.folder == recording):
                self.scorer.score(recording)
        self._ticker.start()

    def close(self) -> None:
        """An operation is closed and scored like any recording, but stays open for the next start."""
        self._closing.set()
        try:
            with self._changing:
                if self._session:
                    self._end(self._session)
        finally:
            self._rig.close()
            self.scorer.close()
            self.on_tick()
            self.store.release()

    def wake(self) -> None:
        """Connects the battery sensors ahead of a trial."""
        self._used_s = time.monotonic()
        self._rig.wake()

    def start(self, task: Task, participant: str, hand: Hand = "right", seconds: float | None = None) -> Path:
        """Waits for devices that are still connecting. Absent ones join when they appear."""
        checked_participant(participant)
        sensors = cast(self.config, task)
        with self._changing, _on_disk("A recording cannot be started"):
            if self._closing.is_set():
                raise HalstedError("The station is shutting down.")
            if self._session:
                raise InputError(f"{self._session.folder.name} is being recorded. Stop it first.")
            self._in_use, self._used_s = self._rig.devices_for(sensors), time.monotonic()
            self._rig.wake(self._in_use)
            self._rig.settle(self._in_use)
            started_at, clock_trusted = wall_clock()
            manifest = Manifest(
                task=task.name,
                participant=participant,
                hand=hand,
                station=self.config.name,
                started_at=started_at,
                clock_trusted=clock_trusted,
                simulated=self.config.simulated,
                sensors=sensors,
                start_host_ns=time.monotonic_ns(),
            )
            try:
                manifest.lag_ms = self.store.lag_ms()
            except InputError as error:
                manifest.notes.append(str(error))
            folder = self.store.new_recording(manifest.uid)
            self._begin(folder, manifest, seconds or task.time_limit_s, is_operation=task.is_operation)
            return folder

    def stop(self) -> Path:
        with self._changing:
            session = self._recording()
            self._end(session)
            if session.is_operation:
                with _on_disk("The case cannot be closed"):
                    open_case.note_ended(self.store)
            return session.folder

    def mark(self, kind: str, value: str | None) -> None:
        """From now on the surgeon, side, tip or use is `value`. None hands it back to detection."""
        with _on_disk("The mark cannot be stored"):
            self._recording().mark(kind, None if value is None else checked_mark(kind, value))

    def calibrate(self, steps: Sequence[Step] = STEPS) -> None:
        """Starts the guided calibration, at any point of an operation. No steps cancels it."""
        if not (session := self._recording()).is_operation:
            raise InputError(f"The task {session.manifest.task} has nothing to calibrate.")
        session.calibrate(steps)
        self._rig.beep(BEEPS["begin"] if steps else 0)

    def rescore(self, recording: str, marks: Sequence[Mark] | None = None) -> None:
        """Scores a finished recording again, with these marks in place of its own."""
        folder = self.store.recording_named(recording)
        if self._session and self._session.folder == folder:
            raise InputError(f"{recording} is being recorded. Stop it first.")
        with _on_disk("The recording cannot be changed"):
            if marks is not None:
                for mark in marks:
                    checked_mark(mark.kind, mark.value)
                write_marks(folder, marks)
            self.store.owe_result(folder)
        self.scorer.score(folder)

    def status(self) -> dict[str, Any]:
        session = self._session
        problems = [*self.scorer.problems, session and session.problem]
        return {
            "schema": "halsted.status/1",
            "station": self.config.name,
            "simulated": self.config.simulated,
            "state": "recording" if session else "idle",
            "recording": session and session.folder.name,
            "task": session and session.manifest.task,
            "participant": session and session.manifest.participant,
            "resumed": bool(session and session.manifest.resumed_offsets_ns),
            "marks": session.open_marks if session else {},
            "calibrating": session.guide.steps.copy() if session and session.guide else [],
            "devices": {name: asdict(health) for name, health in self._rig.health().items()},
            "ready": self.scorer.ready.is_set() and self._rig.ready,
            "unscored": self.scorer.backlog,
            "outbox": len(self.outbox),
            "problems": [problem for problem in problems if problem],
        }

    def _recording(self) -> Session:
        if session := self._session:
            return session
        raise InputError("Nothing is being recorded.")

    def _begin(self, folder: Path, manifest: Manifest, limit_s: float | None, *, is_operation: bool) -> None:
        self.store.owe_result(folder)
        if is_operation:
            open_case.note_open(self.store, folder, limit_s)
        session = Session(
            folder,
            manifest,
            self._rig.cameras,
            store_video=self.config.store_video,
            limit_s=limit_s,
            is_operation=is_operation,
        )
        if not manifest.resumed_offsets_ns:
            manifest.start_host_ns = time.monotonic_ns()  # the time spent making files is not a gap
        self._session = session
        manifest.save(folder)
        log.info("Recording %s", folder.name)

    def _end(self, session: Session) -> None:
        self._session, self._used_s = None, time.monotonic()
        try:
            with _on_disk(f"{session.folder.name} cannot be closed"):
                session.close()
        finally:
            self.scorer.score(session.folder)

    def _on_rows(self, link: Link, rows: Rows) -> None:
        if session := self._session:
            session.write(link, rows)

    def _deliver(self, recording: Path, results: list[Result], failed: bool) -> None:
        try:
            if results:
                everyone = with_retractions(recording, results)
                # The outbox comes first: a crash after it repeats the result, and loses nothing.
                for result in everyone if self.config.mqtt else ():
                    self.outbox.put(result.public_json())
                save_results(recording, everyone)
            if not failed:
                self.store.settle_result(recording)
        finally:
            self.on_scored(recording, results)

    def _show_live(self, live: Live) -> None:
        session = self._session
        if session and session.folder.name == live.recording:
            self._rig.beep(session.follow(live))
            live.warnings += self._rig.troubles(self._in_use) + ([session.problem] if session.problem else [])
            for show in self.on_live:
                show(live)

    def _tick_for_ever(self) -> None:
        live_at_s, wait_s = 0.0, TICK_S
        while not self._closing.wait(wait_s):
            try:
                session, now_s = self._session, time.monotonic()
                if session and (now_s >= live_at_s or session.guiding):
                    live_at_s = max(min(live_at_s, now_s) + LIVE_EVERY_S, now_s + LIVE_EVERY_S / 2)
                    self.scorer.watch(session.glance)
                # A start may hold the lock while devices connect. The status must go out all the same.
                if self._changing.acquire(blocking=False):
                    try:
                        self._enforce_limits()
                    finally:
                        self._changing.release()
                self.on_tick()
                wait_s = min(TICK_S, max(0.001, session.limit_s - session.elapsed_s)) if session else TICK_S
            except Exception:
                log.exception("The station's housekeeping failed.")

    def _enforce_limits(self) -> None:
        session = self._session
        if session and session.elapsed_s >= session.limit_s:
            self.stop()
        elif time.monotonic() - self._used_s > self.config.standby_after_s:
            self._rig.save_batteries(but=self._in_use if session else ())


@contextmanager
def _on_disk(what: str) -> Iterator[None]:
    """The message leaves the path out, since it may go over MQTT."""
    try:
        yield
    except OSError as error:
        raise HalstedError(f"{what}: {error.strerror}.") from None
