"""The result of a trial, as it is stored, printed and published."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from halsted.durable import write_file
from halsted.trial import Kind, Measurement, PoseStream, Stream

Code = Literal[
    "no_model", "wrong_task", "simulated_model", "sensors", "quality", "length", "unproven", "error"
]


class Message(BaseModel):
    model_config = ConfigDict(populate_by_name=True, defer_build=True)


class StreamSummary(Message):
    kind: Kind
    samples: int
    lost: int
    duration_s: float
    rate_hz: float
    sync_error_ms: float | None
    lag_ms: float | None
    gaps: int
    longest_gap_s: float
    unusable: int  # poses that were missing, out of volume or distorted


def summarise(stream: Stream) -> StreamSummary:
    gaps_s = stream.gaps_s()
    return StreamSummary(
        kind=stream.kind,
        samples=len(stream),
        lost=stream.lost,
        duration_s=round(stream.duration_s, 3),
        rate_hz=round(stream.rate_hz, 3),
        sync_error_ms=None if stream.sync_error_ms is None else round(stream.sync_error_ms, 2),
        lag_ms=stream.lag_ms,
        gaps=len(gaps_s),
        longest_gap_s=round(float((gaps_s[:, 1] - gaps_s[:, 0]).max(initial=0)), 3),
        unusable=int((~stream.good).sum()) if isinstance(stream, PoseStream) else 0,
    )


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


class Result(Message):
    version: Literal["halsted.result/1"] = Field(default="halsted.result/1", alias="schema")
    id: str
    recording: str
    participant: str | None
    revision: int
    station: str | None
    task: str | None
    started_at: str | None
    clock_trusted: bool
    simulated: bool
    path: Path | None = None
    streams: dict[str, StreamSummary]
    measurements: dict[str, Measurement]
    grades: dict[str, Grade]
    withheld: list[Withheld]
    feedback: list[str]
    notes: list[str]
    model: ModelSummary | None

    def public_json(self) -> bytes:
        """What may leave the station: everything but the folder's path."""
        return self.model_dump_json(by_alias=True, exclude={"path"}).encode()

    def save(self) -> None:
        if self.path:
            write_file(self.path / f"result-{self.revision}.json", self.public_json())


def next_revision(folder: Path) -> int:
    numbers = (path.stem.removeprefix("result-") for path in folder.glob("result-*.json"))
    return max((int(number) for number in numbers if number.isdecimal()), default=0) + 1


class Live(Message):
    version: Literal["halsted.live/1"] = Field(default="halsted.live/1", alias="schema")
    recording: str
    participant: str | None
    task: str | None
    elapsed_s: float
    measurements: dict[str, Measurement]
    warnings: list[str]
