"""Runs scoring in a process of its own, so that a slow model or a crash cannot cost a sample."""

import logging
import queue
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from halsted.errors import HalstedError
from halsted.scoring.live import Glance, Live
from halsted.scoring.result import Result
from halsted.station.child import Child

log = logging.getLogger(__name__)

# Generous, since the first start compiles the kernels, and catching up on video takes as long as the video.
WARM_WITHIN_S = 900.0
SCORE_WITHIN_S = 4 * 3600.0
LIVE_WITHIN_S = 30.0
CLOSE_WITHIN_S = 20.0
ATTEMPTS = 2


class Scorer:
    """Calls `on_scored(recording, results, failed)`. An empty folder has no result, and has not failed."""

    def __init__(
        self,
        models: Mapping[str, Path],
        on_scored: Callable[[Path, list[Result], bool], None],
        on_live: Callable[[Live], None],
    ) -> None:
        self.ready = threading.Event()
        self._models = dict(models)
        self._on_scored = on_scored
        self._on_live = on_live
        self._model_problems: list[str] = []
        self._problem: str | None = None
        self._owed: set[Path] = set()
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._child: Child | None = None
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="scorer", daemon=True)

    @property
    def backlog(self) -> int:
        return len(self._owed)

    @property
    def problems(self) -> list[str]:
        return self._model_problems + ([self._problem] if self._problem else [])

    def open(self) -> None:
        self._jobs.put(self._warm)
        self._thread.start()

    def score(self, recording: Path) -> None:
        self._owed.add(recording)
        self._jobs.put(lambda: self._score(recording))

    def watch(self, glance: Callable[[], Glance]) -> None:
        """Asks for the running values, unless there is other work waiting."""
        if self._jobs.empty():
            self._jobs.put(lambda: self._watch(glance))

    def close(self) -> None:
        """What is not scored by then is scored at the next start."""
        self._jobs.put(None)
        if self._owed:
            self._thread.join(CLOSE_WITHIN_S)
        self._closed = True
        if child := self._child:
            child.kill()

    def _run(self) -> None:
        while (job := self._jobs.get()) and not self._closed:
            try:
                job()
            except (HalstedError, OSError) as error:
                if not self._closed:
                    self._problem = error.strerror if isinstance(error, OSError) else str(error)
                    log.error("Scoring: %s", error)

    def _warm(self) -> None:
        if self._child is None and not self._closed:
            self._child = Child("halsted.station.scorer_process")
            self._model_problems = self._ask("warm", self._models, WARM_WITHIN_S)
            for problem in self._model_problems:
                log.warning(problem)
            self.ready.set()

    def _watch(self, glance: Callable[[], Glance]) -> None:
        self._warm()
        self._on_live(self._ask("watch", glance(), LIVE_WITHIN_S))

    def _score(self, recording: Path) -> None:
        results, failure = [], None
        for _ in range(ATTEMPTS):
            try:
                self._warm()
                results, failure = self._ask("score", recording, SCORE_WITHIN_S), None
                break
            except HalstedError as error:
                failure = HalstedError(f"{recording.name} is kept, but was not scored: {error}")
        try:
            self._on_scored(recording, results, failure is not None)
        finally:
            self._owed.discard(recording)
        if failure:
            raise failure
        self._problem = None

    def _ask(self, job: str, argument: object, within_s: float) -> Any:
        child = self._child
        try:
            if child is None:
                raise EOFError
            child.channel.send((job, argument))
            if not child.channel.poll(within_s):
                raise TimeoutError
            answer = child.channel.recv()
        except (OSError, EOFError):
            self.ready.clear()
            self._child = None
            if child:
                child.kill()
            raise HalstedError("The scoring process died or hung.") from None
        if isinstance(answer, HalstedError):
            raise answer
        return answer
