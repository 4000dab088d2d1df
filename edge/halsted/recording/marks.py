"""What people add to a recording: marks on its time line, and tool tips that were calibrated elsewhere."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, FiniteFloat

from halsted.durable import write_file
from halsted.limits import MAX_MARKS, MAX_TIME_S
from halsted.trial import Mark, Tip
from halsted.versions import read_stored

MARKS = "marks.json"


class StoredMark(BaseModel):
    kind: str
    start_s: FiniteFloat
    end_s: FiniteFloat | None = None  # None lasts to the end of the recording
    value: str = ""

    @classmethod
    def of(cls, mark: Mark) -> "StoredMark":
        return cls.model_validate(vars(mark) | {"end_s": None if mark.end_s == math.inf else mark.end_s})

    def until(self, end_s: float = math.inf) -> Mark:
        span_s = self.start_s, max(self.start_s, end_s) if self.end_s is None else self.end_s
        start_s, end_s = (
            each if each == math.inf else max(-MAX_TIME_S, min(each, MAX_TIME_S)) for each in span_s
        )
        return Mark(self.kind, start_s, end_s, self.value)


class Marks(BaseModel):
    format: Literal[1] = 1
    marks: Annotated[list[StoredMark], Field(max_length=MAX_MARKS)] = []
    tips_mm: dict[str, Tip] = {}

    def save(self, folder: Path) -> None:
        write_file(folder / MARKS, self.model_dump_json(indent=1).encode(), spare=True)


def read_marks(folder: Path) -> Marks:
    if not (folder / MARKS).exists():
        return Marks()
    return read_stored(folder / MARKS, Marks, if_damaged="Delete it, and mark the recording again.")


def write_marks(folder: Path, marks: Iterable[Mark]) -> None:
    """Replaces all of the recording's marks."""
    in_order = [StoredMark.of(mark) for mark in sorted(marks, key=lambda mark: mark.start_s)]
    Marks(marks=in_order, tips_mm=read_marks(folder).tips_mm).save(folder)


def write_tip(folder: Path, name: str, tip_mm: Tip) -> None:
    stored = read_marks(folder)
    stored.tips_mm[name] = tip_mm
    stored.save(folder)
