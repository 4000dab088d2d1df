"""A scene in which every sample tells its own time, so that a wrong one shows."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from av import VideoFrame

from halsted.recording.manifest import read_manifest
from halsted.trial import AccelStream, Floats, PoseStream, Stream, Trial, VideoStream
from halsted_sim.bench import Scene
from halsted_sim.mp4 import write_mp4

_ROWS, _FRAMES = 2000, 50
_G_PER_ROW, _MM_PER_ROW = 1 / 1024, 1 / 16  # both are whole steps of the devices
_BLACK, _GREY_PER_FRAME = 30, 4


def numbered_scene(folder: Path) -> Scene:
    row = np.arange(_ROWS)
    ramp: Floats = np.column_stack([row, np.zeros(_ROWS), np.zeros(_ROWS)])
    accel = AccelStream(time_s=row / 50, rate_hz=50, accel_g=ramp * _G_PER_ROW)
    upright = np.tile([1.0, 0, 0, 0], (_ROWS, 1))
    pose = PoseStream(time_s=row / 40, rate_hz=40, position_mm=ramp * _MM_PER_ROW, quaternion=upright)

    def frames() -> Iterator[tuple[int, VideoFrame]]:
        for index in range(_FRAMES):
            grey = np.full((120, 160), _BLACK + _GREY_PER_FRAME * index, np.uint8)
            yield index, VideoFrame.from_ndarray(grey, "gray").reformat(format="yuv420p")

    video = VideoStream(time_s=np.arange(_FRAMES) / 25, rate_hz=25, width=160, height=120, frames=frames)
    write_mp4(video, path := folder / "numbered.mp4")
    return Scene([accel, accel], [pose], path)


def count_wrong(trial: Trial) -> int:
    """Samples and frames that are not what the scene showed at their time."""
    assert trial.path
    start_s = read_manifest(trial.path).start_host_ns / 1e9
    return sum(_wrong(stream, start_s) for stream in trial.streams.values() if len(stream))


def _wrong(stream: Stream, start_s: float) -> int:
    due = (start_s + stream.time_s) * stream.rate_hz
    if isinstance(stream, VideoStream):
        frames = stream.frames() if stream.frames else ()
        seen = {index: frame.to_ndarray(format="gray").mean() for index, frame in frames}
        shown = (np.array(list(seen.values())) - _BLACK) / _GREY_PER_FRAME
        return int(np.sum(_apart(shown, due[list(seen)], _FRAMES) > 0.5))
    if isinstance(stream, AccelStream):
        values = stream.accel_g / _G_PER_ROW
    else:
        assert isinstance(stream, PoseStream)
        values = stream.position_mm / _MM_PER_ROW
    measured = ~np.isnan(values[:, 0])
    values, due = values[measured], due[measured]
    row = values[:, 0]
    whole = (np.abs(row - np.rint(row)) < 1e-3) & ~values[:, 1:].any(axis=1)
    # A fit to a few late arrivals is itself late, and says so.
    slack_rows = 1 + (stream.sync_error_ms or 0) / 1000 * stream.rate_hz
    return int(np.sum(~(whole & (_apart(row, due, _ROWS) <= slack_rows))))


def _apart(one: Floats, other: Floats, loop: int) -> Floats:
    return np.abs((one - other + loop / 2) % loop - loop / 2)
