"""Stores a Trial that was read from other programs' files as a recording."""

import secrets
import shutil
from pathlib import Path

import numpy as np

from halsted.durable import make_folder, sync_folder
from halsted.errors import HalstedError, InputError
from halsted.raw import Link, Rows
from halsted.recording.manifest import SENSORS, Manifest, Sensor, video_file
from halsted.recording.marks import write_marks
from halsted.recording.rows import RowWriter
from halsted.trial import AccelStream, PoseStream, Stream, Trial, VideoStream

_ROWS_PER_WRITE = 4096


def save(trial: Trial, folder: Path) -> None:
    """The folder appears whole or not at all, and never replaces another."""
    if folder.exists():
        raise InputError(f"{folder} exists already. Remove it, or choose another folder.")
    draft = folder.with_name(f".{secrets.token_hex(8)}.tmp")
    make_folder(draft)
    try:
        _fill(draft, trial)
        draft.rename(folder)
    except BaseException:
        shutil.rmtree(draft)
        raise
    sync_folder(folder.parent)


def _fill(folder: Path, trial: Trial) -> None:
    # MCAP times are unsigned, and a stream may start before the trial's zero.
    start_ns = round(-1e9 * min([0.0, *(s.time_s[0] for s in trial.streams.values() if len(s))]))
    stop_ns = start_ns
    sensors = {}
    with RowWriter(folder / SENSORS, patient=True) as writer:
        for name, stream in trial.streams.items():
            rows = _rows(stream, start_ns)
            details = dict(stream.details)
            if isinstance(stream, VideoStream):
                from halsted.recording.video import save_frames  # PyAV is slow to import

                details |= save_frames(folder / video_file(name), name, stream, rows["host_ns"])
            link = Link(
                source=name, kind=stream.kind, transport="file", rate_hz=stream.rate_hz, details=details
            )
            for first in range(0, len(rows), _ROWS_PER_WRITE):
                writer.write(link, rows[first : first + _ROWS_PER_WRITE])
            stop_ns = int(rows["host_ns"].max(initial=stop_ns))
            sensors[name] = Sensor(
                stream=name,
                kind=stream.kind,
                rate_hz=stream.rate_hz,
                lost=stream.lost,
                sync_error_ms=stream.sync_error_ms,
            )
    if writer.problem:
        raise HalstedError(writer.problem)
    if trial.marks:
        write_marks(folder, trial.marks)
    Manifest(
        start_host_ns=start_ns,
        stop_host_ns=stop_ns,
        sensors=sensors,
        notes=list(trial.notes),
        **{label: value for label in Trial.LABELS if (value := getattr(trial, label))},
    ).save(folder)


def _rows(stream: Stream, start_ns: int) -> Rows:
    fields = {"host_ns": start_ns + np.rint(stream.time_s * 1e9).astype(np.int64)}
    if isinstance(stream, AccelStream):
        fields |= _present(accel=stream.accel_g, gyro=stream.gyro_dps, mag=stream.mag_ut)
    elif isinstance(stream, PoseStream):
        fields |= _present(
            position=stream.position_mm, quaternion=stream.quaternion, indicator=stream.indicator
        )
    rows = np.empty(len(stream), [(name, values.dtype, values.shape[1:]) for name, values in fields.items()])
    for name, values in fields.items():
        rows[name] = values
    return rows


def _present(**fields: np.ndarray | None) -> dict[str, np.ndarray]:
    return {name: values for name, values in fields.items() if values is not None}
