"""`python -m halsted.station.mqtt.schemas FOLDER` writes the JSON Schema of every message."""

import json
import sys
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, create_model
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from halsted.scoring.live import Live
from halsted.scoring.replay import Erasure
from halsted.scoring.result import Result
from halsted.scoring.verdict import Message
from halsted.station.mqtt.status import Status
from halsted.station.verbs import VERBS

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


class Refusal(Message):
    id: str | None
    ok: Literal[False]
    error: str


def schemas() -> dict[str, dict[str, Any]]:
    """By file name. In `requests` and `responses`, a verb's is at `#/$defs/<verb>`."""
    messages: dict[str, type[BaseModel]] = {
        "result": Result,
        "erasure": Erasure,
        "status": Status,
        "live": Live,
    }
    found = {name: model.model_json_schema(mode="serialization") for name, model in messages.items()}
    found["requests"] = _by_verb({name: [verb.form] for name, verb in VERBS.items()}, "validation")
    for verb in VERBS.values():
        found["requests"]["$defs"][verb.form.__name__]["additionalProperties"] = False
    common: dict[str, Any] = {"id": (str | None, ...), "ok": (Literal[True], ...)}
    successes = {
        answer: create_model(f"{answer.__name__}Response", __base__=answer, **common)
        for answer in {verb.answer for verb in VERBS.values()}
    }
    found["responses"] = _by_verb(
        {name: [successes[verb.answer], Refusal] for name, verb in VERBS.items()}, "serialization"
    )
    return {f"{name}.json": _DIALECT | schema for name, schema in found.items()}


def _by_verb(forms: dict[str, list[type[BaseModel]]], mode: JsonSchemaMode) -> dict[str, Any]:
    references, schema = models_json_schema([(model, mode) for models in forms.values() for model in models])
    for verb, models in forms.items():
        schema["$defs"][verb] = {"anyOf": [references[model, mode] for model in models]}
    return schema | {"anyOf": [{"$ref": f"#/$defs/{verb}"} for verb in forms]}


if __name__ == "__main__":
    for file, content in schemas().items():
        Path(sys.argv[1], file).write_text(json.dumps(content, indent=1) + "\n")
