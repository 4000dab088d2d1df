"""A station that lives for one recording."""

import logging
import re
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from halsted.errors import HalstedError, InputError
from halsted.names import checked_participant
from halsted.scoring.live import Live, Step
from halsted.scoring.result import Result
from halsted.station.config import StationConfig
from halsted.station.daemon import running_station
from halsted.station.guide import STEPS
from halsted.tasks import Task
from halsted.trial import Hand

log = logging.getLogger(__name__)


def record_once(
    config: StationConfig,
    task: Task,
    participant: str,
    hand: Hand | None,
    seconds: float | None,
    wait: Callable[[threading.Event], bool],
    only_calibrate: Sequence[Step] = (),
) -> list[Result]:
    """`wait` returns when its event is set, or earlier to end the recording there.

    An operation opens with the guided calibration. With `only_calibrate`, it ends after those steps.
    """
    checked_participant(participant)
    results: dict[Path, list[Result]] = {}
    over = threading.Event()
    said: set[str] = set()
    folder = None

    def keep(recording: Path, found: list[Result]) -> None:
        results[recording] = found  # one left over from a crash may come first
        if recording == folder:
            over.set()

    def tell(live: Live) -> None:
        advice = [f"{live.guidance.step}: {live.guidance.advice}"] if live.guidance else []
        for sentence in live.warnings + advice:
            # A warning whose figures change every second is still one warning.
            if (words := re.sub(r" [\d.]+", "", sentence)) not in said:
                said.add(words)
                log.warning(sentence)
        if only_calibrate and live.guidance and not station.status()["calibrating"]:
            over.set()

    with running_station(config, daemon=False) as station:
        station.on_scored = keep
        station.on_live.append(tell)
        if task.is_operation:
            wait(station.scorer.ready)  # it is the scoring process that follows the calibration
        folder = station.start(task, participant, hand, seconds)
        if task.is_operation:
            station.calibrate(only_calibrate or STEPS)
        if folder not in results:
            wait(over)
        with suppress(InputError):  # its time was up
            station.stop()
    if found := results.get(folder):
        return found
    raise HalstedError(f"The recording is in {folder}, but it was not scored. The next start will try again.")
