"""Turn other programs' files into recordings, each named after its file."""

import argparse
import hashlib
import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from halsted.cli.arguments import add_file_options
from halsted.cli.report import Report, bullets, sections
from halsted.errors import InputError

if TYPE_CHECKING:
    from halsted.tasks import Task

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", type=Path, nargs="+", metavar="SRC", help="a file, or a folder of them")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--task", help="a task's name, or its TOML file")
    parser.add_argument(
        "--together",
        metavar="NAME",
        help="make one recording of all the files, aligned by their opening shake",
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
    from halsted.names import checked_name
    from halsted.tasks import find_task

    task = find_task(args.task) if args.task else None
    files = _files(args.sources)
    groups: dict[str, list[Path]] = {}
    for path in files:
        groups.setdefault(checked_name(args.together) if args.together else path.stem, []).append(path)
    for first, *others in groups.values():
        if others and not args.together:
            raise InputError(
                f"{first} and {others[0]} would make recordings of one name. "
                "Rename one, or use --together if they show the same trial."
            )

    imported, notes, problems = [], [], []
    for name, paths in groups.items():
        try:
            notes += [f"{name}: {note}" for note in _import(paths, args.out / name, task, args)]
            imported.append(str(args.out / name))
        except InputError as error:
            if len(groups) == 1:
                raise
            problems.append(str(error))
            log.error("halsted: %s", error)
    summary = f"{len(imported)} of {len(groups)} recordings are in {args.out}."
    text = "\n\n".join(filter(None, [sections(("Notes", bullets(notes))), summary]))
    return Report({"recordings": imported, "notes": notes, "problems": problems}, text, failed=bool(problems))


def _files(sources: list[Path]) -> list[Path]:
    from halsted.formats.files import SUFFIXES

    files = []
    for source in sources:
        found = [source]
        if source.is_dir():
            found = [
                path
                for path in sorted(source.rglob("*"))
                if path.suffix.lower() in SUFFIXES
                and path.stem.lower() not in ("labels", "readme", "license")
                and not any(part.startswith(".") for part in path.relative_to(source).parts)
            ]
        if not found:
            raise InputError(f"{source} has no file that ends in {', '.join(SUFFIXES)}.")
        files += found
    return list(dict.fromkeys(files))


def _import(
    paths: list[Path], folder: Path, task: "Task | None", args: argparse.Namespace
) -> tuple[str, ...]:
    from halsted.formats.combine import combine, with_roles
    from halsted.formats.files import PLUS, read_file
    from halsted.recording.manifest import MANIFEST, read_manifest
    from halsted.recording.save import save

    parts = [read_file(path, args.kind, args.unit) for path in paths]
    same_clock = all(path.suffix.lower() == PLUS for path in paths)
    trial = with_roles(combine(parts, same_clock=same_clock), task, args.role)
    # Importing the same files in the same way again changes nothing, so an interrupted import can be rerun.
    how = (trial.uid, folder.name, args.task, args.role, args.kind, args.unit, args.hand)
    uid = hashlib.sha256(repr(how).encode()).hexdigest()[:16]
    if not ((folder / MANIFEST).exists() and read_manifest(folder).uid == uid):
        save(replace(trial, uid=uid, hand=args.hand or "right"), folder)
    return trial.notes
