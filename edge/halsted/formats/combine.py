"""Makes one trial of several files, and names its sensors by what they were worn as."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from halsted.errors import InputError
from halsted.names import checked_name
from halsted.tasks import Task
from halsted.trial import Stream, Trial


def combine(parts: Sequence[Trial], *, same_clock: bool) -> Trial:
    """Streams whose names would clash are named after their files."""
    if len(parts) == 1:
        return parts[0]
    if not same_clock:
        from halsted.sync.align import align_by_shake  # slow to import

        parts = align_by_shake(parts)
    uses = Counter(name for part in parts for name in part.streams)
    streams: dict[str, Stream] = {}
    for part in parts:
        for name, stream in part.streams.items():
            if uses[name] > 1:
                own = part.name if len(part.streams) == 1 else f"{part.name}-{name}"
                name = re.sub(r"[^A-Za-z0-9_-]+", "_", own).strip("_-")[-64:] or name
            if streams.setdefault(name, stream) is not stream:
                raise InputError(f"Two files would both give a sensor named '{name}'. Rename one of them.")
    notes = tuple(f"{part.name}: {note}" for part in parts for note in part.notes)
    marks = tuple(dict.fromkeys(mark for part in parts for mark in part.marks))
    uid = "".join(part.uid for part in parts)
    return replace(parts[0], streams=streams, marks=marks, uid=uid, notes=notes)


def with_roles(trial: Trial, task: Task | None, assignments: Sequence[str]) -> Trial:
    """`assignments` are SENSOR=ROLE. Which hand is which is never guessed."""
    roles = {}
    for assignment in assignments:
        name, equals, role = assignment.partition("=")
        if not equals or name not in trial.streams:
            sensors = ", ".join(trial.streams)
            raise InputError(f"--role {assignment}: write SENSOR=ROLE, where {trial.name} has {sensors}.")
        roles[name] = checked_name(role)
    if task:
        for kind in ("accel", "pose"):
            names = [name for name, stream in trial.streams.items() if stream.kind == kind]
            wanted = task.roles(kind)
            if len(names) == len(wanted) == 1:
                roles.setdefault(names[0], wanted[0])
            unplaced = [name for name in names if roles.get(name, name) not in wanted]
            if kind == "accel" and unplaced and wanted:
                raise InputError(
                    f"{trial.name}: say what '{unplaced[0]}' was worn as, with --role {unplaced[0]}=ROLE. "
                    f"The task {task.name} has {', '.join(wanted)}."
                )
    streams = {roles.get(name, name): stream for name, stream in trial.streams.items()}
    if len(streams) < len(trial.streams):
        raise InputError(f"{trial.name}: two sensors were given the same role.")
    return replace(trial, streams=streams, task=task.name if task else None)
