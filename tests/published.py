"""Checks messages against the JSON Schemas in schemas/."""

import json
from functools import cache
from pathlib import Path

from jsonschema import Draft202012Validator

SCHEMAS = Path(__file__).parents[1] / "schemas"


@cache
def _validator(name, verb):
    schema = json.loads((SCHEMAS / f"{name}.json").read_text())
    # Subscribers must allow for new fields, but every field that is sent today must be described.
    for part in (schema, *schema["$defs"].values()) if "$defs" in schema else [schema]:
        if "properties" in part:
            part["additionalProperties"] = False
    return Draft202012Validator({"$defs": schema["$defs"], "$ref": f"#/$defs/{verb}"} if verb else schema)


def check(name, message, verb=None):
    _validator(name, verb).validate(message)
