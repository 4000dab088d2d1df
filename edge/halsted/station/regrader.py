"""Grades earlier trials in a second scoring process, so that no new trial's result waits behind them."""

import logging
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

from halsted.errors import HalstedError
from halsted.station.worker import Worker

log = logging.getLogger(__name__)

NICENESS = 19


class Regrader:
    """The process lives only while there is work. What is left at a shutdown is not taken up again."""

    def __init__(
        self, models: Callable[[], dict[str, Path]], grade: Callable[[Path, Worker], object]
    ) -> None:
        self.problem: str | None = None
        self._models = models
        self._grade = grade
        self._left: dict[Path, None] = {}
        self._worker: Worker | None = None
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._left)

    def add(self, folders: Iterable[Path]) -> None:
        with self._lock:
            self._left |= dict.fromkeys(folders)
            self.problem = None
            if self._left and not self._worker:
                self._worker = Worker(self._models, NICENESS)
                threading.Thread(target=self._run, args=[self._worker], name="regrader", daemon=True).start()

    def close(self) -> None:
        with self._lock:
            self._left.clear()
            worker = self._worker
        if worker:
            worker.kill()

    def _run(self, worker: Worker) -> None:
        folder = None
        while folder := self._after(folder):
            try:
                self._grade(folder, worker)
            except (HalstedError, OSError) as error:
                if self._left:
                    self.problem = error.strerror if isinstance(error, OSError) else str(error)
                    log.error("Grading again: %s", error)
        worker.kill()

    def _after(self, done: Path | None) -> Path | None:
        with self._lock:
            if done:
                self._left.pop(done, None)
            if not self._left:
                self._worker = None
            return next(iter(self._left), None)
