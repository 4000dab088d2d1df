"""Chooses the reader for a file."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from halsted.errors import InputError
from halsted.trial import Trial

TABLES = (".csv", ".tsv", ".txt")
VIDEOS = (".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm", ".mpg", ".mts")
PLUS = ".mha"
SUFFIXES = (*TABLES, *VIDEOS, PLUS)


def read_file(path: Path, kind: Literal["accel", "pose"] | None = None, units: Sequence[str] = ()) -> Trial:
    """The same file always gets the same `uid`."""
    if not path.is_file():
        raise InputError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
    # Each reader is imported on use: PyAV alone takes a tenth of a second.
    if path.suffix.lower() in VIDEOS:
        from halsted.formats.video import read_video

        trial = read_video(path)
    elif path.suffix.lower() == PLUS:
        from halsted.formats.plus import read_plus

        trial = read_plus(path)
    else:
        from halsted.formats.sensor_csv import read_sensor_csv

        trial = read_sensor_csv(path, kind=kind, units=units)
    with path.open("rb") as file:
        return replace(trial, path=None, uid=hashlib.file_digest(file, "sha256").hexdigest()[:16])
