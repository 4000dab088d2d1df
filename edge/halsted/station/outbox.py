"""Results and erasures wait here, one file each, until the broker has them."""

import itertools
import json
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from halsted.durable import sync_folder, write_file

Topic = Literal["result", "erasure"]
TOPICS: tuple[Topic, ...] = ("result", "erasure")


class Outbox:
    """A file is `<number>+<topic>+<recording>.json`, so that even a zeroed one says what it was about."""

    def __init__(self, folder: Path) -> None:
        self.on_put: Callable[[], None] = lambda: None
        self.on_damaged: Callable[[str], None] = lambda recording: None  # puts its messages in again
        self._folder = folder
        self._waiting = deque(self._on_disk())
        self._numbers = itertools.count(int(self._waiting[-1].name[:12]) + 1 if self._waiting else 1)
        self._lock = threading.Lock()
        for draft in folder.glob(".*.tmp"):  # no erasure would find it
            with suppress(OSError):
                draft.unlink()

    def __len__(self) -> int:
        return len(self._waiting)

    def put(self, payload: bytes, recording: str, topic: Topic = "result") -> None:
        path = self._folder / f"{next(self._numbers):012d}+{topic}+{recording}.json"
        write_file(path, payload)
        with self._lock:
            self._waiting.append(path)
        self.on_put()

    def oldest(self, count: int) -> list[Path]:
        with self._lock:
            return list(itertools.islice(self._waiting, count))

    def read(self, path: Path) -> bytes | None:
        """None if it is damaged or gone. It is then replaced from the recording."""
        with suppress(FileNotFoundError):
            if _parsed(payload := path.read_bytes()):
                return payload
        self._folder.stat()  # raises if it is the disk that has gone
        if path in self.oldest(len(self)):  # and was not dropped meanwhile
            self.on_damaged(_recording_of(path))
            self.remove(path)
        return None

    def remove(self, path: Path) -> None:
        # Not synced: if a power cut brings the file back, subscribers drop the repeat by its id.
        with self._lock, suppress(ValueError):  # it may be dropped and delivered at once
            self._waiting.remove(path)
        path.unlink(missing_ok=True)

    def drop(self, recording: str, participant: str | None) -> None:
        """The recording's messages that name this participant, or anyone. Retractions stay."""
        for path in self._on_disk():  # also those that were delivered while the disk was away
            if _recording_of(path) != recording:
                continue
            with suppress(FileNotFoundError):
                if not (message := _parsed(path.read_bytes())):
                    write_file(path, b"")  # what is left of it may hold their id
                elif not message.get("retracted") and (
                    participant in (None, message.get("participant"), *message.get("remaining", ()))
                ):
                    self.remove(path)
        sync_folder(self._folder)

    def _on_disk(self) -> list[Path]:
        return sorted(self._folder.glob("[0-9]" * 12 + "+*+*.json"))


def topic_of(path: Path) -> str:
    return path.stem.split("+", 2)[1]


def _recording_of(path: Path) -> str:
    return path.stem.split("+", 2)[2]


def _parsed(payload: bytes) -> dict[str, Any] | None:
    """JSON has no place for a zero byte, so a hole or a cut anywhere shows."""
    with suppress(ValueError):
        if isinstance(message := json.loads(payload.decode()), dict):
            return message
    return None
