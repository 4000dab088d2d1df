"""What a kill leaves and a power cut does not: every byte, name and rename that was not yet synced.

Python processes that are started with `environment` note what each of their syncs has made safe. It takes
files to be written once or appended to. SQLite's is neither, and comes out torn.
"""

import json
import os
import shutil
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any


class PageCache:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self._folder = folder
        self._scratch = scratch
        self.environment = {"PYTHONPATH": str(scratch)}

    def sync(self) -> None:
        """Takes all that is in the folder now to be safe."""
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir()
        hook = f"import {__name__} as cache; cache.follow_syncs({str(self._scratch)!r})"
        (self._scratch / "sitecustomize.py").write_text(hook)
        for path in [self._folder, *self._folder.rglob("*")]:
            descriptor = os.open(path, os.O_RDONLY)
            _noting(lambda _: None, self._scratch)(descriptor)
            os.close(descriptor)

    def drop(self) -> None:
        """Leaves in the folder only what had been synced."""
        lines = (self._scratch / "journal").read_text().splitlines(keepends=True)
        safe = dict(json.loads(line) for line in lines if line.endswith("\n"))
        self._rebuild(self._scratch / "left", self._folder.stat().st_ino, safe)
        shutil.rmtree(self._folder)
        (self._scratch / "left").rename(self._folder)

    def _rebuild(self, folder: Path, inode: int, safe: dict[int, Any]) -> None:
        folder.mkdir()
        for name, (child, is_folder) in safe.get(inode, {}).items():
            if is_folder:
                self._rebuild(folder / name, child, safe)
            elif child in safe:
                (folder / name).hardlink_to(self._scratch / str(child))
                os.truncate(folder / name, safe[child])
            else:
                (folder / name).touch()


def follow_syncs(scratch: str) -> None:
    for name in ("fsync", "fdatasync"):
        setattr(os, name, _noting(getattr(os, name), Path(scratch)))


def _noting(sync: Callable[[Any], None], scratch: Path) -> Callable[[Any], None]:
    def noted(descriptor: Any) -> None:
        path, status = Path(f"/proc/self/fd/{descriptor}").resolve(), os.fstat(descriptor)
        safe: object = status.st_size
        if stat.S_ISDIR(status.st_mode):
            entries = list(os.scandir(path))
            safe = {entry.name: (entry.inode(), entry.is_dir()) for entry in entries}
            files = [(entry.path, entry.inode()) for entry in entries if not entry.is_dir()]
        else:
            files = [(str(path), status.st_ino)]
        for file, inode in files:
            with suppress(FileExistsError, FileNotFoundError):
                os.link(file, scratch / str(inode))  # keeps the content, and the number from being used again
        sync(descriptor)
        with (scratch / "journal").open("ab", buffering=0) as journal:
            journal.write(json.dumps([status.st_ino, safe]).encode() + b"\n")

    return noted
