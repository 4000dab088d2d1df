"""Results wait here, one file each, until the broker has them."""

import itertools
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from halsted.durable import sync_folder, write_file
from halsted.scoring.result import Result


class Outbox:
    def __init__(self, folder: Path) -> None:
        self.on_put: Callable[[], None] = lambda: None
        self._folder = folder
        self._waiting = deque(sorted(folder.glob("[0-9]" * 12 + ".json")))
        self._numbers = itertools.count(int(self._waiting[-1].stem) + 1 if self._waiting else 1)
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._waiting)

    def put(self, payload: bytes) -> None:
        path = self._folder / f"{next(self._numbers):012d}.json"
        write_file(path, payload)
        with self._lock:
            self._waiting.append(path)
        self.on_put()

    def oldest(self, count: int) -> list[Path]:
        with self._lock:
            return list(itertools.islice(self._waiting, count))

    def remove(self, path: Path) -> None:
        # Not synced: if a power cut brings the file back, subscribers drop the repeat by its id.
        path.unlink(missing_ok=True)
        with self._lock, suppress(ValueError):  # it may be dropped and delivered at once
            self._waiting.remove(path)

    def drop(self, unwanted: Callable[[Result], bool]) -> None:
        for path in self.oldest(len(self)):
            with suppress(FileNotFoundError, ValidationError):
                if unwanted(Result.model_validate_json(path.read_bytes())):
                    self.remove(path)
        sync_folder(self._folder)
