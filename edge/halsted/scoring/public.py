"""Makes a message fit to leave the station. Its sentences may have come from any error."""

import re
from typing import Any

from pydantic_core import to_json, to_jsonable_python

_SENTENCES = {"error", "notes", "problem", "problems", "reason", "warnings"}
# A folder's name may be a few words, and may be a person's.
_FOLDERS = re.compile(r"""(?<![^\s'"`(\[=])~?/(?:[^\s/]+(?: [^\s/]+){0,4}(?<!['"`(\[=])/)+""")
# What follows these words quotes the file, which may hold a rater's name or someone else's id.
_QUOTED = re.compile(r"(?<=is damaged)(?:: .*| \(.*\))", re.DOTALL)


def public_json(message: object) -> bytes:
    return to_json(_cleaned(to_jsonable_python(message, by_alias=True), False), inf_nan_mode="null")


def _cleaned(value: Any, is_sentence: bool) -> Any:
    if isinstance(value, dict):
        return {key: _cleaned(inner, key in _SENTENCES) for key, inner in value.items()}
    if isinstance(value, list):
        return [_cleaned(inner, is_sentence) for inner in value]
    return _FOLDERS.sub("", _QUOTED.sub("", value)) if is_sentence and isinstance(value, str) else value
