"""Describes what is published on `status`."""

from typing import Literal

from pydantic import Field

from halsted.devices.feed import Health
from halsted.scoring.live import Step
from halsted.scoring.verdict import Message
from halsted.trial import Hand


class Disk(Message):
    state: Literal["ok", "low", "full", "stalled", "read-only", "missing"]
    free_mb: int | None


class Status(Message):
    version: Literal["halsted.status/1"] = Field(alias="schema")
    station: str
    simulated: bool
    state: Literal["idle", "recording"]
    recording: str | None
    uid: str | None
    task: str | None
    participant: str | None
    hand: Hand | None
    limit_s: float | None
    video: Literal["on", "paused", "stopped", "off"]
    resumed: bool
    marks: dict[str, str]
    calibrating: list[Step]
    devices: dict[str, Health]
    disk: Disk
    ready: bool
    unscored: int
    regrading: int
    outbox: int
    problems: list[str]
