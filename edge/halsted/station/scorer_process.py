"""The scoring process. It reads recordings from the disk, exactly as `halsted score` does."""

import contextlib
import ctypes
import os
import signal
import sys
import traceback
from pathlib import Path

from halsted.errors import HalstedError, InputError
from halsted.recording.manifest import MANIFEST, read_manifest
from halsted.recording.read import load
from halsted.scoring.bundle import Bundle, read_bundle
from halsted.scoring.result import Result
from halsted.scoring.score import NO_MODEL, score
from halsted.scoring.verdict import ModelSummary
from halsted.scoring.warm import warm_up
from halsted.scoring.watch import Watcher
from halsted.station.child import parent_channel


class Jobs:
    def __init__(self) -> None:
        self._bundles: dict[str, Bundle] = {}
        self._problems: dict[str, str] = {}
        self.watch = Watcher().glance

    def warm(self, models: dict[str, Path]) -> list[str]:
        self._bundles, self._problems = {}, {}
        for task, path in models.items():
            try:
                self._bundles[task] = read_bundle(path)
            except InputError as error:
                self._problems[task] = str(error)
        warm_up(self._bundles.values())
        return list(self._problems.values())

    def check(self, path: Path) -> tuple[ModelSummary, str | None]:
        bundle = read_bundle(path)
        return bundle.summary(), bundle.manifest.task

    def score(self, recording: Path) -> list[Result]:
        if not (recording / MANIFEST).exists():  # removed by hand, or the start itself was cut short
            return []
        if read_manifest(recording).discarded:
            return []
        trial = load(recording)
        task = trial.task or ""
        return score(trial, self._bundles.get(task), self._problems.get(task, NO_MODEL))


def main() -> None:
    signal.signal(
        signal.SIGTERM, signal.SIG_IGN
    )  # systemd sends it to all, and the last result is still owed
    os.nice(int(sys.argv[2]))
    channel, jobs, libc = parent_channel(), Jobs(), ctypes.CDLL(None)
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            job, argument = channel.recv()
            try:
                answer = getattr(jobs, job)(argument)
            except HalstedError as error:
                answer = (InputError if isinstance(error, InputError) else HalstedError)(str(error))
            except Exception as error:
                traceback.print_exc()
                answer = HalstedError(f"Scoring failed with {type(error).__name__}; see the station's log.")
            channel.send(answer)
            if job != "watch":
                libc.malloc_trim(0)  # or the memory that a long case took would stay taken


if __name__ == "__main__":
    main()
