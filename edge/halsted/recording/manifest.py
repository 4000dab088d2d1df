"""The files of a recording's folder, and the manifest that says what was recorded."""

import secrets
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, FiniteFloat

from halsted.durable import write_file
from halsted.errors import InputError
from halsted.limits import MAX_TIME_S, RATES_HZ
from halsted.settings import Name
from halsted.trial import Hand, Kind
from halsted.versions import read_stored

MANIFEST = "manifest.json"
SENSORS = "sensors.mcap"
MAX_BREAKS = 1000  # restarts, or pauses of the video

_Ns = Annotated[int, Field(gt=-round(1e9 * MAX_TIME_S), lt=round(1e9 * MAX_TIME_S))]
_LagMs = Annotated[float, Field(gt=-1e6, lt=1e6)]


def later_piece(folder: Path, number: int) -> Path:
    """Where a recording goes on after a restart. The first of these is number 2."""
    return folder / f"part-{number}"


def video_file(source: str) -> str:
    return f"{source}.video.mcap"


def vision_file(source: str) -> str:
    return f"{source}.vision.mcap"


def device_of(source: str, kind: Kind) -> str:
    """A tracker's sensors are named after it and their socket, such as `aurora-2b`."""
    return source.rpartition("-")[0] if kind == "pose" else source


class Sensor(BaseModel):
    """A sensor that was meant to be recorded, whether or not it delivered."""

    stream: Name  # its role in the task, or else its own name
    kind: Kind
    rate_hz: float = Field(ge=RATES_HZ[0], le=RATES_HZ[1])
    # Known only for imported files; a device's are worked out from its counter.
    lost: int = Field(default=0, ge=0, lt=2**63)
    sync_error_ms: FiniteFloat | None = None


class Manifest(BaseModel):
    format: Literal[1] = 1
    uid: str = Field(default_factory=lambda: secrets.token_hex(8))
    task: str | None = None
    participant: str | None = None
    hand: Hand = "right"
    station: str | None = None
    started_at: str | None = None
    clock_trusted: bool = False
    simulated: bool = False
    start_host_ns: _Ns
    stop_host_ns: _Ns | None = None  # None while recording, and from a crash to its repair
    sensors: dict[Name, Sensor] = {}  # by source
    lag_ms: dict[str, _LagMs] = {}  # by device
    # After each restart a recording goes on in a folder of its own, whose clock is behind by this much.
    resumed_offsets_ns: Annotated[list[_Ns], Field(max_length=MAX_BREAKS)] = []
    stand_ins: dict[Name, Name] = {}  # by source: the spare that has taken over from it
    video_consent: bool = False  # the patient's, to filming this operation
    # The last has no end while it lasts.
    video_pauses_ns: Annotated[list[tuple[_Ns, _Ns | None]], Field(max_length=MAX_BREAKS)] = []
    discarded: bool = False
    notes: list[str] = []

    @property
    def video_paused(self) -> bool:
        return bool(self.video_pauses_ns) and self.video_pauses_ns[-1][1] is None

    def pieces(self, folder: Path) -> list[tuple[Path, int]]:
        """The folders that hold its samples, each with what to add to their times."""
        later = enumerate(self.resumed_offsets_ns, 2)
        return [(folder, 0), *((later_piece(folder, number), offset_ns) for number, offset_ns in later)]

    def unpaused_ns(self, start_ns: int, stop_ns: int) -> list[tuple[int, int]]:
        """The parts of that span in which the video was not paused."""
        edges = [min(max(ns or stop_ns, start_ns), stop_ns) for pause in self.video_pauses_ns for ns in pause]
        return list(zip([start_ns, *edges[1::2]], [*edges[::2], stop_ns], strict=True))

    def save(self, folder: Path) -> None:
        write_file(folder / MANIFEST, self.model_dump_json(indent=2).encode(), spare=True)


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder} is not a recording: it has no {MANIFEST}.")
    return read_stored(path, Manifest, name=f"{folder.name}/{MANIFEST}")
