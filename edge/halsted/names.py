"""Names of stations, sensors, roles and tasks, which end up in file names, topics and feature names."""

import re

from halsted.errors import InputError


def checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise InputError(f"{name!r:.80} cannot be a name; use 1 to 64 letters, digits, '-' or '_'")
    return name
