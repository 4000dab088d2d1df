"""What a model bundle says about itself. docs/bundle.md describes the format."""

import json
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from halsted.scoring.recipe import Recipe
from halsted.scoring.verdict import Card, Reference

LARGEST_SCORE = 1e100  # so that no product of two overflows
MAX_ENTRIES = 64  # targets, and the sources or voters of each


class _Entry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class StoredSource(_Entry):
    extractor: str
    settings: dict[str, Any]
    arrays: dict[str, str]  # the member that holds each


class StoredGraph(_Entry):
    member: str
    output: Literal["vote", "scores"]
    # Replayed before the bundle is accepted, to show that this runtime answers as scikit-learn did.
    check_inputs: str
    check_outputs: str


class StoredVoter(_Entry):
    features: list[str] = Field(min_length=1)  # in order
    graph: StoredGraph | None  # without one, the features are the scores


class Classes(_Entry):
    names: list[str] = Field(min_length=2)
    sharpness: float = Field(gt=0, le=LARGEST_SCORE)  # multiplies the scores before the softmax
    doubt: float = Field(ge=0, le=1)  # the share of probability that is spread evenly


class Number(_Entry):
    limits: tuple[float, float]  # of the training labels
    margin: float = Field(ge=0)  # 80% of the errors on unseen people were smaller


class Target(_Entry):
    description: str
    scale: Classes | Number
    sources: list[StoredSource] = Field(min_length=1, max_length=MAX_ENTRIES)
    voters: list[StoredVoter] = Field(min_length=1, max_length=MAX_ENTRIES)
    card: Card


class BundleManifest(_Entry):
    format: Literal[1] = 1
    name: str
    method: str
    task: str | None
    simulated: bool
    recipe: Recipe
    duration_s: tuple[float, float]  # of the shortest and the longest training trial
    familiar: dict[str, tuple[float, float]]  # the limits of each trait
    references: dict[str, Reference]
    expert_timeline: dict[str, tuple[float, float]] = {}  # of an operation: each column's median and spread
    targets: dict[str, Target] = Field(min_length=1, max_length=MAX_ENTRIES)
    sha256: dict[str, str] = {}

    @model_validator(mode="after")
    def _all_finite(self) -> Self:
        json.dumps(self.model_dump(), allow_nan=False)  # the cards and references go into every result
        return self
