"""Runs scoring in a process of its own, so that a slow model or a crash cannot cost a sample."""

import logging
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from halsted.errors import HalstedError
from halsted.scoring.live import Glance, Live
from halsted.scoring.verdict import ModelSummary
from halsted.station.worker import Worker

log = logging.getLogger(__name__)

LIVE_WITHIN_S = 30.0
CHECK_WITHIN_S = 30.0
BUSY_FOR_S = 240.0
CLOSE_WITHIN_S = 20.0
NICENESS = 5  # recording outranks scoring


class Scorer:
    """Takes its jobs in order. `grade` scores a recording with the worker, and does the rest."""

    def __init__(
        self,
        models: Callable[[], dict[str, Path]],
        grade: Callable[[Path, Worker], None],
        on_live: Callable[[Live], None],
    ) -> None:
        self._worker = Worker(models, NICENESS)
        self.ready = self._worker.ready
        self._grade = grade
        self._on_live = on_live
        self._problem: str | None = None
        self._waiting: set[Path] = set()
        self._scoring: Path | None = None
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="scorer", daemon=True)

    @property
    def backlog(self) -> int:
        return len(self._waiting) + bool(self._scoring)

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    @property
    def problems(self) -> list[str]:
        return self._worker.model_problems + ([self._problem] if self._problem else [])

    def open(self) -> None:
        self.warm()
        self._thread.start()

    def warm(self) -> None:
        """Loads the active models ahead of the next trial."""
        self._jobs.put(self._worker.warm)

    def score(self, recording: Path, *, unless_begun: bool = False) -> None:
        if recording not in self._waiting and not (unless_begun and recording == self._scoring):
            self._waiting.add(recording)
            self._jobs.put(lambda: self._score(recording))

    def watch(self, glance: Callable[[], Glance]) -> None:
        """Asks for the running values, unless there is other work waiting."""
        if self._jobs.empty():
            self._jobs.put(lambda: self._on_live(self._worker.ask("watch", glance, LIVE_WITHIN_S)))

    def check(self, bundle: Path) -> tuple[ModelSummary, str | None]:
        """The model and its task, if it can be used here. Waits for the jobs before it."""
        answer: Future[tuple[ModelSummary, str | None]] = Future()

        def job() -> None:
            try:
                answer.set_result(self._worker.ask("check", lambda: bundle, CHECK_WITHIN_S))
            except (HalstedError, OSError) as error:
                answer.set_exception(error)

        self._jobs.put(job)
        try:
            return answer.result(BUSY_FOR_S)
        except TimeoutError:
            raise HalstedError("The station is busy scoring. Try again when it has finished.") from None

    def close(self) -> None:
        """What is not scored by then is scored at the next start."""
        self._jobs.put(None)
        if self.backlog:
            self._thread.join(CLOSE_WITHIN_S)
        self._closed = True
        self._worker.kill()

    def _run(self) -> None:
        while (job := self._jobs.get()) and not self._closed:
            try:
                job()
            except (HalstedError, OSError) as error:
                if not self._closed:
                    self._problem = error.strerror if isinstance(error, OSError) else str(error)
                    log.error("Scoring: %s", error)

    def _score(self, recording: Path) -> None:
        self._scoring = recording
        self._waiting.discard(recording)
        try:
            self._grade(recording, self._worker)
        finally:
            self._scoring = None
        self._problem = None
