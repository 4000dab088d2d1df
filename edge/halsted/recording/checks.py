"""A CRC shows only that a recording is as its sender made it.

What Halsted cannot have written is refused. What a faulty device can have caused costs only its own stream.
"""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from halsted.errors import InputError
from halsted.limits import DAY_S, MAX_SIDE_PX, rate_problem, timing_problem
from halsted.raw import ACCEL_ROW, FRAME_ROW, POSE_ROW, Link, Rows
from halsted.recording.timeline import Run, timed_runs, without_stray_frames
from halsted.trial import Kind
from halsted.versions import MAX_JSON_BYTES

LONGEST_S = 7 * DAY_S
HEADROOM = 1000  # nobody can correct a stored reading, so it need only be safe to compute with

_DEVICE_ROWS = {
    ("accel", "serial"): ACCEL_ROW,
    ("accel", "ble"): ACCEL_ROW,
    ("pose", "serial"): POSE_ROW,
    ("video", "camera"): FRAME_ROW,
}
_SHAPES = {name: row[name].shape for row in _DEVICE_ROWS.values() for name in row.names or ()}
_IMPORTED_FIELDS = {"accel": {"accel"}, "pose": {"position", "quaternion"}, "video": set()}
_NUMERIC_DETAILS = ("accel_range_g", "max_indicator", "file_start_s")
_MAX_COUNTER_STEP = 1000


def check_files(folder: Path) -> None:
    """Through a link, reading would show another file and scoring overwrite it. A pipe may never end."""
    for piece in [folder, *folder.glob("part-*")]:
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(piece) as entries:
            for entry in entries:
                if entry.is_symlink() or not (entry.is_file() or entry.is_dir()):
                    raise InputError(f"{entry.path} is a link or a pipe. A recording holds only plain files.")
                if ".json" in entry.name and entry.stat().st_size > MAX_JSON_BYTES:
                    raise InputError(f"{entry.path} is past the limit of {MAX_JSON_BYTES / 1e6:.0f} MB.")


def link_problem(link: Link, rows: Rows, kind: Kind) -> str | None:
    """It completes a sentence that starts with the sensor's name."""
    if link.kind != kind or not _fields_fit(link, rows):
        return f"has rows that no {kind} sensor gives"
    sides = (link.details.get(side, 0) for side in ("width", "height"))
    if (
        not 1 <= link.counter_step <= _MAX_COUNTER_STEP
        or any(_SHAPES.get(name) != (len(factors),) for name, factors in link.scale.items())
        or any(isinstance(link.details.get(key), str) for key in _NUMERIC_DETAILS)
        or any(isinstance(side, str) or not 0 <= side <= MAX_SIDE_PX for side in sides)
    ):
        return "has settings that no sensor has"
    # A camera's rate is whatever its driver says.
    return None if link.transport == "camera" else rate_problem(link.rate_hz)


def usable_runs(links: list[tuple[Link, Rows]]) -> tuple[list[Run], str | None]:
    """One sensor's runs, or none and what is wrong with its times."""
    links = without_stray_frames(links)
    for link, rows in links:
        ends_s = np.array([rows["host_ns"].min(), rows["host_ns"].max()]) / 1e9
        if problem := timing_problem(ends_s, link.rate_hz, LONGEST_S):
            return [], problem
    if runs := timed_runs(links):
        time_s = np.concatenate([run.sample_ns for run in runs]) / 1e9
        if problem := timing_problem(time_s, runs[-1].link.rate_hz, LONGEST_S):
            return [], problem
    return runs, None


def _fields_fit(link: Link, rows: Rows) -> bool:
    if link.transport != "file":
        return (link.kind, link.transport) in _DEVICE_ROWS and rows.dtype == _DEVICE_ROWS[
            link.kind, link.transport
        ]
    names = set(rows.dtype.names or ())
    return names >= _IMPORTED_FIELDS[link.kind] and all(rows.dtype[n].shape == _SHAPES.get(n) for n in names)
