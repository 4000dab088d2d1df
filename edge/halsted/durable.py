"""Small files that survive a power cut whole: write, fsync, rename, fsync of the folder."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def write_file(path: Path, content: bytes, *, spare: bool = False) -> None:
    """A `spare` copy is for what cannot be made again: a memory card may lose a block that it had synced."""
    draft = path.with_name(f".{path.name}.tmp")
    for target in [spare_of(path), path] if spare else [path]:
        draft.unlink(missing_ok=True)  # it may be a link to another file
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    sync_folder(path.parent)


def spare_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.spare")


def make_folder(path: Path) -> None:
    """Creates the folder and its parents, readable only by their owner."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
        sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def locked(folder: Path, *, shared: bool = False) -> Iterator[None]:
    """Shuts out other threads and processes alike, and ends with a process that is killed."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
