"""Every stored format has a version, which is read before anything else in it."""

from pydantic import BaseModel

from halsted.errors import InputError


class _Versioned(BaseModel):
    format: int


def check_format(content: bytes, newest: int, what: str) -> None:
    if (version := _Versioned.model_validate_json(content).format) > newest:
        raise InputError(
            f"{what} is in format {version}, which is newer than this Halsted. Upgrade to read it."
        )
