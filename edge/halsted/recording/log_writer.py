"""Appends messages to an MCAP file so that a power cut costs at most the last second."""

import os
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Generic, Self, TypeVar, cast

from mcap.writer import CompressionType, Writer

from halsted.durable import sync_folder
from halsted.errors import HalstedError

FLUSH_EVERY_S = 1.0
MAX_WAITING_BYTES = 64 << 20  # hours of sensors or minutes of video, while the disk is stalled or full

Item = TypeVar("Item")
Message = tuple[str, int, bytes]  # topic, host_ns, data


@dataclass(frozen=True)
class Schema:
    name: str
    encoding: str
    data: bytes


class _Spool:
    """Holds the encoded file until the disk has taken it, so that a failed write can be tried again."""

    def __init__(self, path: Path) -> None:
        self.waiting = bytearray()
        self.stored_bytes = 0
        self._path = path
        path.touch(0o600, exist_ok=False)
        sync_folder(path.parent)

    def write(self, data: bytes) -> None:
        self.waiting += data

    def tell(self) -> int:
        return self.stored_bytes + len(self.waiting)

    def flush(self) -> None:
        pass

    def store(self) -> None:
        """Opens the file each time: a descriptor would not outlive a disk that is unplugged and put back."""
        descriptor, written = os.open(self._path, os.O_WRONLY), 0
        try:
            while written < len(self.waiting):
                written += os.pwrite(descriptor, self.waiting[written:], self.stored_bytes + written)
            os.fdatasync(descriptor)
        finally:
            os.close(descriptor)
        self.stored_bytes += written
        self.waiting.clear()


class LogWriter(Generic[Item]):
    """Once a second a thread passes the new items through `pack`, writes them and syncs.

    `append` never waits for the disk, unless the writer is `patient`: a file being imported can wait, and a
    sensor cannot.
    """

    def __init__(
        self,
        path: Path,
        pack: Callable[[list[Item]], Iterable[Message]],
        encoding: str,
        schema: Schema | None = None,
        patient: bool = False,
    ) -> None:
        self.problem: str | None = None
        self._path = path
        self._pack = pack
        self._encoding = encoding
        self._patient = patient
        self._spool = _Spool(path)
        # Uncompressed, so that the reader can tell a chunk by its header alone. H.264 would not shrink.
        self._mcap = Writer(cast(IO[bytes], self._spool), compression=CompressionType.NONE)
        self._mcap.start()
        self._schema_id = (
            self._mcap.register_schema(schema.name, schema.encoding, schema.data) if schema else 0
        )
        self._channels: dict[str, int] = {}
        self._items: list[Item] = []
        self._item_bytes = 0
        self._lock = threading.Lock()
        self._flush_lock = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=path.name, daemon=True)
        self._thread.start()

    @property
    def stored_bytes(self) -> int:
        return self._spool.stored_bytes

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def append(self, item: Item, size_bytes: int) -> bool:
        """False if the item was dropped, because the log is closed or the disk is too far behind."""
        if self._patient and self._item_bytes > MAX_WAITING_BYTES // 8:
            self.flush()
            if self.problem:
                raise HalstedError(self.problem)
        with self._lock:
            waiting_bytes = self._item_bytes + len(self._spool.waiting)
            if self._closing.is_set() or waiting_bytes + size_bytes > MAX_WAITING_BYTES:
                return False
            self._items.append(item)
            self._item_bytes += size_bytes
            return True

    def close(self) -> None:
        """Afterwards `problem` is None only if everything is on the disk. Call it again to try again."""
        with self._flush_lock:
            with self._lock:
                first = not self._closing.is_set()
                self._closing.set()
            if first:
                self._encode()
                self._mcap.finish()
            self._store()

    def _run(self) -> None:
        wait_s = FLUSH_EVERY_S
        while not self._closing.wait(wait_s):
            due_s = time.monotonic() + FLUSH_EVERY_S  # a slow sync must not also put off the next
            self.flush()
            wait_s = due_s - time.monotonic()

    def flush(self) -> None:
        with self._flush_lock:
            if not self._closing.is_set():
                self._encode()
                self._store()

    def _encode(self) -> None:
        with self._lock:
            items, self._items, self._item_bytes = self._items, [], 0
        for topic, host_ns, data in self._pack(items):
            if topic not in self._channels:
                self._channels[topic] = self._mcap.register_channel(topic, self._encoding, self._schema_id)
            self._mcap.add_message(self._channels[topic], host_ns, data, host_ns)
        self._mcap.flush()

    def _store(self) -> None:
        try:
            if self._spool.waiting:
                self._spool.store()
            self.problem = None
        except OSError as error:
            self.problem = f"Cannot write {self._path.name}: {error.strerror}."
