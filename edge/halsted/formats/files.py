"""Chooses the reader for a file."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from halsted.errors import InputError
from halsted.limits import checked_import
from halsted.trial import Trial

TABLES = (".csv", ".tsv", ".txt")
VIDEOS = (".mp4", ".m4v", ".mov", ".mkv", ".avi", ".webm", ".mpg", ".mts")
PLUS = ".mha"
ELAN = ".eaf"
SUFFIXES = (*TABLES, *VIDEOS, PLUS, ELAN)

_HEAD_BYTES = 4096


def read_file(path: Path, kind: Literal["accel", "pose"] | None = None, units: Sequence[str] = ()) -> Trial:
    """The same file always gets the same `uid`."""
    if not path.is_file():
        raise InputError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
    # Each reader is imported on use: PyAV alone takes a tenth of a second.
    if path.suffix.lower() in VIDEOS:
        trial = _read_video(path)
    elif path.suffix.lower() == PLUS:
        from halsted.formats.plus import read_plus

        trial = read_plus(path)
    elif path.suffix.lower() == ELAN:
        from halsted.formats.elan import read_elan

        elan = read_elan(path)
        trial = Trial(streams={}, name=path.stem, marks=elan.marks, notes=elan.notes)
    else:
        trial = _read_table(path, kind, units)
    checked_import(trial, path)
    return replace(with_details(trial, file=path.name), path=None, uid=digest([path]))


def with_details(trial: Trial, **details: str) -> Trial:
    streams = {
        name: replace(each, details={**each.details, **details}) for name, each in trial.streams.items()
    }
    return replace(trial, streams=streams)


def digest(paths: Iterable[Path]) -> str:
    digests = []
    for path in paths:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest()[:16])
    return "".join(digests)


def _read_video(path: Path) -> Trial:
    from halsted.formats.mp4 import exported_from
    from halsted.formats.video import read_video

    trial = read_video(path)
    return trial if exported_from(path) is None else with_details(trial, clock="trial")


def _read_table(path: Path, kind: Literal["accel", "pose"] | None, units: Sequence[str]) -> Trial:
    from halsted.formats import jigsaws, trial_csv
    from halsted.formats.sensor_csv import read_sensor_csv

    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if jigsaws.is_kinematics(head.lstrip().partition(b"\n")[0]):
        return jigsaws.read_kinematics(path)
    if not trial_csv.may_be_export(head):
        return read_sensor_csv(path, kind=kind, units=units)
    if exported := trial_csv.read_trial_csv(path):
        return exported
    trial = read_sensor_csv(path, kind=kind, units=units)
    note = "Its columns are no longer as exported, so its times count from its first row"
    return replace(trial, notes=(*trial.notes, note))
