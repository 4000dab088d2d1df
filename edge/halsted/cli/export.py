"""Write a recording as CSV, MP4 or an ELAN file, all on the recording's clock."""

import argparse
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from halsted.cli.report import Report, bullets, sections
from halsted.errors import InputError

if TYPE_CHECKING:
    from halsted.trial import Trial, VideoStream

_OPERATION_TIERS = ("surgeon", "in_use", "tip", "side", "pivot", "registration")

_Exported = tuple[list[Path], list[str]]  # the files, and notes


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, metavar="REC", help="a recording's folder")
    parser.add_argument("--to", choices=["csv", "mp4", "eaf"], required=True, help="eaf is for ELAN")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path(),
        metavar="PATH",
        help="a new name, or a folder to write into; default the current folder",
    )


def run(args: argparse.Namespace) -> Report:
    from halsted.recording.read import load

    trial = load(args.recording)
    path = args.out
    if path.is_dir() or (args.to != "csv" and not path.suffix):
        path /= f"{trial.name}-csv" if args.to == "csv" else f"{trial.name}.{args.to}"
    elif args.to != "csv" and path.suffix.lower() != f".{args.to}":
        raise InputError(f"--out {path} should end in .{args.to}, or be a folder.")
    files, notes = {"csv": _csv, "mp4": _mp4, "eaf": _eaf}[args.to](trial, path)
    text = sections(("Files", bullets(map(str, files))), ("Notes", bullets(notes)))
    return Report({"files": list(map(str, files)), "notes": notes}, text)


def _csv(trial: "Trial", folder: Path) -> _Exported:
    from halsted.formats.trial_csv import marks_table, write_stream
    from halsted.trial import AccelStream, PoseStream

    sensors = {n: s for n, s in trial.streams.items() if isinstance(s, AccelStream | PoseStream) and len(s)}
    if not sensors and not trial.marks:
        raise InputError(f"{trial.name} has no sensor's samples and no marks. For video, use --to mp4.")
    with _new(folder) as draft:
        draft.mkdir()
        for name, stream in sensors.items():
            write_stream(name, stream, draft / f"{name}.csv")
        if trial.marks:
            (draft / ("marks.all.csv" if "marks" in sensors else "marks.csv")).write_bytes(
                marks_table(trial.marks)
            )
    notes = [
        f"Left out {name}: {'for video, use --to mp4' if len(stream) else 'it has no samples'}"
        for name, stream in trial.streams.items()
        if name not in sensors
    ]
    return sorted(folder.iterdir()), notes


def _mp4(trial: "Trial", path: Path) -> _Exported:
    if not (videos := _videos(trial, path)):
        raise InputError(f"{trial.name} has no stored video.")
    _write_videos(trial, videos)
    return list(videos), []


def _eaf(trial: "Trial", path: Path) -> _Exported:
    from halsted.formats.elan_export import elan_document
    from halsted.formats.mp4 import exported_from
    from halsted.scoring.parts import detected_marks, is_operation

    _refuse_existing(path)
    videos = _videos(trial, path.with_suffix(".mp4"))
    kept = [each for each in videos if each.is_file() and exported_from(each) == trial.uid]
    marks = detected_marks(trial)
    _write_videos(trial, {each: video for each, video in videos.items() if each not in kept})
    with _new(path) as draft:
        kinds = _OPERATION_TIERS if is_operation(trial) else ("shake", "gesture")
        draft.write_bytes(elan_document(trial.uid, marks, kinds, list(videos)))
    notes = [f"{each} was exported before, and is linked as it is" for each in kept]
    if not videos:
        notes.append("No video is stored, so the file links none")
    if any(mark.start_s < 0 for mark in marks):
        notes.append("Marks that start before zero were moved to zero, where ELAN's clock begins")
    return [path, *videos], notes


def _videos(trial: "Trial", path: Path) -> "dict[Path, VideoStream]":
    """By the file that each goes to."""
    from halsted.trial import VideoStream

    stored = {name: video for name, video in trial.streams_of(VideoStream).items() if video.packets}
    return {path.with_stem(f"{path.stem}-{n}") if len(stored) > 1 else path: v for n, v in stored.items()}


def _write_videos(trial: "Trial", videos: "dict[Path, VideoStream]") -> None:
    from halsted.formats.mp4 import write_mp4

    for path in videos:
        _refuse_existing(path)
    for path, video in videos.items():
        with _new(path) as draft:
            write_mp4(video, draft, trial.uid)


def _refuse_existing(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise InputError(f"{path} exists already. Remove it, or choose another --out.")


@contextmanager
def _new(path: Path) -> Iterator[Path]:
    """Where to write a file or folder, so that it appears at `path` whole or not at all."""
    _refuse_existing(path)
    scratch = path.parent / f".{secrets.token_hex(8)}.tmp"
    try:
        scratch.mkdir(parents=True)
        yield scratch / path.name
        _refuse_existing(path)
        (scratch / path.name).rename(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
