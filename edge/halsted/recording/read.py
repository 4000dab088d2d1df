"""A recording's folder, read into a Trial. Reading never changes the folder."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from halsted.errors import InputError
from halsted.limits import DAY_S, LARGEST, MAX_QUATERNION, RATES_HZ, check_trial, gaps_problem, rate_problem
from halsted.raw import Link, PoseQuality, Rows
from halsted.recording.checks import HEADROOM, LONGEST_S, check_files, link_problem, usable_runs
from halsted.recording.log_reader import LogReader
from halsted.recording.manifest import (
    SENSORS,
    Manifest,
    Sensor,
    device_of,
    video_file,
    vision_file,
)
from halsted.recording.marks import Marks, read_marks
from halsted.recording.rows import read_rows
from halsted.recording.salvage import read_or_salvage
from halsted.recording.timeline import Run, count_lost, count_lost_frames
from halsted.recording.vision import read_vision, zero_ns
from halsted.trial import AccelStream, Floats, PoseStream, Stream, Trial, VideoStream

if TYPE_CHECKING:
    from av import VideoFrame

# Metal bends the field before and after the indicator passes its limit.
DISTORTION_MARGIN_S = 0.25


def load(path: str | os.PathLike[str]) -> Trial:
    """The recording in this folder. From a damaged one it returns what is intact, and says so in `notes`."""
    return load_tail(Path(path).absolute(), 0)


def load_tail(folder: Path, from_byte: int) -> Trial:
    """Only what was stored once the latest file of sensors had reached that size; with 0, everything."""
    check_files(folder)
    manifest = read_or_salvage(folder)
    pieces = manifest.pieces(folder)
    sensors = dict(manifest.sensors)
    links: dict[str, list[tuple[Link, Rows]]] = defaultdict(list)
    for piece, offset_ns in pieces[-1:] if from_byte else pieces:
        log = LogReader(piece / SENSORS, from_byte)
        for link, rows in read_rows(log):
            rows["host_ns"] += offset_ns
            sensor = sensors.get(link.source)
            if problem := link_problem(link, rows, sensor.kind if sensor else link.kind):
                raise InputError(f"{log.path}: {link.source} {problem}.")
            rate_hz = RATES_HZ[0] if rate_problem(link.rate_hz) else link.rate_hz
            sensors.setdefault(link.source, Sensor(stream=link.source, kind=link.kind, rate_hz=rate_hz))
            links[link.source].append((link, rows))

    notes = list(manifest.notes)
    if manifest.stop_host_ns is None:
        notes.append("The recording was not stopped: it is still running, or the station lost power.")
    elif not log.intact:
        notes.append(f"{SENSORS} is damaged. Samples that failed their checksum are counted as lost.")

    last_ns = (int(rows["host_ns"][-1]) for of_source in links.values() for _, rows in of_source)
    stop_ns = manifest.stop_host_ns or max(last_ns, default=manifest.start_host_ns)
    first_ns = (int(of_source[0][1]["host_ns"][0]) for of_source in links.values())
    span_ns = (min(first_ns, default=stop_ns) if from_byte else manifest.start_host_ns, stop_ns)
    try:
        marked = read_marks(folder)
    except InputError as error:
        marked = Marks()
        notes.append(str(error))
    streams = {}
    for source, sensor in sensors.items():
        runs, problem = usable_runs(links.pop(source, []))  # an operation's raw rows are tens of MB
        notes += [f"{sensor.stream} {problem}, so it is left out."] if problem else []
        streams[sensor.stream] = _stream(folder, manifest, source, sensor, runs, span_ns)
    # The last sample's period may run past the stop, and is still the last surgeon's.
    ends_s = (float(stream.time_s[-1]) + 1 / stream.rate_hz for stream in streams.values() if len(stream))
    end_s = max([(stop_ns - manifest.start_host_ns) / 1e9, *ends_s])
    trial = Trial(
        streams=streams,
        name=folder.resolve().name,
        path=folder,
        marks=tuple(mark.until(end_s) for mark in marked.marks),
        tips_mm={name: tip for name, tip in marked.tips_mm.items() if _within_reach(np.array([tip]))[0]},
        **manifest.model_dump(include=Trial.LABELS),
    )
    check_trial(trial, folder, LONGEST_S, HEADROOM)
    for name, poses in trial.streams_of(PoseStream).items():
        if poses.mostly_gaps and poses.duration_s > DAY_S:  # an operation is followed through its gaps
            raise InputError(f"{folder}: {name} {gaps_problem(poses)}, and lasts more than a day.")
    notes += [f"{name} {gaps_problem(each)}." for name, each in trial.streams.items() if each.mostly_gaps]
    return replace(trial, notes=tuple(notes))


def _stream(
    folder: Path, manifest: Manifest, source: str, sensor: Sensor, runs: list[Run], span_ns: tuple[int, int]
) -> Stream:
    lag_ms = manifest.lag_ms.get(device_of(source, sensor.kind))
    sample_ns = np.concatenate([run.sample_ns for run in runs] or [np.empty(0, np.int64)])
    time_s = (sample_ns - manifest.start_host_ns) / 1e9 - (lag_ms or 0) / 1e3
    rate_hz = runs[-1].link.rate_hz if runs else sensor.rate_hz
    details = runs[-1].link.details if runs else {}
    imported = bool(runs) and runs[0].link.transport == "file"
    errors_ms = [run.error_ms for run in runs if run.error_ms is not None]
    common: dict[str, Any] = {
        "time_s": time_s,
        "rate_hz": rate_hz,
        "lost": sensor.lost if imported else count_lost(runs, rate_hz, *span_ns),
        "sync_error_ms": max(errors_ms, default=sensor.sync_error_ms),
        "lag_ms": lag_ms,
        "details": {"source": source, **details},
    }
    if sensor.kind == "accel":
        gyro, mag = (_field(runs, name, 3) if _have(runs, name) else None for name in ("gyro", "mag"))
        return AccelStream(**common, accel_g=_field(runs, "accel", 3), gyro_dps=gyro, mag_ut=mag)
    if sensor.kind == "pose":
        return _pose_stream(runs, common)
    if manifest.video_pauses_ns:
        common["lost"] = count_lost_frames(runs, rate_hz, manifest.unpaused_ns(*span_ns))
    files = [(piece / video_file(source), offset_ns) for piece, offset_ns in manifest.pieces(folder)]
    videos = [(path, offset_ns) for path, offset_ns in files if path.is_file()]
    vision = folder / vision_file(source)
    whole = vision.is_file() and len(files) == 1  # after a restart, the video is analysed afresh
    host_ns = np.concatenate([run.rows["host_ns"] for run in runs] or [sample_ns])
    return VideoStream(
        **common,
        width=int(details.get("width", 0)),
        height=int(details.get("height", 0)),
        frames=partial(_frames, videos, host_ns) if videos else None,
        packets=partial(_packets, videos, host_ns) if videos else None,
        vision=partial(read_vision, vision, zero_ns(manifest, source)) if whole else None,
    )


def _have(runs: list[Run], name: str) -> bool:
    return bool(runs) and all(name in (run.rows.dtype.names or ()) for run in runs)


def _field(runs: list[Run], name: str, width: int) -> Floats:
    """In physical units. Each link has its own scale: a spare sensor may have another range."""
    scaled = [run.rows[name].reshape(-1, width) * np.array(run.link.scale.get(name, 1.0)) for run in runs]
    return np.concatenate(scaled or [np.empty((0, width))], dtype=np.float64)


def _pose_stream(runs: list[Run], common: dict[str, Any]) -> PoseStream:
    position_mm, quaternion = _field(runs, "position", 3), _field(runs, "quaternion", 4)
    indicator = _field(runs, "indicator", 1)[:, 0] if _have(runs, "indicator") else None
    bad = np.zeros(len(position_mm), bool)
    if _have(runs, "quality"):
        bad = _field(runs, "quality", 1)[:, 0] != PoseQuality.GOOD
    if indicator is not None and "max_indicator" in common["details"]:
        bad |= _near(common["time_s"], ~bad & (indicator > common["details"]["max_indicator"]))
    bad |= ~_within_reach(position_mm) | (np.abs(quaternion) > MAX_QUATERNION).any(axis=1)
    position_mm[bad] = quaternion[bad] = np.nan
    return PoseStream(**common, position_mm=position_mm, quaternion=quaternion, indicator=indicator)


def _within_reach(position_mm: Floats) -> NDArray[np.bool_]:
    return np.asarray((np.abs(position_mm) <= LARGEST["position"][0]).all(axis=1))


def _near(time_s: Floats, distorted: NDArray[np.bool_]) -> NDArray[np.bool_]:
    distorted_s = time_s[distorted]
    first = np.searchsorted(distorted_s, time_s - DISTORTION_MARGIN_S)
    return np.asarray(first < np.searchsorted(distorted_s, time_s + DISTORTION_MARGIN_S))


def _frames(videos: list[tuple[Path, int]], host_ns: NDArray[np.int64]) -> "Iterator[tuple[int, VideoFrame]]":
    from halsted.recording.video import read_frames  # PyAV is slow to import, and most readers never ask

    for path, offset_ns in videos:
        yield from read_frames(path, host_ns - offset_ns)


def _packets(videos: list[tuple[Path, int]], host_ns: NDArray[np.int64]) -> Iterator[tuple[int, bytes]]:
    from halsted.recording.video import read_packets

    for path, offset_ns in videos:
        yield from read_packets(path, host_ns - offset_ns)
