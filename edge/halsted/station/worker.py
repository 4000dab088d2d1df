"""A scoring process, started when it is first needed and again whenever it dies."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from halsted.errors import HalstedError
from halsted.scoring.result import Result
from halsted.station.child import Child

log = logging.getLogger(__name__)

# Generous, since the first start compiles the kernels, and catching up on video takes as long as the video.
WARM_WITHIN_S = 900.0
SCORE_WITHIN_S = 4 * 3600.0
ATTEMPTS = 2


class Worker:
    """One thread uses it. Any may kill it."""

    def __init__(self, models: Callable[[], dict[str, Path]], niceness: int) -> None:
        self.ready = threading.Event()
        self.model_problems: list[str] = []
        self._models = models
        self._niceness = niceness
        self._loaded: dict[str, Path] | None = None
        self._child: Child | None = None
        self._killed = False

    def warm(self) -> None:
        """Leaves it running, with the models that are active now."""
        if self._child is None and not self._killed:
            self._child, self._loaded = Child("halsted.station.scorer_process", str(self._niceness)), None
        if (models := self._models()) != self._loaded:
            self.model_problems = self._exchange("warm", models, WARM_WITHIN_S)
            self._loaded = models
            for problem in self.model_problems:
                log.warning(problem)
            self.ready.set()

    def ask(self, job: str, argument: Callable[[], object], within_s: float) -> Any:
        self.warm()
        return self._exchange(job, argument(), within_s)

    def score(self, recording: Path) -> list[Result]:
        for _ in range(ATTEMPTS):
            try:
                return list(self.ask("score", lambda: recording, SCORE_WITHIN_S))
            except HalstedError as error:
                failure = HalstedError(f"{recording.name} is kept, but was not scored: {error}")
        raise failure

    def kill(self) -> None:
        """For good."""
        self._killed = True
        if child := self._child:
            child.kill()

    def _exchange(self, job: str, argument: object, within_s: float) -> Any:
        child = self._child
        try:
            if child is None or self._killed:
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
