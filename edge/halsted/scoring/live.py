"""What the station asks about a running recording, and what it publishes on `live`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from halsted.scoring.verdict import Message
from halsted.trial import Measurement

Step = Literal["tip1", "tip2", "nose"]


@dataclass(frozen=True)
class Glance:
    folder: Path
    from_byte: int
    elapsed_s: float
    step: Step | None  # of a calibration that is under way
    step_since_s: float


class Guidance(Message):
    step: Step
    state: Literal["waiting", "done", "refused"] = "waiting"
    advice: str
    share: float = 0  # of the step that is done
    span_s: tuple[float, float] | None = None  # in which it was done


class Live(Message):
    version: Literal["halsted.live/1"] = Field(default="halsted.live/1", alias="schema")
    recording: str
    participant: str | None
    task: str | None
    elapsed_s: float
    measurements: dict[str, Measurement] = {}
    warnings: list[str] = []
    guidance: Guidance | None = None
    graph_mm: list[tuple[float, float]] = []  # where the surgeon's latest strokes began, on the septum
