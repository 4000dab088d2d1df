"""One station's results on the workstation, each once.

results/<station>/<recording>.json            every revision of everyone's
results/<station>/<recording>.erasure.json    kept, so that a late repeat does not bring anything back
"""

import logging
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from halsted.durable import make_folder, write_file
from halsted.errors import InputError
from halsted.names import checked_name
from halsted.scoring.replay import Erasure, Replay
from halsted.scoring.result import Result

log = logging.getLogger(__name__)

T = TypeVar("T")
_RESULTS = TypeAdapter(list[Result])
_ERASURE = TypeAdapter(Erasure)


class Ledger:
    def __init__(self, collection: Path, station: str) -> None:
        self.added = 0
        self._folder = collection / "results" / checked_name(station)
        self._cursor = self._folder / ".cursor"

    @property
    def cursor(self) -> str | None:
        """A station answers a damaged one with everything."""
        return self._cursor.read_text(errors="replace")[:100] if self._cursor.exists() else None

    def take(self, page: Replay) -> bool:
        """Whether there is more to ask for."""
        before = self.cursor
        messages: list[Erasure | Result] = [*page.erasures, *page.results]
        for message in messages:
            try:
                self.add(message)
            except InputError as error:
                log.warning("A result from %s is left out: %s", self._folder.name, error)
        if self.cursor != before:  # damage was found, so it begins again
            return True
        if page.cursor != (before or ""):
            self._write(self._cursor, page.cursor[:100].encode())
        return page.more and page.cursor != before

    def add(self, message: Result | Erasure) -> None:
        recording = checked_name(message.recording)
        held, erasure = self._results(recording), self.erasure(recording)
        if isinstance(message, Erasure):
            if (merged := _merged(erasure, message)) != erasure:
                content = merged.model_dump_json(by_alias=True).encode()
                self._write(self._folder / f"{recording}.erasure.json", content)
            results = [result for result in held if not merged.covers(result)]
        elif (erasure and erasure.covers(message)) or any(result.id == message.id for result in held):
            return
        else:
            results = sorted([*held, message], key=lambda result: result.revision)
            self.added += 1
        if not results:
            (self._folder / f"{recording}.json").unlink(missing_ok=True)
        elif results != held:
            content = _RESULTS.dump_json(results, by_alias=True, exclude={"__all__": {"path"}}, indent=1)
            self._write(self._folder / f"{recording}.json", content)

    def erasure(self, recording: str) -> Erasure | None:
        return self._read(self._folder / f"{recording}.erasure.json", _ERASURE)

    def erasures(self) -> list[Erasure]:
        names = (path.name.partition(".")[0] for path in sorted(self._folder.glob("[!.]*.erasure.json")))
        return [erasure for name in names if (erasure := self.erasure(name))]

    def _results(self, recording: str) -> list[Result]:
        return self._read(self._folder / f"{recording}.json", _RESULTS) or []

    def _read(self, path: Path, form: TypeAdapter[T]) -> T | None:
        try:
            return form.validate_json(path.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError:
            log.warning("%s is damaged, and will be asked for again.", path)
            self._cursor.unlink(missing_ok=True)
            path.unlink()
            return None

    def _write(self, path: Path, content: bytes) -> None:
        make_folder(self._folder)
        write_file(path, content)


def _merged(old: Erasure | None, new: Erasure) -> Erasure:
    """They may come in any order."""
    if old is None or new.revision is None:
        return new
    if old.revision == new.revision:
        return new.model_copy(update={"remaining": sorted({*old.remaining} & {*new.remaining})})
    return old if old.revision is None or old.revision > new.revision else new
