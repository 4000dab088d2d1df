"""A folder of recordings joined to its labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from halsted.errors import InputError
from halsted.formats.files import SUFFIXES
from halsted.recording.manifest import MANIFEST, read_manifest
from halsted.tasks import Task, known_tasks
from halsted_lab.labels import Label, read_labels

EXPERT = "expert"
# The cut of Zia et al. 2018.
_LEVELS = {"1": "beginner", "2": "beginner", "3": "intermediate", "4": EXPERT, "5": EXPERT}
_OSATS = ("RT", "TM", "IH", "SH", "FO", "OP")
_MOST_NAMED = 5


@dataclass(frozen=True)
class Example:
    folder: Path
    participant: str
    classes: dict[str, str]  # by target, where it is rated


@dataclass(frozen=True)
class Study:
    examples: list[Example]
    targets: list[str]
    task: Task | None
    task_name: str | None
    simulated: bool
    notes: list[str]


def read_study(folder: Path, labels_file: Path, targets: Sequence[str], task: Task | None) -> Study:
    """With no `targets`, they are the task's criteria."""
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
    targets = list(dict.fromkeys(targets or (task.criteria if task else ())))
    if not targets:
        raise InputError("Name the columns to learn with --target.")

    labels = read_labels(labels_file, targets)
    criteria = {name.upper() for name in (*_OSATS, *(task.criteria if task else ()))}
    folded = {name.casefold(): name for name in recordings}
    examples, absent, other_task, claimed = [], [], [], dict[str, int]()
    for label in labels:
        name = _recording_named(label.recording, recordings, folded)
        if name is None:
            absent.append(label.recording)
        elif manifests[name].task not in (None, task_name):
            other_task.append(name)
        elif claimed.setdefault(name, label.line) != label.line:
            raise InputError(f"{labels_file}: lines {claimed[name]} and {label.line} both rate {name}.")
        else:
            _check_participant(labels_file, label, manifests[name].participant)
            classes = {
                t: _class(labels_file, label, t, t.upper() in criteria) for t in targets if label.values[t]
            }
            examples += [Example(recordings[name], label.participant, classes)] if classes else []
    if not examples:
        raise InputError(
            f"No rated row of {labels_file} names a recording in {folder}, such as {min(recordings)}."
        )

    used = {example.folder.name for example in examples}
    left_out = {
        "Rows with no recording": absent,
        "Recordings of another task": other_task,
        "Recordings with no rating": sorted(set(recordings) - used - set(other_task)),
    }
    notes = [f"{what}, left out: {some(names)}." for what, names in left_out.items() if names]
    examples.sort(key=lambda example: example.folder.name)  # the order of the rows must not change the model
    return Study(examples, targets, task, task_name, any(manifests[name].simulated for name in used), notes)


def some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def _recording_named(cell: str, recordings: dict[str, Path], folded: dict[str, str]) -> str | None:
    """People also write the name of the file that it was imported from."""
    stem = Path(cell).stem if Path(cell).suffix.lower() in SUFFIXES else cell
    return cell if cell in recordings else folded.get(stem.casefold())


def _check_participant(path: Path, label: Label, recorded: str | None) -> None:
    if recorded and recorded.casefold().lstrip("0") != label.participant.casefold().lstrip("0"):
        raise InputError(
            f"{path}, line {label.line}: {label.recording} is {recorded}'s, not {label.participant}'s."
        )


def _class(path: Path, label: Label, target: str, is_criterion: bool) -> str:
    value = label.values[target] or ""
    if not is_criterion:
        return value
    if value.lower() in _LEVELS.values():
        return value.lower()
    if value not in _LEVELS:
        raise InputError(
            f"{path}, line {label.line}: {target} is {value!r}. "
            "Give a whole score from 1 to 5, or beginner, intermediate or expert."
        )
    return _LEVELS[value]
