"""A folder of recordings joined to its labels."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from halsted.errors import InputError
from halsted.formats.files import SUFFIXES
from halsted.recording.manifest import MANIFEST, read_manifest
from halsted.recording.read import load
from halsted.scoring.parts import Part, parts_of
from halsted.tasks import Task, known_tasks
from halsted.trial import Floats
from halsted_lab.labels import Label, labels_from_ratings, read_labels, tie_notes
from halsted_lab.raters import Agreement, agreement
from halsted_lab.targets import LEVELS, Target, read_target, split_kind

_MOST_NAMED = 5


@dataclass(frozen=True)
class Example:
    """A rated part."""

    folder: Path
    participant: str
    place: str = ""  # of its labels

    @property
    def person(self) -> str:
        """The same however the id was typed, or a person would be tested by a model that had seen them."""
        return _person(self.participant)

    def part(self, paper: bool = False) -> Part:
        """Read afresh each time, since a study of long operations does not fit in memory."""
        parts = parts_of(load(self.folder), paper=paper)
        for part in parts:
            if _person(part.participant) == self.person if part.participant else len(parts) == 1:
                return part
        owners = " and ".join(f"{part.participant}'s" for part in parts)
        raise InputError(f"{self.place}: {self.folder.name} is {owners}, not {self.participant}'s.")


@dataclass(frozen=True)
class Study:
    examples: list[Example]
    targets: list[Target]
    agreements: dict[str, Agreement | None]  # between the raters, by target
    task: Task | None
    task_name: str | None
    simulated: bool
    notes: list[str]
    score_sums: tuple[list[str], Floats]  # the OSATS targets, and each example's sum of them or NaN


def read_study(folder: Path, labels_file: Path | None, targets: Sequence[str], task: Task | None) -> Study:
    """With no `targets`, they are the task's criteria. With no file, the labels are the station's ratings."""
    recordings = {path.parent.name: path.parent for path in sorted(folder.glob(f"[!.]*/{MANIFEST}"))}
    if not recordings:
        raise InputError(f"{folder} holds no recordings. `halsted import` makes them from files.")
    manifests = {name: read_manifest(path) for name, path in recordings.items()}
    tasks = {manifest.task for manifest in manifests.values() if manifest.task}
    if task is None and len(tasks) > 1:
        raise InputError(
            f"The recordings are of several tasks: {some(sorted(tasks))}. Choose one with --task."
        )
    task_name = task.name if task else next(iter(tasks), None)
    task = task or known_tasks().get(task_name or "")
    criteria = task.criteria if task else ()
    kinds = dict(map(split_kind, targets or criteria))
    if not kinds:
        raise InputError("Name the columns to learn with --target.")

    folded = {name.casefold(): name for name in recordings}
    rated: dict[tuple[str, str], Label] = {}
    absent, other_task = [], []
    labels = (
        read_labels(labels_file, list(kinds)) if labels_file else labels_from_ratings(folder, list(kinds))
    )
    for label in labels:
        name = _recording_named(label.recording, recordings, folded)
        if name is None:
            absent.append(label.recording)
        elif manifests[name].task not in (None, task_name):
            other_task.append(name)
        elif any(label.values.values()):
            first = rated.setdefault((name, label.participant), label)
            if first is not label:
                raise InputError(f"{labels_file}: lines {first.line} and {label.line} both rate {name}.")
    if not rated:
        source = labels_file or "the ratings"
        raise InputError(
            f"No rated row of {source} names a recording in {folder}, such as {min(recordings)}."
        )

    rated = dict(sorted(rated.items()))  # the order of the rows must not change the model
    places = [
        f"{labels_file}, line {label.line}" if labels_file else f"The ratings of {label.recording}"
        for label in rated.values()
    ]
    examples = [
        Example(recordings[name], who, place) for (name, who), place in zip(rated, places, strict=True)
    ]
    columns = [
        read_target(name, kind, [label.values[name] for label in rated.values()], places, criteria)
        for name, kind in kinds.items()
    ]
    used = {name for name, _ in rated}
    left_out = {
        "Rows with no recording": absent,
        "Recordings of another task": other_task,
        "Recordings with no rating": sorted(set(recordings) - used - set(other_task)),
    }
    notes = [f"{what}, left out: {some(names)}." for what, names in left_out.items() if names] + tie_notes(
        labels
    )
    agreements = {name: agreement(list(rated.values()), name) for name in kinds}
    simulated = any(manifests[name].simulated for name in used)
    scored = [target.name for target in columns if target.classes and set(target.classes) <= set(LEVELS)]
    sums = np.array([_score_sum(label, scored) for label in rated.values()])
    return Study(examples, columns, agreements, task, task_name, simulated, notes, (scored, sums))


def some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def _score_sum(label: Label, criteria: Sequence[str]) -> float:
    with suppress(ValueError):  # a level may be given as a word
        return sum(float(label.values[name] or "nan") for name in criteria) or np.nan
    return np.nan


def _recording_named(cell: str, recordings: dict[str, Path], folded: dict[str, str]) -> str | None:
    """People also write the name of the file that it was imported from."""
    stem = Path(cell).stem if Path(cell).suffix.lower() in SUFFIXES else cell
    return cell if cell in recordings else folded.get(stem.casefold())


def _person(participant: str) -> str:
    return participant.casefold().lstrip("0")
