"""Turn other programs' files into recordings, each named after its file.

A JIGSAWS task folder also gives labels.csv. With --into, an ELAN file's tiers replace a recording's marks.
"""

import argparse
import hashlib
import logging
import os
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from halsted.cli.arguments import add_file_options
from halsted.cli.report import Report, bullets, sections, table
from halsted.errors import InputError

if TYPE_CHECKING:
    from threading import Event

    from halsted.formats.sources import Source
    from halsted.tasks import Task

log = logging.getLogger(__name__)

_MOST_WORKERS = 8
_EARLIER_MARKS = "marks.before-import.json"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", type=Path, nargs="+", metavar="SRC", help="a file, or a folder of them")
    place = parser.add_mutually_exclusive_group(required=True)
    place.add_argument("--out", type=Path, metavar="DIR", help="where the recordings go")
    place.add_argument("--into", type=Path, metavar="REC", help="the recording that an ELAN file marks")
    parser.add_argument("--task", help="a task's name, or its TOML file")
    parser.add_argument(
        "--together",
        metavar="NAME",
        help="make one recording of all the files, aligned by an ELAN file or by their opening shake",
    )
    parser.add_argument(
        "--role",
        action="append",
        default=[],
        metavar="SENSOR=ROLE",
        help="what a sensor in the files was worn as, such as left=other_wrist; may be repeated",
    )
    add_file_options(parser)


def run(args: argparse.Namespace) -> Report:
    if args.into:
        return _import_marks(args)
    from halsted.cli.batch import grouped, run_each
    from halsted.formats.files import VIDEOS, read_file
    from halsted.formats.sources import plan_import
    from halsted.tasks import find_task

    task = find_task(args.task) if args.task else None
    plan = plan_import(args.sources, args.together, partial(read_file, kind=args.kind, units=args.unit))
    labels = _write_labels(args.out, plan.label_rows) if plan.label_rows else None
    # Video is nearly all of the work, and its codecs run outside Python's lock. Tables would gain nothing.
    filmed = sum(any(path.suffix.lower() in VIDEOS for path in source.paths) for source in plan.sources)
    workers = max(1, min(filmed, os.cpu_count() or 1, _MOST_WORKERS))
    outcomes = run_each(partial(_import, task, args), plan.sources, workers)

    imported, notes, problems = [], list(plan.notes), []
    for source, outcome in zip(plan.sources, outcomes, strict=True):
        if not isinstance(outcome, InputError):
            imported.append(str(args.out / source.name))
            notes += [f"{source.name}: {note}" for note in outcome]
        elif len(outcomes) == 1:
            raise outcome
        else:
            problems.append(str(outcome))
            log.error("halsted: %s", outcome)
    notes = grouped(notes)
    summary = f"{len(imported)} of {len(outcomes)} recordings are in {args.out}."
    summary += f" Their labels are in {labels}." if labels else ""
    text = "\n\n".join(filter(None, [sections(("Notes", bullets(notes))), summary]))
    data = {"recordings": imported, "labels": labels, "notes": notes, "problems": problems}
    return Report(data, text, failed=bool(problems))


def _write_labels(folder: Path, rows: list[list[str]]) -> str:
    from halsted.durable import make_folder, write_file
    from halsted.formats.jigsaws import LABEL_COLUMNS
    from halsted.formats.trial_csv import csv_bytes

    path, content = folder / "labels.csv", csv_bytes([LABEL_COLUMNS, *rows])
    if path.exists() and path.read_bytes() != content:
        raise InputError(f"{path} exists already, with other labels. Move it, or choose another --out.")
    make_folder(folder)
    write_file(path, content)
    return str(path)


def _import(
    task: "Task | None", args: argparse.Namespace, source: "Source", cancelled: "Event"
) -> tuple[str, ...]:
    from halsted.cli.batch import until
    from halsted.formats.combine import with_roles
    from halsted.limits import checked_import
    from halsted.recording.manifest import MANIFEST, read_manifest
    from halsted.recording.save import save
    from halsted.trial import VideoStream

    folder, trial = args.out / source.name, with_roles(source.read(), task, args.role)
    checked_import(trial, source.name)  # files that each keep to the limits may not do so together
    # Importing the same files in the same way again changes nothing, so an interrupted import can be rerun.
    how = (trial.uid, folder.name, args.task, args.role, args.kind, args.unit, args.hand)
    uid = hashlib.sha256(repr(how).encode()).hexdigest()[:16]
    if not ((folder / MANIFEST).exists() and read_manifest(folder).uid == uid):
        streams = dict(trial.streams)
        for name, video in trial.streams_of(VideoStream).items():
            if video.frames:
                streams[name] = replace(video, frames=partial(until, cancelled, video.frames()))
        save(replace(trial, streams=streams, uid=uid, hand=args.hand or "right"), folder)
    return trial.notes


def _import_marks(args: argparse.Namespace) -> Report:
    from halsted.durable import write_file
    from halsted.formats.elan import read_elan
    from halsted.formats.elan_clock import marks_on
    from halsted.formats.files import ELAN
    from halsted.limits import MAX_MARKS
    from halsted.recording.marks import MARKS, read_marks, write_marks
    from halsted.recording.read import load

    options = (args.task, args.together, args.role, args.kind, args.unit, args.hand)
    if [path.suffix.lower() for path in args.sources] != [ELAN] or any(options):
        raise InputError("--into takes one ELAN file (.eaf), and no other option.")
    elan, trial = read_elan(args.sources[0]), load(args.into)
    if elan.recording_uid not in (None, trial.uid):
        raise InputError(f"{elan.path} was exported from another recording than {trial.name}.")
    marks, notes = marks_on(trial, elan)
    earlier = [mark.until() for mark in read_marks(args.into).marks]
    merged = (*(mark for mark in earlier if mark.kind not in elan.kinds), *marks)
    if len(merged) > MAX_MARKS:
        raise InputError(f"{trial.name} would have more than the limit of {MAX_MARKS:,} marks.")
    if earlier:  # marks that were set live cannot be set again
        write_file(args.into / _EARLIER_MARKS, (args.into / MARKS).read_bytes())
        notes.append(f"The earlier marks are kept in {_EARLIER_MARKS}")
    write_marks(args.into, merged)

    before, after = (Counter(mark.kind for mark in each) for each in (earlier, marks))
    counts = {kind: {"before": before[kind], "after": after[kind]} for kind in elan.kinds}
    rows = [("tier", "before", "after"), *((kind, *count.values()) for kind, count in counts.items())]
    text = sections((f"Marks of {trial.name}", table(rows)), ("Notes", bullets(notes)))
    data = {"recordings": [str(args.into)], "marks": counts, "notes": notes}
    return Report(
        data, f"{text}\n\nTo bring its result up to date, run `halsted score` on it, with your --model."
    )
