"""The files of a recording's folder, and the manifest that says what was recorded."""

import secrets
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from halsted.durable import write_file
from halsted.errors import InputError
from halsted.settings import Name, explain
from halsted.trial import Hand, Kind
from halsted.versions import read_stored

MANIFEST = "manifest.json"
SENSORS = "sensors.mcap"


class DamagedManifest(InputError):
    pass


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
    rate_hz: float = Field(gt=0)
    # Known only for imported files; a device's are worked out from its counter.
    lost: int = 0
    sync_error_ms: float | None = None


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
    start_host_ns: int
    stop_host_ns: int | None = None  # None while recording, and from a crash to its repair
    sensors: dict[Name, Sensor] = {}  # by source
    lag_ms: dict[str, float] = {}  # by device
    # After each restart a recording goes on in a folder of its own, whose clock is behind by this much.
    resumed_offsets_ns: list[int] = []
    stand_ins: dict[Name, Name] = {}  # by source: the spare that has taken over from it
    video_consent: bool = False  # the patient's, to filming this operation
    video_pauses_ns: list[tuple[int, int | None]] = []  # the last has no end while it lasts
    discarded: bool = False
    notes: list[str] = []

    def pieces(self, folder: Path) -> list[tuple[Path, int]]:
        """The folders that hold its samples, each with what to add to their times."""
        later = enumerate(self.resumed_offsets_ns, 2)
        return [(folder, 0), *((folder / f"part-{number}", offset_ns) for number, offset_ns in later)]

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
    try:
        return read_stored(path, Manifest, f"The recording {folder.name}")
    except ValidationError as error:
        raise DamagedManifest(f"{folder.name}/{MANIFEST} is damaged: {explain(error)}") from None
