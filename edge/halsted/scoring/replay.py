"""What a station tells a subscriber who is catching up."""

from typing import Literal

from pydantic import Field

from halsted.scoring.result import Result
from halsted.scoring.verdict import Message


class Erasure(Message):
    """Delete what you hold of this recording, but for the people in `remaining`. It names nobody else."""

    version: Literal["halsted.erasure/1"] = Field(default="halsted.erasure/1", alias="schema")
    recording: str
    revision: int | None  # the last that was made before it; None if the whole recording is erased
    remaining: list[str]

    def covers(self, result: Result) -> bool:
        """The retraction that went with the erasure is one revision later, and is covered too."""
        return self.revision is None or (
            result.participant not in self.remaining and result.revision - result.retracted <= self.revision
        )


class Replay(Message):
    """How some recordings stand now."""

    results: list[Result]
    erasures: list[Erasure]
    cursor: str
    more: bool
