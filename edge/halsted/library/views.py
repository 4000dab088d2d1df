"""What the library answers with. All of it goes into JSON through `dataclasses.asdict`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    """One participant's part in one recording. An operation has one for each surgeon."""

    uid: str
    recording: str
    station: str | None
    task: str | None
    participant: str | None
    started_at: str | None
    clock_trusted: bool
    simulated: bool
    duration_s: float | None  # None until it is stopped or scored
    has_video: bool
    discarded: bool
    revision: int  # 0 until it is scored
    grades: dict[str, str]  # labels, by target
    model_id: str | None
    model_name: str | None
    raters: int


@dataclass(frozen=True)
class Page:
    entries: list[Entry]
    total: int  # on all pages


@dataclass(frozen=True)
class Attempt:
    """A point on a learning curve."""

    entry: Entry
    measurements: dict[str, float]  # keyed as a result's are, which has their names and units
    model_changed: bool  # its grades are from another model than the last grades before it


@dataclass(frozen=True)
class Standing:
    """A row of the cohort's table."""

    participant: str
    trials: int
    first: Attempt
    latest: Attempt  # `model_changed` compares it with the first


@dataclass(frozen=True)
class ToRate:
    """Says nothing of who is in the video, when it was made or how it was graded."""

    token: str
    task: str
    criteria: tuple[str, ...]


@dataclass(frozen=True)
class Queue:
    videos: list[ToRate]
    total: int  # that this rater has left


@dataclass(frozen=True)
class Shortfall:
    criterion: str
    level: str
    people: int  # who have a trial rated at this level
    lacking: int


@dataclass(frozen=True)
class DiskUse:
    recordings: int
    recordings_bytes: int
    discarded_bytes: int  # a part of those
    free_bytes: int
    total_bytes: int
    unreadable: list[str]  # why some folders are in no list
