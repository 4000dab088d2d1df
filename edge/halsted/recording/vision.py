"""A camera's interest points and frame statistics, stored with the settings that they were found with."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from halsted.raw import Link, Rows
from halsted.recording.log_reader import LogReader
from halsted.recording.manifest import Manifest
from halsted.recording.rows import RowWriter, read_rows
from halsted.trial import Vision

_TABLES = ("points", "stats")
SEAL = "complete"


class VisionWriter:
    def __init__(
        self,
        path: Path,
        settings: Mapping[str, str | float],
        layouts: tuple[np.dtype[np.void], np.dtype[np.void]],
        patient: bool = False,
    ) -> None:
        self._writer = RowWriter(path, patient)
        self._links = [_link(table) for table in _TABLES]
        self._dropped = False
        # A blank row gives each table its fields even if it stays empty, as points do in a still scene.
        for table, layout in zip(_TABLES, layouts, strict=True):
            self._writer.write(_link(f"{table}-layout", **settings), np.zeros(1, layout))

    @property
    def problem(self) -> str | None:
        return self._writer.problem

    def write(self, points: Rows, stats: Rows) -> None:
        for link, rows in zip(self._links, (points, stats), strict=True):
            self._dropped |= not self._writer.write(link, rows)

    def seal(self) -> None:
        """Says that every frame was analysed. It comes last, so a power cut leaves the file incomplete."""
        if not self._dropped:
            self._writer.write(_link(SEAL), np.zeros(1, [("host_ns", "<i8")]))

    def close(self) -> None:
        self._writer.close()


def zero_ns(manifest: Manifest, source: str) -> int:
    """The time on a camera's clock at which the trial starts."""
    return manifest.start_host_ns + round(1e6 * manifest.lag_ms.get(source, 0))


def read_vision(path: Path, zero_ns: int) -> Vision | None:
    """None if the start of the file is lost, and the settings with it."""
    log = LogReader(path)
    stored = {link.source: (link, rows) for link, rows in read_rows(log)}
    tables = {}
    for table in _TABLES:
        if f"{table}-layout" not in stored:
            return None
        link, blank = stored[f"{table}-layout"]
        tables[table] = in_trial_time(stored[table][1] if table in stored else blank[:0], zero_ns)
    return Vision(**tables, settings=link.details, complete=log.intact and SEAL in stored)


def in_trial_time(rows: Rows, zero_ns: int) -> Rows:
    """Overwrites the leading `host_ns` with `time_s`. An hour's points are too many to copy."""
    time_s = (rows["host_ns"] - zero_ns) / 1e9
    timed = rows.view(np.dtype([("time_s", "<f8"), *rows.dtype.descr[1:]]))
    timed["time_s"] = time_s
    return timed


def _link(source: str, **details: str | float) -> Link:
    return Link(source=source, kind="video", transport="file", rate_hz=0, details=details)
