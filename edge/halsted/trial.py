"""Trial: named streams on one clock. Every analysis takes one."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from av import VideoFrame

Floats = NDArray[np.float64]
Kind = Literal["accel", "pose", "video"]
Hand = Literal["right", "left"]
Tip = tuple[float, float, float]  # of a tool, in the frame of its sensor

# A step this many sample periods long is a gap; anything shorter is a logger's jitter.
GAP_PERIODS = 1.75
# Analysis fills gaps in. It may make up this many samples, or else this many for each real one.
MAX_FILLED, MAX_FILLED_PER_SAMPLE = 100_000, 10


@dataclass(frozen=True, kw_only=True, eq=False)
class Stream:
    kind: ClassVar[Kind]

    time_s: Floats  # (N,), rising, in seconds from the start of the trial
    rate_hz: float  # nominal
    lost: int = 0  # samples that were due and never stored
    sync_error_ms: float | None = None  # bound on the error of time_s; None where nothing was fitted
    lag_ms: float | None = None  # fixed delay behind the video, already taken out of time_s
    details: Mapping[str, str | float] = field(default_factory=dict)  # the device and its settings

    def __len__(self) -> int:
        return len(self.time_s)

    @property
    def duration_s(self) -> float:
        return float(self.time_s[-1] - self.time_s[0] + 1 / self.rate_hz) if len(self) else 0.0

    @property
    def mostly_gaps(self) -> bool:
        return self.duration_s * self.rate_hz - len(self) > max(MAX_FILLED, MAX_FILLED_PER_SAMPLE * len(self))

    def since(self, start_s: float) -> Self:
        first = int(np.searchsorted(self.time_s, start_s))
        rest: dict[str, Any] = {k: v[first:] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **rest)

    def gaps_s(self) -> Floats:
        """(G, 2): the times of the samples on either side of each gap."""
        before = np.flatnonzero(np.diff(self.time_s) > GAP_PERIODS / self.rate_hz)
        return np.column_stack([self.time_s[before], self.time_s[before + 1]])


@dataclass(frozen=True, kw_only=True, eq=False)
class AccelStream(Stream):
    """All three sensors share one right-handed frame. Arrays are (N, 3)."""

    kind = "accel"

    accel_g: Floats
    gyro_dps: Floats | None = None
    mag_ut: Floats | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class PoseStream(Stream):
    """A pose that is missing, out of volume or distorted is NaN, so it cannot pass for a good one."""

    kind = "pose"

    position_mm: Floats  # (N, 3)
    quaternion: Floats  # (N, 4), scalar first; all NaN if the source has positions only
    indicator: Floats | None = None  # (N,), the tracker's unitless sign of metal distortion

    @property
    def good(self) -> NDArray[np.bool_]:
        return np.asarray(np.isfinite(self.position_mm[:, 0]))


@dataclass(frozen=True, kw_only=True, eq=False)
class Vision:
    """What the video front end found: its POINT_ROW and STATS_ROW records, with `time_s` for `host_ns`."""

    points: NDArray[np.void]
    stats: NDArray[np.void]
    settings: Mapping[str, str | float]
    complete: bool  # whether every frame was analysed

    def since(self, start_s: float) -> Self:
        points, stats = (rows[rows["time_s"] >= start_s] for rows in (self.points, self.stats))
        return replace(self, points=points, stats=stats)


@dataclass(frozen=True, kw_only=True, eq=False)
class VideoStream(Stream):
    kind = "video"

    width: int
    height: int
    # Decodes on demand, giving (index into time_s, frame). None where no video is stored.
    frames: "Callable[[], Iterator[tuple[int, VideoFrame]]] | None" = None
    # Reads on demand the stored H.264 that can be decoded, as (index into time_s, packet).
    packets: Callable[[], Iterator[tuple[int, bytes]]] | None = None
    # Reads on demand what was found while recording. None where nothing is stored.
    vision: Callable[[], Vision | None] | None = None

    def since(self, start_s: float) -> Self:
        rest, frames = replace(super().since(start_s), packets=None), self.frames
        cut = len(self) - len(rest)
        return replace(rest, frames=frames and (lambda: ((i - cut, f) for i, f in frames() if i >= cut)))


@dataclass(frozen=True)
class Mark:
    """A span of the trial with a meaning, such as the opening shake."""

    kind: str
    start_s: float
    end_s: float
    value: str = ""


@dataclass(frozen=True)
class Measurement:
    name: str
    value: float
    unit: str


S = TypeVar("S", bound=Stream)


@dataclass(frozen=True, kw_only=True, eq=False)
class Trial:
    # The fields that a recording's manifest holds under the same names.
    LABELS: ClassVar[set[str]] = {
        "uid", "task", "participant", "hand", "station", "started_at", "clock_trusted", "simulated",
    }  # fmt: skip

    streams: Mapping[str, Stream]
    name: str = ""  # the recording's folder, or the imported file without its ending
    uid: str = ""  # unique across stations
    task: str | None = None
    participant: str | None = None
    hand: Hand = "right"  # the participant's dominant one
    station: str | None = None
    started_at: str | None = None  # ISO 8601; a label only
    clock_trusted: bool = False
    simulated: bool = False
    marks: tuple[Mark, ...] = ()
    tips_mm: Mapping[str, Tip] = field(default_factory=dict)  # calibrated apart from this trial
    path: Path | None = None
    notes: tuple[str, ...] = ()  # what reading it had to leave out or assume

    @property
    def duration_s(self) -> float:
        spans_s = [(s.time_s[0], s.time_s[0] + s.duration_s) for s in self.streams.values() if len(s)]
        return float(np.ptp(spans_s)) if spans_s else 0.0

    def after_shake(self) -> "Trial":
        """What is analysed: not the opening shake, which shows no skill, nor a stream that is mostly gaps."""
        start_s = max((mark.end_s for mark in self.marks if mark.kind == "shake"), default=None)
        rest = {name: s if start_s is None else s.since(start_s) for name, s in self.streams.items()}
        rest |= {name: stream.since(np.inf) for name, stream in rest.items() if stream.mostly_gaps}
        return self if rest == self.streams else replace(self, streams=rest)

    def streams_of(self, kind: type[S]) -> dict[str, S]:
        return {name: stream for name, stream in self.streams.items() if isinstance(stream, kind)}
