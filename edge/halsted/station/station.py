"""The station's operations, which every front end calls.

It is either idle or recording. Scoring goes on behind both, so the next trial never waits for the last.
A device, the scorer or the broker may fail at any time without changing that state.
"""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from halsted.errors import HalstedError, InputError
from halsted.names import checked_participant
from halsted.raw import Link, Rows
from halsted.recording.manifest import Manifest
from halsted.scoring.result import Live, Result, save_results
from halsted.station.config import StationConfig
from halsted.station.outbox import Outbox
from halsted.station.rig import Rig
from halsted.station.roles import cast
from halsted.station.scorer import Scorer
from halsted.station.session import Session, wall_clock
from halsted.station.store import Store
from halsted.tasks import Task, known_tasks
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

    def open(self) -> None:
        self.wake()
        self.scorer.open()
        for recording in self.store.unscored():
            self.scorer.score(recording)
        self._ticker.start()

    def close(self) -> None:
        self._closing.set()
        with self._changing:
            if self._session:
                self.stop()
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
        with self._changing:
            if self._closing.is_set():
                raise HalstedError("The station is shutting down.")
            if self._session:
                raise InputError(f"{self._session.folder.name} is being recorded. Stop it first.")
            tracker = [self.config.aurora.name] if self.config.aurora else []
            self._in_use = [source for source, sensor in sensors.items() if sensor.kind != "pose"] + tracker
            self._used_s = time.monotonic()
            self._rig.wake(self._in_use)
            self._rig.settle(self._in_use)
            manifest = Manifest(
                task=task.name,
                participant=participant,
                hand=hand,
                station=self.config.name,
                simulated=self.config.simulated,
                sensors=sensors,
                start_host_ns=time.monotonic_ns(),
            )
            self._session = self._begin(manifest, seconds or task.time_limit_s)
            log.info("Recording %s", self._session.folder.name)
            return self._session.folder

    def stop(self) -> Path:
        with self._changing:
            session, self._session = self._session, None
            if not session:
                raise InputError("Nothing is being recorded.")
            self._used_s = time.monotonic()
            try:
                session.close()
            except OSError as error:
                raise HalstedError(f"{session.folder.name} could not be closed: {error.strerror}.") from None
            finally:
                self.scorer.score(session.folder)
            return session.folder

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
            "devices": {name: asdict(health) for name, health in self._rig.health().items()},
            "scorer_ready": self.scorer.ready.is_set(),
            "unscored": self.scorer.backlog,
            "outbox": len(self.outbox),
            "problems": [problem for problem in problems if problem],
        }

    def _begin(self, manifest: Manifest, limit_s: float | None) -> Session:
        manifest.started_at, manifest.clock_trusted = wall_clock()
        try:
            manifest.lag_ms = self.store.lag_ms()
        except InputError as error:
            manifest.notes.append(str(error))
        try:
            folder = self.store.new_recording(manifest.uid)
            self.store.owe_result(folder)
            cameras = self._rig.cameras
            return Session(folder, manifest, cameras, store_video=self.config.store_video, limit_s=limit_s)
        except OSError as error:
            raise HalstedError(f"A recording cannot be started on this disk: {error.strerror}.") from None

    def _on_rows(self, link: Link, rows: Rows) -> None:
        if session := self._session:
            session.write(link, rows)

    def _deliver(self, recording: Path, results: list[Result], failed: bool) -> None:
        try:
            if results:
                # The outbox comes first: a crash after it repeats the result, and loses nothing.
                for result in results if self.config.mqtt else ():
                    self.outbox.put(result.public_json())
                save_results(recording, results)
            if not failed:
                self.store.settle_result(recording)
        finally:
            self.on_scored(recording, results)

    def _show_live(self, live: Live) -> None:
        session = self._session
        if session and session.folder.name == live.recording:
            for name, health in self._rig.health().items():
                if name in self._in_use:
                    silent = f"It is {health.state}." if health.state != "streaming" else None
                    troubles = (health.problem or silent, *health.warnings)
                    live.warnings += [f"{name}: {trouble}" for trouble in troubles if trouble]
            live.warnings += [session.problem] if session.problem else []
            for show in self.on_live:
                show(live)

    def _tick_for_ever(self) -> None:
        live_at_s = 0.0
        while not self._closing.wait(self._until_tick_s()):
            try:
                session = self._session
                if session and time.monotonic() >= live_at_s:
                    live_at_s = max(live_at_s + LIVE_EVERY_S, time.monotonic() + LIVE_EVERY_S / 2)
                    self.scorer.watch(session.folder)
                # A start may hold the lock while devices connect. The status must go out all the same.
                if self._changing.acquire(blocking=False):
                    try:
                        self._enforce_limits()
                    finally:
                        self._changing.release()
                self.on_tick()
            except Exception:
                log.exception("The station's housekeeping failed.")

    def _until_tick_s(self) -> float:
        session = self._session
        return (
            min(TICK_S, max(0.001, session.limit_s - session.elapsed_s))
            if session and session.limit_s
            else TICK_S
        )

    def _enforce_limits(self) -> None:
        session = self._session
        if session and session.limit_s and session.elapsed_s >= session.limit_s:
            self.stop()
        elif time.monotonic() - self._used_s > self.config.standby_after_s:
            self._rig.save_batteries(but=self._in_use if session else ())
