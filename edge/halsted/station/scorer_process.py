"""The scoring process. It reads recordings from the disk, exactly as `halsted score` does."""

import contextlib
import os
import time
import traceback
from collections import deque
from pathlib import Path

from halsted.errors import HalstedError, InputError
from halsted.recording.manifest import MANIFEST, SENSORS, read_manifest
from halsted.recording.read import load, load_tail
from halsted.scoring.bundle import Bundle, read_bundle
from halsted.scoring.result import Live, Result
from halsted.scoring.score import NO_MODEL, running_values, score
from halsted.scoring.warm import warm_up
from halsted.station.child import parent_channel

LIVE_WINDOW_S = 180  # all of a bench trial, and a bounded part of an operation


class Jobs:
    def __init__(self) -> None:
        self._bundles: dict[str, Bundle] = {}
        self._problems: dict[str, str] = {}
        self._watched: Path | None = None
        self._sizes: deque[int] = deque()

    def warm(self, models: dict[str, Path]) -> list[str]:
        for task, path in models.items():
            try:
                self._bundles[task] = read_bundle(path)
            except InputError as error:
                self._problems[task] = str(error)
        warm_up({bundle.manifest.recipe.method for bundle in self._bundles.values()})
        return list(self._problems.values())

    def score(self, recording: Path) -> list[Result]:
        if not (recording / MANIFEST).exists():  # removed by hand, or the start itself was cut short
            return []
        trial = load(recording)
        task = trial.task or ""
        return score(trial, self._bundles.get(task), self._problems.get(task, NO_MODEL))

    def watch(self, recording: Path) -> Live:
        if recording != self._watched:
            self._watched, self._sizes = recording, deque([0], LIVE_WINDOW_S)
        # Called once a second, so the oldest size is where the file ended a window ago.
        self._sizes.append((recording / SENSORS).stat().st_size)
        elapsed_s = (time.monotonic_ns() - read_manifest(recording).start_host_ns) / 1e9
        return running_values(load_tail(recording, self._sizes[0]), elapsed_s)


def main() -> None:
    os.nice(5)  # recording outranks scoring
    channel, jobs = parent_channel(), Jobs()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            job, argument = channel.recv()
            try:
                answer = getattr(jobs, job)(argument)
            except HalstedError as error:
                answer = HalstedError(str(error))
            except Exception as error:
                traceback.print_exc()
                answer = HalstedError(f"Scoring failed with {type(error).__name__}; see the station's log.")
            channel.send(answer)


if __name__ == "__main__":
    main()
