"""The order in which recordings' results last changed, and which recordings were erased.

It is all in the names of empty files, which a power cut cannot zero:

    changed/<epoch>-<number>+<recording>    one for each recording, renamed at each change
    erased/<revision, or all>+<recording>

The epoch is random, so that a cursor from a journal that was lost, or from another station, is known for one.
"""

import os
import re
import secrets
from collections.abc import Iterable
from pathlib import Path

from halsted.durable import make_folder, sync_folder


class Journal:
    """The caller keeps to one thread at a time."""

    def __init__(self, folder: Path) -> None:
        self._changed = folder / "changed"
        self._erased = folder / "erased"
        self._known: dict[str, str] | None = None

    def note(self, *recordings: str) -> None:
        cursors = self._cursors()
        epoch, _, last = next(reversed(cursors.values()), f"{secrets.token_hex(4)}-0").partition("-")
        self._known = None  # if this fails, the folder is read again
        make_folder(self._changed)
        for number, recording in enumerate(recordings, int(last) + 1):
            earlier, cursor = cursors.pop(recording, None), f"{epoch}-{number:012d}"
            path = self._changed / f"{cursor}+{recording}"
            if earlier:
                (self._changed / f"{earlier}+{recording}").rename(path)
            else:
                path.touch()
            cursors[recording] = cursor
        sync_folder(self._changed)
        self._known = cursors

    def adopt(self, recordings: Iterable[str]) -> None:
        """Notes those that it does not know: they were copied in, or the journal was lost."""
        if unknown := {*recordings, *self.erasures()} - self._cursors().keys():
            self.note(*sorted(unknown))

    def after(self, cursor: str) -> list[tuple[str, str]]:
        """Each recording that has changed since, with its own cursor. All of them, for an unknown cursor."""
        cursors = self._cursors()
        last = next(reversed(cursors.values()), "")
        is_ours = last.partition("-")[0] <= cursor <= last
        return [(own, recording) for recording, own in cursors.items() if not is_ours or own > cursor]

    def note_erasure(self, recording: str, revision: int | None) -> None:
        self.note(recording)
        make_folder(self._erased)
        (self._erased / f"{'all' if revision is None else revision}+{recording}").touch()
        sync_folder(self._erased)

    def erasures(self) -> dict[str, int | None]:
        """By recording, the last revision that someone was erased from, or None if all of it was."""
        found = _names(self._erased, r"(\d+|all)\+(.+)")
        found.sort(key=lambda entry: (entry[0] == "all", len(entry[0]), entry[0]))
        return {recording: None if revision == "all" else int(revision) for revision, recording in found}

    def _cursors(self) -> dict[str, str]:
        """By recording, in order."""
        if self._known is None or not self._changed.exists():
            self._known = {}
            for cursor, recording in sorted(_names(self._changed, r"([0-9a-f]{8}-\d{12})\+(.+)")):
                self._known.pop(recording, None)  # a power cut may leave both names of a rename
                self._known[recording] = cursor
        return self._known


def _names(folder: Path, pattern: str) -> list[tuple[str, ...]]:
    names = os.listdir(folder) if folder.exists() else []  # noqa: PTH208
    return [match.groups() for match in map(re.compile(pattern).fullmatch, names) if match]
