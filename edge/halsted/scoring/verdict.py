"""The model's share of a result."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Code = Literal["no_model", "wrong_task", "simulated_model", "sensors", "quality", "length", "unproven"]


class Message(BaseModel):
    model_config = ConfigDict(populate_by_name=True, defer_build=True)


class Card(Message):
    """How a model did on people it had not seen."""

    people: int
    trials: int
    accuracy: float
    balanced_accuracy: float
    p_value: float  # of doing as well with shuffled labels
    beats_baseline: bool


class Grade(Message):
    label: str


class Withheld(Message):
    code: Code
    reason: str
    target: str | None = None  # None where it concerns every grade


class ModelSummary(Message):
    name: str
    id: str
    method: str
    sensors: list[str]
    simulated: bool
    cards: dict[str, Card]  # by target


class Verdict(Message):
    grades: dict[str, Grade] = {}
    withheld: list[Withheld] = []
    feedback: list[str] = []
    notes: list[str] = []
    model: ModelSummary | None = None
