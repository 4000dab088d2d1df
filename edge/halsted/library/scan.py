"""Finds recordings, tells which have changed, and reads what the index keeps of each."""

# ruff: noqa: PTH116

import os
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from halsted.errors import InputError
from halsted.recording.manifest import MANIFEST, Manifest, read_manifest, video_file
from halsted.recording.marks import read_marks
from halsted.recording.ratings import LEVELS, RATINGS, Rating, read_ratings
from halsted.scoring.result import Result, next_revision, read_results

ERASED = "(erased)"  # stands for a surgeon who was erased from an operation that others shared
DEPTH = 4  # enough for lab/station/data/recordings
UNSETTLED = 0
# File times are coarse, and a copy may be under way, so a folder changed this lately is read again.
SETTLES_IN_NS = 2 * 10**9


@dataclass(frozen=True)
class Scanned:
    manifest: Manifest
    results: list[Result]  # the latest, without retractions
    ratings: list[Rating]
    named: set[str]  # everyone whose id is anywhere in the folder
    has_video: bool
    size_bytes: int

    def levels(self, participant: str | None) -> dict[str, str]:
        """By criterion, as training will take them: the raters' median, rounded down."""
        scores = defaultdict(list)
        for rating in self.ratings:
            for criterion, score in rating.scores.items() if rating.participant == participant else ():
                scores[criterion].append(score)
        return {criterion: LEVELS[int(statistics.median(given))] for criterion, given in scores.items()}


def stamps_under(folder: str, depth: int = DEPTH) -> Iterator[tuple[str, int]]:
    """Each recording's folder, with its stamp."""
    if (stamp := stamp_of(folder)) is not None:
        yield folder, stamp
    elif depth >= 0:
        with suppress(OSError), os.scandir(folder) as inside:
            for entry in inside:
                if not entry.name.startswith(".") and entry.is_dir():
                    yield from stamps_under(entry.path, depth - 1)


def stamp_of(folder: str) -> int | None:
    """When the recording last changed, or None if this is none.

    Halsted renames its files into place, which shows on the folder. `cp` writes over them, which does not.
    """
    try:
        changed_ns = max(os.stat(f"{folder}/{MANIFEST}").st_ctime_ns, os.stat(folder).st_ctime_ns)
    except OSError:
        return None
    with suppress(OSError):
        changed_ns = max(changed_ns, os.stat(f"{folder}/{RATINGS}").st_ctime_ns)
    return UNSETTLED if abs(time.time_ns() - changed_ns) < SETTLES_IN_NS else changed_ns


def scan(folder: Path) -> Scanned:
    manifest = read_manifest(folder)
    revisions = [found for n in range(1, next_revision(folder)) if (found := read_results(folder, n))]
    ratings, named = [], {manifest.participant, *(r.participant for found in revisions for r in found)}
    with suppress(InputError):  # whoever rates or scores it is told of the damage
        ratings = read_ratings(folder)
    with suppress(InputError):
        named |= {mark.value for mark in read_marks(folder).marks if mark.kind == "surgeon"}
    files = [file for piece, _ in manifest.pieces(folder) if piece.is_dir() for file in os.scandir(piece)]
    return Scanned(
        manifest,
        [
            result
            for found in revisions[-1:]
            for result in found
            if not result.retracted and result.participant != ERASED
        ],
        ratings,
        {name for name in named if name} | {rating.participant for rating in ratings},
        any(file.name.endswith(video_file("")) for file in files),
        sum(file.stat().st_size for file in files if file.is_file()),
    )
