"""A real ext4 disk in a file, which can fill up, stall, turn read-only and be unmounted. It needs root."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self


class FaultyDisk:
    def __init__(self, point: Path, size_mb: int) -> None:
        self.point = point
        self._image = point.with_suffix(".img")
        self._size_mb = size_mb

    def __enter__(self) -> Self:
        self.point.mkdir()
        _run("mkfs.ext4", "-qF", "-m", "0", "-T", "default", self._image, f"{self._size_mb}M")
        self._device = _run("losetup", "--find", "--show", self._image)
        try:
            _run("mount", self._device, self.point)
        finally:
            _run("losetup", "--detach", self._device)  # it goes with its last user
        return self

    def __exit__(self, *_: object) -> None:
        _run("umount", "--lazy", self.point)
        self._image.unlink()

    @contextmanager
    def full(self) -> Iterator[None]:
        with (filler := self.point / "filler").open("wb") as file, suppress(OSError):
            while True:
                os.posix_fallocate(file.fileno(), file.seek(0, os.SEEK_END), 1 << 20)
        try:
            yield
        finally:
            filler.unlink()

    @contextmanager
    def stalled(self) -> Iterator[None]:
        _run("fsfreeze", "--freeze", self.point)
        try:
            yield
        finally:
            _run("fsfreeze", "--unfreeze", self.point)

    @contextmanager
    def read_only(self) -> Iterator[None]:
        # A second view of it, since a file system cannot be remounted while it is being written.
        _run("mount", "--bind", "-o", "ro", self.point, self.point)
        try:
            yield
        finally:
            _run("umount", "--lazy", self.point)

    @contextmanager
    def unmounted(self) -> Iterator[None]:
        held = os.open(self.point, os.O_RDONLY)  # or the loop device would go
        _run("umount", "--lazy", self.point)
        try:
            yield
        finally:
            _run("mount", self._device, self.point)
            os.close(held)


def _run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()
