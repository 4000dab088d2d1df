"""What the station and a camera's process tell each other. A take is one camera's part in one recording."""

from dataclasses import dataclass

from halsted.raw import Link, Rows

WATCH_FOR_NS = 2 * 10**9


@dataclass(frozen=True)
class Begin:
    from_ns: int  # also names the take
    store_video: bool


@dataclass(frozen=True)
class End:
    pass


@dataclass(frozen=True)
class Watch:
    """Asks for previews, for the next WATCH_FOR_NS."""


@dataclass(frozen=True)
class Previewed:
    host_ns: int
    jpeg: bytes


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


Command = Begin | End | Watch
Report = Opened | Captured | Previewed | Analysed | Finished | VisionState | Failed
