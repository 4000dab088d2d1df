"""A camera's vision: as found while recording, or failing that, from its video."""

import secrets
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from halsted.durable import sync_folder
from halsted.errors import HalstedError, InputError
from halsted.features.vision.spec import POINT_ROW, SETTINGS, STATS_ROW, analysis_size
from halsted.raw import Rows
from halsted.recording.manifest import MANIFEST, read_manifest, vision_file
from halsted.recording.read import load
from halsted.recording.vision import VisionWriter, in_trial_time, zero_ns
from halsted.trial import Trial, VideoStream, Vision

if TYPE_CHECKING:
    from av import VideoFrame

# The quality gate sees the frames that were never captured, but not those that no longer decode.
_LEAST_DECODED = 0.95


def vision_of(trial: Trial, name: str) -> tuple[Vision | None, str | None]:
    """The vision, with a note if it had to be caught up; or None, with the reason."""
    stream = trial.streams_of(VideoStream)[name]
    if not len(stream):
        return None, f"{name} recorded no frames."
    stored = stream.vision() if stream.vision else None
    if stored and stored.complete and stored.settings == SETTINGS:
        return stored, None
    note = None
    if stream.vision:
        outdated = stored is not None and stored.settings != SETTINGS
        fault = f"The stored analysis of {name} {'used other settings' if outdated else 'is incomplete'}"
        if stream.frames is None:
            return None, f"{fault}, and no video was stored to do it again from."
        note = f"{fault}, so it was done again from the stored video."
    if stream.frames is None:
        return None, f"{name} has no stored video."

    path, start_ns = _home(trial, name)
    try:
        points, stats, decoded = _analyse(stream, stream.frames(), start_ns)
    except InputError as error:
        return None, f"{name}: {error}"
    if missing := len(stream) - decoded:
        damage = f"The video of {name} is damaged: {missing} of {len(stream)} frames cannot be decoded."
        if decoded < _LEAST_DECODED * len(stream):
            return None, damage
        note = f"{note} {damage}" if note else damage
    elif path:
        with suppress(OSError, HalstedError):  # on a read-only or full disk it is analysed each time
            _store(path, points, stats)
    points, stats = in_trial_time(points, start_ns), in_trial_time(stats, start_ns)
    return Vision(points=points, stats=stats, settings=SETTINGS, complete=not missing), note


def _home(trial: Trial, name: str) -> tuple[Path | None, int]:
    """Where the vision belongs, and the zero of its clock. Only a whole, finished recording keeps it."""
    if trial.path and (trial.path / MANIFEST).is_file():
        manifest, on_disk = read_manifest(trial.path), load(trial.path).streams.get(name)
        finished = manifest.stop_host_ns is not None
        if finished and on_disk is not None and np.array_equal(on_disk.time_s, trial.streams[name].time_s):
            source = str(on_disk.details["source"])
            return trial.path / vision_file(source), zero_ns(manifest, source)
    return None, 0


def _analyse(
    stream: VideoStream, frames: "Iterator[tuple[int, VideoFrame]]", start_ns: int
) -> tuple[Rows, Rows, int]:
    # numba and PyAV are slow to import, and stored vision needs neither.
    from halsted.features.vision.analyser import Analyser
    from halsted.pictures import Scaler

    analyser, scaler = Analyser(stream.rate_hz), Scaler(*analysis_size(stream.width, stream.height))
    found = [
        analyser.push(start_ns + round(1e9 * stream.time_s[index]), scaler.grey(picture))
        for index, picture in frames
    ]
    points, stats = map(np.concatenate, zip(*found, analyser.finish(), strict=True))
    return points, stats, len(found)


def _store(path: Path, points: Rows, stats: Rows) -> None:
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        writer = VisionWriter(draft, SETTINGS, (POINT_ROW, STATS_ROW), patient=True)
        pieces = 1 + points.nbytes // 2**20
        try:
            for piece in zip(np.array_split(points, pieces), np.array_split(stats, pieces), strict=True):
                writer.write(*piece)
            writer.seal()
        finally:
            writer.close()
        if not writer.problem:
            draft.replace(path)
            sync_folder(path.parent)
    finally:
        draft.unlink(missing_ok=True)
