"""Changed recordings whose CRCs are right, so that the change reaches what lies behind them."""

import json
import tempfile
from functools import cache
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.fuzz import mutate, samples
from benchmarks.fuzz.run import command, each_command
from halsted.h264 import Encoder
from halsted.raw import ACCEL_ROW, FRAME_ROW, POSE_ROW, Link
from halsted.recording.log_reader import LogReader
from halsted.recording.log_writer import LogWriter, Message
from halsted.recording.manifest import SENSORS, Manifest, Sensor, video_file
from halsted.recording.marks import write_marks, write_tip
from halsted.recording.ratings import Rating, read_ratings, save_rating
from halsted.recording.rows import RowWriter
from halsted.recording.save import save
from halsted.recording.video_writer import VideoWriter
from halsted_sim.septoplasty import Operation, simulate

_START_NS = 10**12
_FRAMES = 24


def recording(random: Random | None, folder: Path) -> None:
    for kind in [random.choice(["bench", "bench", "operation"])] if random else ["bench", "operation"]:
        files = dict(originals(kind))
        (made := folder / kind).mkdir()
        for name, content in files.items():
            (made / name).write_bytes(content)
        if random:
            _change(
                random, made / random.choice([SENSORS, "manifest.json", *2 * [random.choice(sorted(files))]])
            )
        forms = ["csv", "mp4", "eaf"] if kind == "bench" else ["eaf"]
        exports = [("export", made, "--to", form, "--out", folder) for form in forms]
        each_command(("inspect", made), ("features", made), ("score", made), *exports)
        read_ratings(made)


@cache
def originals(kind: str) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, kind)
        if kind == "operation":
            save(simulate(Operation())[0], folder)
        else:
            _record(folder)
            command("features", folder)  # which stores the video's analysis
        return {path.name: path.read_bytes() for path in folder.iterdir()}


def _record(folder: Path) -> None:
    """As a station does, with a sensor of each kind."""
    count = np.arange(len(samples.TIME_S))
    accel, pose, frames = (
        np.zeros(len(count), ACCEL_ROW),
        np.zeros(len(count), POSE_ROW),
        np.zeros(_FRAMES, FRAME_ROW),
    )
    accel["counter"], accel["accel"], accel["gyro"] = count, 4096 * samples.ACCEL_G, 400 * samples.ACCEL_G
    pose["counter"], pose["position"], pose["quaternion"] = 8 * count, samples.POSITION_MM, samples.QUATERNION
    scale = {"accel": (1 / 4096,) * 3, "gyro": (0.07,) * 3}
    links = [
        (
            Link(
                source="wrist",
                kind="accel",
                transport="ble",
                rate_hz=50,
                scale=scale,
                details={"accel_range_g": 8},
            ),
            accel,
        ),
        (
            Link(
                source="aurora-1",
                kind="pose",
                transport="serial",
                rate_hz=40,
                counter_step=8,
                details={"max_indicator": 1},
            ),
            pose,
        ),
        (
            Link(
                source="camera",
                kind="video",
                transport="camera",
                rate_hz=30,
                details={"width": 64, "height": 48},
            ),
            frames,
        ),
    ]
    folder.mkdir()
    with RowWriter(folder / SENSORS) as writer:
        for link, rows in links:
            rows["host_ns"] = _START_NS + np.arange(len(rows)) * round(1e9 / link.rate_hz)
            writer.write(link, rows)
    encoder = Encoder(64, 48, 30)
    with VideoWriter(folder / video_file("camera"), "camera") as video:
        for host_ns, picture in zip(frames["host_ns"].tolist(), samples.pictures(_FRAMES), strict=True):
            video.write(host_ns, *encoder.encode(picture, host_ns))
    Manifest(
        uid="0" * 16,
        participant="ana",
        start_host_ns=_START_NS,
        stop_host_ns=_START_NS + 1_500_000_000,
        sensors={
            link.source: Sensor(stream=link.source, kind=link.kind, rate_hz=link.rate_hz) for link, _ in links
        },
        lag_ms={"wrist": 20, "camera": 0},
        video_pauses_ns=[(_START_NS + 10**9, None)],
    ).save(folder)
    write_marks(folder, samples.MARKS)
    write_tip(folder, "1", (0, 0, 150))
    save_rating(folder, Rating("Lee", "ana", {"TM": 2}, "2025-03-01T09:00:00Z"))


def rewrite(path: Path, messages: list[Message]) -> None:
    path.unlink()
    with LogWriter[Message](path, list, "changed") as writer:
        for message in messages:
            writer.append(message, 0)


def _change(random: Random, path: Path) -> None:
    if random.random() < 0.1:
        path.write_bytes(mutate.binary(random, path.read_bytes()))
    elif path.suffix != ".mcap":
        path.write_bytes(mutate.document(random, path.read_bytes()))
    else:
        messages = [("topic", host_ns, data) for host_ns, data in LogReader(path)]
        topic, host_ns, data = messages[at := random.choice([0, random.randrange(len(messages))])]
        if path.name.endswith(video_file("")):
            host_ns, data = random.choice([host_ns] * 9 + [2**64 - 1]), mutate.binary(random, data)
        else:
            data = _rows(random, data)
        messages[at] = topic, host_ns, data
        rewrite(path, messages)


def _rows(random: Random, data: bytes) -> bytes:
    header, _, body = data.partition(b"\n")
    if random.random() < 0.5:
        return mutate.document(random, header) + b"\n" + body
    rows = np.frombuffer(body, [tuple(field) for field in json.loads(header)["fields"]]).copy()
    name = random.choice(["host_ns", random.choice(rows.dtype.names or ())])
    rows[name] = mutate.array(random, rows[name])
    return header + b"\n" + rows[: random.choice([None] * 9 + [0, 1])].tobytes()
