"""Reads a TOML file into checked settings. A mistake is reported with its key and its fix."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from halsted.errors import InputError
from halsted.limits import read_small
from halsted.names import checked_name

MAX_BYTES = 100_000
MAX_LINE_CHARS = 1000


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context["folder"] if info.context else Path()
    if "\0" in str(path):
        raise ValueError("a path cannot hold a null character")
    try:
        return folder / path.expanduser()
    except RuntimeError:
        raise ValueError(f"{path.parts[0]} is nobody's home folder") from None


Name = Annotated[str, AfterValidator(checked_name)]
LocalPath = Annotated[Path, AfterValidator(_beside_the_file)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(key.lower(), cls.model_fields, n=1)
                fix = (
                    f"did you mean '{close[0]}'?" if close else f"the keys are {', '.join(cls.model_fields)}"
                )
                raise ValueError(f"unknown key '{key}'; {fix}")
        return table


S = TypeVar("S", bound=Settings)


def read_settings(path: Path, model: type[S]) -> S:
    try:
        text = read_small(path, MAX_BYTES).decode("utf-8-sig")
        if any(len(line) > MAX_LINE_CHARS for line in text.split("\n")):  # a dotted key costs its square
            raise InputError(f"{path} has a line longer than the limit of {MAX_LINE_CHARS:,} characters.")
        return model.model_validate(tomllib.loads(text), context={"folder": path.absolute().parent})
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}") from None
    except RecursionError:
        raise InputError(f"{path} has lists or tables nested too deeply.") from None
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}") from None


def explain(error: ValidationError) -> str:
    return "; ".join(_explain_one(mistake) for mistake in error.errors()[:5])


def _explain_one(mistake: ErrorDetails) -> str:
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in mistake["loc"])[1:]
    if mistake["type"] == "missing":
        return f"add the key '{key}'"
    if mistake["type"] == "value_error":
        problem = str(mistake["ctx"]["error"])
    elif mistake["type"] in ("tuple_type", "list_type"):
        problem = f'should be a list: write ["a", "b"], or [[{key}]] above each table'
    else:
        problem = f"{mistake['msg'].removeprefix('Input ')}, not {mistake['input']!r:.60}"
    return f"{key}: {problem}" if key else problem
