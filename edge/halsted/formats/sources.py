"""From the files and folders that a user names to the trials that they hold."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from halsted.errors import InputError
from halsted.formats import jigsaws
from halsted.formats.combine import combine
from halsted.formats.elan import read_elan
from halsted.formats.elan_clock import as_elan_shows, link_of, marks_on
from halsted.formats.files import ELAN, PLUS, SUFFIXES, digest
from halsted.limits import checked_import
from halsted.names import checked_name
from halsted.trial import Trial

Reader = Callable[[Path], Trial]


@dataclass(frozen=True)
class Source:
    """What makes one recording."""

    name: str
    paths: list[Path]
    read: Callable[[], Trial]


@dataclass
class Plan:
    sources: list[Source] = field(default_factory=list)
    label_rows: list[list[str]] = field(default_factory=list)  # of jigsaws.LABEL_COLUMNS
    notes: list[str] = field(default_factory=list)


def plan_import(named: Sequence[Path], together: str | None, read: Reader) -> Plan:
    plan, files = Plan(), list[Path]()
    for path in dict.fromkeys(named):
        if not path.is_dir():
            files.append(path)
        elif not jigsaws.is_task_folder(path):
            files += _files_in(path)
        elif together:
            raise InputError(f"{path} is a JIGSAWS task, with many trials. Leave out --together.")
        else:
            trials = jigsaws.find_trials(path)
            plan.sources += [Source(each.name, each.paths, partial(_read_jigsaws, each)) for each in trials]
            rows, notes = jigsaws.read_label_rows(path, [each.name for each in trials])
            plan.label_rows += rows
            plan.notes += notes
    files = list(dict.fromkeys(files))
    for paths in [files] if together else _grouped(files):
        name = checked_name(together) if together else paths[0].stem
        plan.sources.append(Source(name, paths, partial(_read_together, paths, read)))
    firsts: dict[str, Source] = {}
    for source in plan.sources:
        if source.name.startswith("."):  # `..` would lead out of the folder, and the rest would be hidden
            raise InputError(f"{source.paths[0]} cannot name a recording. Remove its leading dot.")
        if (first := firsts.setdefault(source.name, source)) is not source:
            raise InputError(
                f"{first.paths[0]} and {source.paths[0]} would make recordings of one name. "
                "Rename one, or use --together if they show the same trial."
            )
    return plan


def _files_in(folder: Path) -> list[Path]:
    found = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in SUFFIXES
        and path.stem.lower() not in ("labels", "readme", "license")
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if not found:
        raise InputError(f"{folder} has no file that ends in {', '.join(SUFFIXES)}.")
    if metas := [path for path in found if path.match("meta_file_*.txt")]:
        raise InputError(
            f"{folder} holds JIGSAWS tasks. Import each task's folder, such as {metas[0].parent}, "
            "with an --out of its own."
        )
    return found


def _grouped(files: list[Path]) -> list[list[Path]]:
    """Each ELAN file with those of the files that it links, and every other file alone."""
    by_name: dict[str, list[Path]] = {}
    for path in files:
        by_name.setdefault(path.name.casefold(), []).append(path)
    groups = {path: [path] for path in files}
    for elan in (path for path in files if path.suffix.lower() == ELAN):
        with suppress(InputError):  # it is reported when that file's turn comes
            for name in dict.fromkeys(link.name.casefold() for link in read_elan(elan).links):
                namesakes = [path for path in by_name.get(name, []) if path.suffix.lower() != ELAN]
                if len(namesakes) > 1:
                    namesakes = [path for path in namesakes if path.parent == elan.parent]
                for path in namesakes:
                    groups[elan].append(path)
                    groups.pop(path, None)
    return list(groups.values())


def _read_jigsaws(files: jigsaws.TrialFiles) -> Trial:
    return replace(checked_import(jigsaws.read_trial(files), files.name), uid=digest(files.paths))


def _read_together(paths: list[Path], read: Reader) -> Trial:
    elans = [path for path in paths if path.suffix.lower() == ELAN]
    if len(paths) == 1:
        return read(paths[0])
    if len(elans) > 1:
        raise InputError(f"Give one ELAN file for a recording; add {elans[1]} afterwards, with --into.")
    elan = read_elan(elans[0]) if elans else None
    parts = [read(path) for path in paths if path not in elans]
    # Files that share a clock are joined first. Only a shake can align what then remains.
    linked = [part for part in parts if elan and link_of(part, elan)]
    exported = [part for part in parts if part not in linked and _is_exported(part)]
    others = [part for part in parts if part not in linked and part not in exported]
    if anchor := next(filter(_is_exported, linked), None):  # where ELAN puts one export, the rest follow
        linked[linked.index(anchor)], exported = combine([anchor, *exported], same_clock=True), []
    clocks = [as_elan_shows(linked, elan) if elan else [], exported]
    joined = [combine(each, same_clock=True) for each in clocks if each] + others
    trial = combine(joined, same_clock=all(path.suffix.lower() in (PLUS, ELAN) for path in paths))
    if not elan:
        return trial
    marks, notes = marks_on(trial, elan)
    replaced = {mark.kind for mark in marks}
    return replace(
        trial,
        marks=(*(mark for mark in trial.marks if mark.kind not in replaced), *marks),
        notes=(*trial.notes, *notes),
        uid=trial.uid + digest(elans),
    )


def _is_exported(part: Trial) -> bool:
    return all(stream.details.get("clock") == "trial" for stream in part.streams.values())
