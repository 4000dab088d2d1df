"""A station that lives for one recording."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from halsted.errors import HalstedError
from halsted.names import checked_participant
from halsted.scoring.result import Live, Result
from halsted.station.config import StationConfig
from halsted.station.daemon import running_station
from halsted.tasks import Task
from halsted.trial import Hand

log = logging.getLogger(__name__)


def record_once(
    config: StationConfig,
    task: Task,
    participant: str,
    hand: Hand,
    seconds: float | None,
    wait: Callable[[threading.Event], bool],
) -> list[Result]:
    """`wait` returns when its event is set, or earlier to end the recording there."""
    checked_participant(participant)
    results: dict[Path, list[Result]] = {}
    scored = threading.Event()
    warned: set[str] = set()
    folder = None

    def keep(recording: Path, found: list[Result]) -> None:
        results[recording] = found  # one left over from a crash may come first
        if recording == folder:
            scored.set()

    def warn(live: Live) -> None:
        # A warning whose figures change every second is still one warning.
        for warning in live.warnings:
            if (words := "".join(filter(str.isalpha, warning))) not in warned:
                warned.add(words)
                log.warning(warning)

    with running_station(config, answer_requests=False) as station:
        station.on_scored = keep
        station.on_live.append(warn)
        folder = station.start(task, participant, hand, seconds)
        if folder not in results:
            wait(scored)
    if found := results.get(folder):
        return found
    raise HalstedError(f"The recording is in {folder}, but it was not scored. The next start will try again.")
