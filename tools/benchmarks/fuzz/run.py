"""Runs cases. Each must end in a result or a HalstedError, within a budget of processor time and memory."""

import argparse
import json
import os
import resource
import shutil
import signal
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from random import Random
from typing import Any

import av

from halsted.errors import HalstedError

CASE_CPU_S = 30.0
CASE_BYTES = 500_000_000

# Writes a file into an empty folder, unchanged if given no Random, and uses it.
Subject = Callable[[Random | None, Path], object]


class Overrun(BaseException):
    """Not an Exception, so that no reader can turn it into a refusal."""


@dataclass
class Tally:
    accepted: int = 0
    refused: int = 0
    slowest_s: float = 0.0
    faults: list[str] = field(default_factory=list)


def fuzz(subject: Subject, folder: Path, cases: range, cpu_s: float = float("inf")) -> Tally:
    """A case's number is its seed. It stops early once `cpu_s` is spent."""
    tally = Tally()
    subject(None, _emptied(folder))  # proves that the original is sound, and loads the kernels
    end_s = time.process_time() + cpu_s
    for case in cases:
        if (start_s := time.process_time()) > end_s:
            break
        try:
            with _budget(), warnings.catch_warnings(action="ignore"):
                subject(Random(case), _emptied(folder))
            tally.accepted += 1
        except (Exception, Overrun) as error:
            if isinstance(error, HalstedError) and (
                not isinstance(error.__context__, MemoryError)
                or (isinstance(error.__context__, av.FFmpegError) and _refused_unaided(subject, case, folder))
            ):
                tally.refused += 1
            else:
                where = traceback.extract_tb(error.__traceback__)[-3:]
                trail = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in where)
                tally.faults.append(f"case {case}: {error!r:.150} at {trail}")
        tally.slowest_s = max(tally.slowest_s, time.process_time() - start_s)
    return tally


def _refused_unaided(subject: Subject, case: int, folder: Path) -> bool:
    """FFmpeg also says "no memory" to a size that it never tries, which shows if our limit is lifted."""
    before_kb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    try:
        subject(Random(case), _emptied(folder))
    except HalstedError:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss == before_kb
    return False


def command(name: str, *arguments: object) -> Any:
    """What `halsted NAME ... --json` would print, without the handler that turns errors into messages."""
    module = import_module(f"halsted.cli.{name.replace('import', 'import_')}")
    module.configure(parser := argparse.ArgumentParser())
    report = module.run(parser.parse_args(list(map(str, arguments))))
    report.text.encode()
    return json.loads(json.dumps(report.data, allow_nan=False))


def each_command(*commands: tuple[object, ...]) -> None:
    """One's refusal does not spare the others."""
    refusals = []
    for name, *arguments in commands:
        try:
            command(str(name), *arguments)
        except HalstedError as error:
            refusals.append(error)
    if refusals:
        raise refusals[0]


def _emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


@contextmanager
def _budget() -> Iterator[None]:
    def overrun(*_: object) -> None:
        raise Overrun(f"over {CASE_CPU_S:g} s")

    held_bytes = int(Path("/proc/self/statm").read_text().split()[5]) * os.sysconf("SC_PAGE_SIZE")
    limits, handler = resource.getrlimit(resource.RLIMIT_DATA), signal.signal(signal.SIGPROF, overrun)
    resource.setrlimit(resource.RLIMIT_DATA, (held_bytes + CASE_BYTES, limits[1]))
    signal.setitimer(signal.ITIMER_PROF, CASE_CPU_S)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_DATA, limits)
        signal.signal(signal.SIGPROF, handler)
