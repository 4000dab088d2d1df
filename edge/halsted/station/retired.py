"""Who was in the recordings that retention has deleted, so that an erasure can still reach their copies."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from halsted.durable import make_folder, sync_folder, write_file
from halsted.errors import InputError
from halsted.scoring.result import next_revision
from halsted.station.erasure import named_in, people_in
from halsted.versions import Damaged, read_stored


class Trace(BaseModel):
    format: Literal[1] = 1
    revision: int = 0
    present: set[str] = set()
    named: set[str] = set()  # also those that it was reassigned from


def trace_of(recording: Path) -> Trace:
    trace = Trace(revision=next_revision(recording) - 1, named=named_in(recording))
    try:
        trace.present = people_in(recording)
    except InputError:
        trace.present = set(trace.named)
    return trace


class Retired:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def names(self) -> list[str]:
        return sorted(path.name for path in self._folder.glob("[!.]*"))

    def get(self, recording: str) -> Trace | None:
        with suppress(FileNotFoundError, Damaged):
            return read_stored(self._folder / recording, Trace)
        return None

    def put(self, recording: str, trace: Trace) -> None:
        make_folder(self._folder)
        write_file(self._folder / recording, trace.model_dump_json().encode())

    def forget(self, recording: str) -> None:
        if (path := self._folder / recording).exists():
            path.unlink()
            sync_folder(self._folder)
