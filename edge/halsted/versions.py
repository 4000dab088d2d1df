"""Every stored format has a version, which is read before anything else in it."""

from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from halsted.durable import spare_of
from halsted.errors import InputError
from halsted.settings import explain

MAX_JSON_BYTES = 50_000_000

Stored = TypeVar("Stored", bound=BaseModel)


class Damaged(InputError):
    """A stored file, and its spare copy if it has one."""


class _Versioned(BaseModel):
    format: int


def check_format(content: bytes, newest: int, what: str) -> None:
    if (version := _Versioned.model_validate_json(content).format) > newest:
        raise InputError(
            f"{what} is in format {version}, which is newer than this Halsted. Upgrade to read it."
        )


def read_stored(path: Path, model: type[Stored], *, name: str = "", if_damaged: str = "") -> Stored:
    """From the file or its spare copy. `name` and the advice `if_damaged` are for messages."""
    what = name or path.name

    def parse(copy: Path) -> Stored:
        if copy.stat().st_size > MAX_JSON_BYTES or not copy.is_file():
            raise InputError(f"{what} is not a file of at most {MAX_JSON_BYTES / 1e6:.0f} MB.")
        check_format(content := copy.read_bytes(), model.model_fields["format"].default, what)
        return model.model_validate_json(content)

    try:
        return parse(path)
    except ValidationError as error:
        with suppress(OSError, ValidationError):
            return parse(spare_of(path))
        raise Damaged(f"{what} is damaged ({explain(error)}). {if_damaged}".rstrip()) from None
