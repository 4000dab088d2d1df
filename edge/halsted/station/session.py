"""One recording, from its first sample to its closed files."""

import ctypes
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from halsted.raw import Link, Rows
from halsted.recording.manifest import SENSORS, Manifest
from halsted.recording.rows import RowWriter
from halsted.station.camera.driver import Camera

_TIME_ERROR = 5  # what adjtimex(2) returns while nothing keeps the wall clock right


def wall_clock() -> tuple[str, bool]:
    """The date and time, and whether to believe them: a Pi has no battery for its clock."""
    state = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(256))
    return datetime.now(UTC).isoformat(timespec="seconds"), 0 <= state < _TIME_ERROR


class Session:
    def __init__(
        self,
        folder: Path,
        manifest: Manifest,
        cameras: Mapping[str, Camera],
        *,
        store_video: bool,
        limit_s: float | None,
    ) -> None:
        self.folder = folder
        self.manifest = manifest
        self.limit_s = limit_s
        self._cameras = [camera for name, camera in cameras.items() if name in manifest.sensors]
        self._dropped = 0
        manifest.save(folder)
        self._writer = RowWriter(folder / SENSORS)
        for camera in self._cameras:
            camera.begin(folder, store_video)
        # The saved start is a few syncs earlier. It stands only if the station dies before the stop.
        manifest.start_host_ns = time.monotonic_ns()

    @property
    def elapsed_s(self) -> float:
        return (time.monotonic_ns() - self.manifest.start_host_ns) / 1e9

    @property
    def problem(self) -> str | None:
        return self._writer.problem

    def write(self, link: Link, rows: Rows) -> None:
        # Every tracked tool is kept, even one plugged in late or given no role.
        wanted = link.source in self.manifest.sensors or link.kind == "pose"
        if wanted and not self._writer.write(link, rows) and self.manifest.stop_host_ns is None:
            self._dropped += len(rows)

    def close(self) -> None:
        self.manifest.stop_host_ns = time.monotonic_ns()
        notes = self.manifest.notes
        for camera in self._cameras:
            notes += camera.end()
        self._writer.close()
        if self._dropped:
            notes.append(f"The disk fell behind, and {self._dropped} samples were dropped.")
        if self._writer.problem:
            notes.append(self._writer.problem)
        self.manifest.save(self.folder)
