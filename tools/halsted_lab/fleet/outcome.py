"""What one round of collecting learnt of a station, and did."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from halsted_lab.fleet.client import printable
from halsted_lab.fleet.ledger import Ledger


class Glimpse(BaseModel):
    """The part of a status that is shown."""

    state: str
    problems: list[str]


@dataclass
class Collected:
    name: str
    ledger: Ledger
    availability: str | None = None  # as the broker has it
    reached: bool | None = None  # over HTTPS; None if the fleet file has no address for it
    why_not_reached: str | None = None
    state: str | None = None
    status_problems: list[str] = field(default_factory=list)
    fetched: int = 0
    fetched_bytes: int = 0
    erased: int = 0
    problems: list[str] = field(default_factory=list)  # with collecting

    def show(self, status: Glimpse) -> None:
        self.state = printable(status.state[:20])
        self.status_problems = [printable(problem) for problem in status.problems[:20]]

    def summary(self) -> dict[str, Any]:
        is_up = bool(self.reached or self.availability == "online")
        return {
            "up": is_up,
            "availability": self.availability,
            "reached": self.reached,
            "why_not_reached": self.why_not_reached,
            "state": self.state if is_up else None,
            "results": self.ledger.added,
            "recordings": self.fetched,
            "bytes": self.fetched_bytes,
            "erased": self.erased,
            "problems": self.problems,
            "status_problems": self.status_problems if is_up else [],
        }
