"""What a station says of its recordings' files, so that a workstation can copy them and check the copies."""

import hashlib
import re
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field
from pydantic_core import from_json

from halsted.durable import spare_of
from halsted.scoring.replay import Erasure

# Never hidden, at most one folder down, and never the name of a folder.
FILE_NAME = r"^([A-Za-z0-9][A-Za-z0-9_-]{0,63}/)?[A-Za-z0-9][A-Za-z0-9_-]{0,99}(\.[A-Za-z0-9_-]{1,20}){1,4}$"
MAX_FILES = 2000
MAX_FILE_BYTES = 64 << 30


class File(BaseModel):
    size_bytes: int = Field(ge=0, le=MAX_FILE_BYTES)
    version: str = Field(max_length=64)  # differs whenever the content may


class Contents(BaseModel):
    files: dict[Annotated[str, Field(pattern=FILE_NAME)], File] = Field(max_length=MAX_FILES)
    erasure: Erasure | None = None

    @property
    def stamp(self) -> str:
        return _digest(sorted((name, file.version) for name, file in self.files.items()))


def contents_of(folder: Path) -> Contents:
    """Links are left out, as they may lead anywhere."""
    files = {}
    for path in (*folder.glob("*"), *folder.glob("*/*")):
        name = path.relative_to(folder).as_posix()
        if (
            re.fullmatch(FILE_NAME, name)
            and path.is_file()
            and not (path.is_symlink() or (path.parent != folder and path.parent.is_symlink()))
        ):
            found = sound_copy(path).stat()
            version = _digest((found.st_ino, found.st_size, found.st_mtime_ns))
            files[name] = File(size_bytes=found.st_size, version=version)
    return Contents(files=files)


def sound_copy(path: Path) -> Path:
    """The file, or its spare copy if it has one and is damaged."""
    if path.suffix == ".json" and spare_of(path).is_file() and not is_json(path):
        return spare_of(path)
    return path


def is_json(path: Path) -> bool:
    try:
        from_json(path.read_bytes())
    except ValueError:
        return False
    return True


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(maxsize=256)
def remembered_checksum(path: Path, version: str) -> str:
    """So that each resumption of a long video does not read all of it again."""
    return checksum(path)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
