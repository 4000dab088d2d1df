"""A recording as a zip file, made while it is being sent."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_BLOCK_BYTES = 1 << 18


class _Outlet(io.RawIOBase):
    def __init__(self) -> None:
        self._written: list[bytes] = []

    def write(self, content: "ReadableBuffer") -> int:
        self._written.append(bytes(content))
        return len(self._written[-1])

    def take(self) -> bytes:
        taken, self._written = b"".join(self._written), []
        return taken


def zipped(folder: Path) -> Iterator[bytes]:
    """Nothing is compressed: video and samples already are. Links are left out, as they may lead anywhere."""
    outlet = _Outlet()
    with zipfile.ZipFile(outlet, "w") as archive:
        for path in sorted(folder.rglob("[!.]*")):
            if path.is_file() and not path.is_symlink():
                name = path.relative_to(folder.parent)
                member = zipfile.ZipInfo.from_file(path, name, strict_timestamps=False)  # a Pi's 1970
                with path.open("rb") as source, archive.open(member, "w") as target:
                    while block := source.read(_BLOCK_BYTES):
                        target.write(block)
                        yield outlet.take()
    yield outlet.take()
