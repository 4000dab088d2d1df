"""The model's share of a result."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Code = Literal[
    "no_model", "wrong_task", "simulated_model", "sensors", "quality", "length", "unfamiliar", "unproven"
]


class Message(BaseModel):
    model_config = ConfigDict(
        populate_by_name=True, defer_build=True, json_schema_serialization_defaults_required=True
    )


class Card(Message):
    """How a model did on people it had not seen."""

    people: int
    trials: int
    accuracy: float | None = None  # these two are for classes
    balanced_accuracy: float | None = None
    spearman: float | None = None  # and these two for a number
    mae: float | None = None
    interval: tuple[float, float]  # 95%, of the balanced accuracy or the mean absolute error
    p_value: float  # of doing as well with shuffled labels
    beats_baseline: bool


class Grade(Message):
    label: str  # a class, or a number as text
    probabilities: dict[str, float] = {}  # by class; from the lowest level up, where they have an order
    value: float | None = None  # of a number
    interval: tuple[float, float] | None = None  # about the number; it held 80% of unseen people's ratings


class Reference(Message):
    """A measurement in the experts' training trials."""

    low: float  # 10th percentile
    median: float
    high: float  # 90th
    better: Literal["lower", "higher"] | None  # None where it did not separate the levels


class Moment(Message):
    """A stretch of an operation that is unlike the experts'. The times are the video's."""

    start_s: float
    end_s: float
    text: str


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
    moments: list[Moment] = []
    references: dict[str, Reference] = {}  # keyed as the measurements are
    notes: list[str] = []
    model: ModelSummary | None = None
