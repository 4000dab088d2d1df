"""Names of stations, sensors, roles and tasks, which end up in file names, topics and feature names."""

import re

from halsted.errors import InputError


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise InputError(f"{name!r:.80} cannot be a name; use 1 to 64 letters, digits, '-' or '_'")
    return name


def checked_participant(participant: str) -> str:
    """Any printable id will do: it is only ever a value in JSON, never part of a path or topic."""
    if not (0 < len(participant) <= 64 and participant.isprintable() and participant == participant.strip()):
        raise InputError("A participant's id is 1 to 64 printable characters, with no space at either end.")
    return participant


_MARK_VALUES = {"tip": ("1", "2"), "pivot": ("1", "2"), "side": ("left", "right")}


def checked_mark(kind: str, value: str) -> str:
    checked_name(kind)
    if kind == "surgeon":
        return checked_participant(value)
    if value not in _MARK_VALUES.get(kind, (value,)):
        raise InputError(f"A {kind} mark is {' or '.join(_MARK_VALUES[kind])}, not {value!r:.80}.")
    return value
