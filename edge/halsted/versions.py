"""Every stored format has a version, which is read before anything else in it."""

from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from halsted.durable import spare_of
from halsted.errors import InputError

Stored = TypeVar("Stored", bound=BaseModel)


class _Versioned(BaseModel):
    format: int


def check_format(content: bytes, newest: int, what: str) -> None:
    if (version := _Versioned.model_validate_json(content).format) > newest:
        raise InputError(
            f"{what} is in format {version}, which is newer than this Halsted. Upgrade to read it."
        )


def read_stored(path: Path, model: type[Stored], what: str) -> Stored:
    """From the file or its spare copy. Raises ValidationError if both are damaged."""

    def parse(content: bytes) -> Stored:
        check_format(content, model.model_fields["format"].default, what)
        return model.model_validate_json(content)

    try:
        return parse(path.read_bytes())
    except ValidationError:
        with suppress(OSError, ValidationError):
            return parse(spare_of(path).read_bytes())
        raise
