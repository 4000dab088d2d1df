"""What the station and a camera's process tell each other. A take is one camera's part in one recording."""

from dataclasses import dataclass

from halsted.raw import Link, Rows


@dataclass(frozen=True)
class Begin:
    from_ns: int  # also names the take
    store_video: bool


@dataclass(frozen=True)
class End:
    pass


@dataclass(frozen=True)
class Opened:
    link: Link


@dataclass(frozen=True)
class Captured:
    take: int | None
    host_ns: int
    exposure_us: int
    packet: bytes | None
    keyframe: bool


@dataclass(frozen=True)
class Analysed:
    take: int
    points: Rows
    stats: Rows
    faults: list[str]  # in the last few seconds


@dataclass(frozen=True)
class Finished:
    take: int
    complete: bool  # whether vision saw every frame


@dataclass(frozen=True)
class VisionState:
    problem: str | None  # None once it is ready


@dataclass(frozen=True)
class Failed:
    problem: str


Command = Begin | End
Report = Opened | Captured | Analysed | Finished | VisionState | Failed
