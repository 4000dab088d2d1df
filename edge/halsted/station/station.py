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
from halsted.recording.manifest import read_manifest
from halsted.scoring.live import Live, Step
from halsted.scoring.result import Result
from halsted.station import open_case
from halsted.station.config import StationConfig
from halsted.station.guide import BEEPS, STEPS
from halsted.station.models import Choices, Models
from halsted.station.opening import new_manifest
from halsted.station.outbox import Outbox
from halsted.station.places import Places
from halsted.station.recorder import Recorder
from halsted.station.records import Records
from halsted.station.recovery import Recovery
from halsted.station.regrader import Regrader
from halsted.station.retention import Retention
from halsted.station.scorer import Scorer
from halsted.station.sensors import Sensors
from halsted.station.session import status_of
from halsted.station.store import Store, on_disk
from halsted.station.worker import Worker
from halsted.tasks import Task, known_tasks, task_named
from halsted.trial import Hand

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
        self.on_tick: list[Callable[[], object]] = []
        self.on_live: list[Callable[[Live], object]] = []
        self.on_scored: Callable[[Path, list[Result]], object] = lambda recording, results: None
        self.roster = Roster(self.store.folder)
        self.library = Library([self.store.recordings], self.store.folder / "index.sqlite", self.tasks)
        self._choices = Choices(self.store.folder / "models", config.models)
        self.scorer = Scorer(self._choices.active, self._grade, self._show_live)
        self.models = Models(self._choices, self.scorer, self.tasks, simulated=config.simulated)
        self.records = Records(
            self.store, self.library, self.roster, self.outbox, self.scorer.score, publish=bool(config.mqtt)
        )
        self._recorder = recorder = Recorder(config, self.store, self.records, self._stored)
        self._rig, self._disk, self._changing = recorder.rig, recorder.disk, recorder.changing
        self._places = Places(config)
        self.sensors = Sensors(self._rig, self._places, lambda: recorder.session, self._changing)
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
        if resume:
            self._recorder.resume()
        if not self._recorder.session:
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
                if self._recorder.session:
                    self._recorder.end(for_good=False)
                self._recorder.await_stored()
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
            self._recorder.check_free()
            sensors = self._places.cast(task, consent)
            self._rig.ready_up(sensors)
            manifest = new_manifest(self.config, task, participant, sensors, self.store, self.roster)
            manifest.hand = hand or manifest.hand
            manifest.video_consent = consent and task.is_operation
            folder = self.store.new_recording(manifest.uid)
            self._recorder.begin(
                folder, manifest, seconds or task.time_limit_s, is_operation=task.is_operation
            )
            return folder

    def redo(self, recording: str | None = None) -> Path:
        """Discards that trial, or the one being recorded, and starts another like it."""
        with self._changing:
            session = None if recording else self._recorder.running()
            folder = session.folder if session else self.records.folder(recording or "")
            manifest = read_manifest(folder)
            task = task_named(manifest.task or "", self.tasks)
            if task.is_operation:
                raise InputError("An operation cannot be redone. Stop it, and discard it if you wish.")
            self._recorder.check_disk()
            if self._recorder.session and self._recorder.session.folder.name == folder.name:
                session, manifest = self._recorder.session, self._recorder.session.manifest
                manifest.discarded = True  # before it is scored, so that no result goes out
                self.stop()
            limit_s = session.limit_s if session else None
            started = self.start(task, manifest.participant or "", manifest.hand, limit_s)
            self.records.discard(folder.name)
            return started

    def stop(self) -> Path:
        with self._changing:
            folder = self._recorder.end()
            self._recorder.await_stored()
            return folder

    def mark(self, kind: str, value: str | None) -> None:
        """From now on the surgeon, side, tip or use is `value`. None hands it back to detection."""
        self._recorder.running().mark(kind, None if value is None else checked_mark(kind, value))

    def calibrate(self, steps: Sequence[Step] = STEPS) -> None:
        """Starts the guided calibration, at any point of an operation. No steps cancels it."""
        if not (session := self._recorder.running()).is_operation:
            raise InputError(f"The task {session.manifest.task} has nothing to calibrate.")
        session.calibrate(steps)
        self._rig.beep(BEEPS["begin"] if steps else 0)

    def pause_video(self, paused: bool = True) -> None:
        """Nothing is stored or previewed until it is called with False, even across a restart."""
        self._recorder.running().pause_video(paused)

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
        session = self._recorder.session
        return session.elapsed_s if session else None

    @property
    def making_progress(self) -> bool:
        return self._recorder.making_progress and self.scorer.running

    def status(self) -> dict[str, Any]:
        session, disk = self._recorder.session, self._disk.condition
        problems = [
            *self._recorder.problems,
            *self.scorer.problems,
            self._choices.problem,
            self._regrader.problem,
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

    def _stored(self, recording: Path) -> None:
        self.scorer.score(recording)
        self.library.note(recording)

    def _score_owed(self) -> None:
        for folder in self.store.unscored():
            if folder != self.records.open_folder and folder not in self._recovery.left:
                self.scorer.score(folder, unless_begun=True)

    def _grade(self, recording: Path, worker: Worker) -> None:
        results: list[Result] | None = []
        try:
            results = self.records.grade(recording, worker)
        finally:
            if results is not None:
                self.on_scored(recording, results)

    def _show_live(self, live: Live) -> None:
        session = self._recorder.session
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
        live_at_s, wait_s, disk = 0.0, TICK_S, self._disk.condition
        while not self._closing.wait(wait_s):
            try:
                session, now_s = self._recorder.session, time.monotonic()
                was_usable, disk = disk.usable, self._disk.condition
                if disk.usable and not was_usable:  # results may have been lost on their way to it
                    threading.Thread(target=self._score_owed, daemon=True).start()
                readable = disk.state not in ("missing", "stalled")
                if session and readable and (now_s >= live_at_s or session.guiding):
                    live_at_s = max(min(live_at_s, now_s) + LIVE_EVERY_S, now_s + LIVE_EVERY_S / 2)
                    self.scorer.watch(session.glance)
                self._recorder.enforce_limits()
                self._tick()
                wait_s = min(TICK_S, max(0.001, session.limit_s - session.elapsed_s)) if session else TICK_S
            except Exception:
                log.exception("The station's housekeeping failed.")
