"""Long simulated recordings, made without waiting for them."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from halsted.features.vision.spec import POINT_ROW, RATE_HZ, SETTINGS, STATS_ROW
from halsted.raw import POSE_ROW, Link, PoseQuality
from halsted.recording.manifest import SENSORS, Manifest, Sensor, vision_file
from halsted.recording.marks import write_marks
from halsted.recording.rows import RowWriter
from halsted.recording.save import save
from halsted.recording.vision import VisionWriter
from halsted.scoring.catch_up import vision_of
from halsted.trial import PoseStream, Trial, VideoStream, Vision
from halsted_sim.bench_video import film
from halsted_sim.trainee import Performance

_FILMED_S = 6


@cache
def _short_film() -> tuple[VideoStream, Vision]:
    camera = film(Performance("suturing", 0.5, _FILMED_S))
    vision, _ = vision_of(Trial(streams={"camera": camera}), "camera")
    assert vision
    return camera, vision


def write_trial(folder: Path, performance: Performance, seconds: int, random: np.random.Generator) -> None:
    """With both accelerometers, and interest points that are drawn at random from one short film's."""
    camera, filmed = _short_film()
    camera = replace(camera, time_s=np.arange(seconds * camera.rate_hz) / camera.rate_hz, frames=None)
    save(
        Trial(streams={**performance.accel(), "camera": camera}, task=performance.task, simulated=True),
        folder,
    )
    frames_ns = np.rint(np.arange(seconds * RATE_HZ) * 1e9 / RATE_HZ)
    points = random.choice(filmed.points, len(filmed.points) * seconds // _FILMED_S).view(POINT_ROW)
    points["host_ns"] = np.sort(random.choice(frames_ns, len(points)))
    stats = np.resize(filmed.stats, len(frames_ns)).view(STATS_ROW)
    stats["host_ns"] = frames_ns
    writer = VisionWriter(folder / vision_file("camera"), SETTINGS, (POINT_ROW, STATS_ROW), patient=True)
    for piece in zip(np.array_split(points, seconds), np.array_split(stats, seconds), strict=True):
        writer.write(*piece)
    writer.seal()
    writer.close()


def write_running_case(folder: Path, case: Trial, now_ns: int) -> None:
    """As an Aurora's driver would have left it by now: raw rows with jitter, in one chunk for each second."""
    streams, random = case.streams_of(PoseStream), np.random.default_rng(0)
    start_ns, sensors, sources = 10**9, {}, []
    for port, (name, stream) in enumerate(streams.items(), 1):
        frame = np.rint(stream.time_s * stream.rate_hz).astype(np.int64)
        rows = np.zeros(len(stream), POSE_ROW)
        rows["counter"] = 8 * frame
        rows["host_ns"] = start_ns + frame * 25_000_000 + random.uniform(0, 2e6, len(frame)).astype(np.int64)
        rows["quality"] = np.where(stream.good, PoseQuality.GOOD, PoseQuality.MISSING)
        rows["position"], rows["quaternion"] = (
            np.nan_to_num(stream.position_mm),
            np.nan_to_num(stream.quaternion),
        )
        link = Link(source=f"aurora-{port}", kind="pose", transport="serial", rate_hz=40, counter_step=8)
        sensors[link.source] = Sensor(stream=name, kind="pose", rate_hz=40)
        sources.append((link, rows))
    folder.mkdir(parents=True)
    with RowWriter(folder / SENSORS, patient=True) as writer:
        for first in range(0, max(map(len, streams.values())), 40):
            for link, rows in sources:
                writer.write(link, rows[first : first + 40])
            writer.flush()
    # An empty second piece ties the recording's clock to this machine's, whose own began too recently.
    offset_ns = start_ns + round(1e9 * case.duration_s) - now_ns
    labels = {"task": "septoplasty", "participant": case.participant, "simulated": True}
    Manifest.model_validate(
        labels | {"start_host_ns": start_ns, "sensors": sensors, "resumed_offsets_ns": [offset_ns]}
    ).save(folder)
    write_marks(folder, case.marks)
