"""A whole emulated bench: two WAX9s, an Aurora and a camera, and the station file that describes them."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from halsted.durable import write_file
from halsted.errors import InputError
from halsted.shipped import MODELS
from halsted.station.web.accounts import Accounts
from halsted.station.web.settings import on_a_free_port
from halsted.trial import AccelStream, Mark, PoseStream
from halsted_sim.aurora.emulator import AuroraEmulator
from halsted_sim.bench_video import film
from halsted_sim.mp4 import write_mp4
from halsted_sim.septoplasty import Operation, simulate
from halsted_sim.timing import Delivery
from halsted_sim.trainee import TASKS, Performance
from halsted_sim.wax9.serial_emulator import Wax9Emulator

STATION = "sim"
_FRAME_NS = 25_000_000
_HEADING = "# Written by `halsted simulate`, and written again each time it starts.\n"


@dataclass(frozen=True)
class Scene:
    """What the devices will sense, in a loop."""

    accel: Sequence[AccelStream]  # one for each WAX9
    poses: Sequence[PoseStream]
    video: Path | None
    marks: Sequence[Mark] = ()  # what a nurse would note


@dataclass(frozen=True)
class Bench:
    station_file: Path
    wax9s: list[Wax9Emulator]
    aurora: AuroraEmulator
    link: str  # logs in to the station's page

    def rewind_poses(self) -> float:
        """Plays the poses from their start, and returns the monotonic time of that in seconds."""
        now_ns = time.monotonic_ns()
        for tool in self.aurora.ports.tools.values():
            for sensor in tool.sensors:
                # Half a frame early, so that no frame falls on the border between two rows.
                sensor.zero_ns = now_ns - now_ns % _FRAME_NS - _FRAME_NS // 2
        return now_ns / 1e9


def stage_task(
    task: str,
    skill: float,
    seconds: int,
    folder: Path,
    accel: Sequence[AccelStream] = (),
    poses: Sequence[PoseStream] = (),
    video: Path | None = None,
) -> Scene:
    """Real data where it is given, and simulated for the rest. A lone accelerometer plays on both WAX9s."""
    if len(accel) > 2:
        raise InputError(f"The bench has two WAX9s, and was given {len(accel)} accelerometers.")
    if task == "septoplasty" and not poses:
        case, _ = simulate(Operation(seconds=seconds))
        return Scene([*accel, *accel][:2], list(case.streams_of(PoseStream).values()), video, case.marks)
    performance = Performance(task if task in TASKS else TASKS[0], skill, seconds)
    if video is None:
        write_mp4(film(performance), video := folder / "trainee.mp4")
    accel = [*accel, *accel][:2] or list(performance.accel().values())
    return Scene(accel, poses or [performance.pose()], video)


def demo_models() -> dict[str, Path]:
    return {path.stem.removesuffix("-simulated"): path for path in sorted(MODELS.glob("*-simulated.halsted"))}


@contextmanager
def running_bench(
    folder: Path,
    scene: Scene,
    *,
    mqtt: Mapping[str, Any] | None = None,
    tasks: Sequence[Path] = (),
    models: Mapping[str, Path] | None = None,
    data_dir: Path = Path("data"),
) -> Iterator[Bench]:
    """The station file appears only once the devices answer, and goes when they do."""
    folder = folder.absolute()
    station_file = folder / "station.toml"
    with ExitStack() as stack:
        wax9s = [
            stack.enter_context(
                Wax9Emulator(
                    folder / f"wax9-{name}", motion, delivery=Delivery(seed, delay_ms=0, jitter_ms=1)
                )
            )
            for seed, (name, motion) in enumerate(zip("ab", scene.accel, strict=False))
        ]
        aurora = stack.enter_context(AuroraEmulator(folder / "aurora", scene.poses))
        web = on_a_free_port()
        link = Accounts(folder / data_dir).link(web.url, "demo")
        settings = {
            "name": STATION,
            "simulated": True,
            "data_dir": str(data_dir),
            "tasks": [str(path.absolute()) for path in tasks],
            "models": {
                task: str(path.absolute()) for task, path in (demo_models() | dict(models or {})).items()
            },
            **({"mqtt": {**mqtt, "remote_control": True}} if mqtt else {}),
            "web": {"port": web.port},
            "wax9": [
                {
                    "name": wax9.path.name,
                    "port": str(wax9.path),
                    "rate_hz": min(400, max(1, round(motion.rate_hz))),
                }
                for wax9, motion in zip(wax9s, scene.accel, strict=True)
            ],
            "aurora": {"port": str(aurora.path)},
            "camera": [{"name": "camera", "file": str(scene.video.absolute())}] if scene.video else [],
        }
        write_file(station_file, (_HEADING + tomli_w.dumps(settings)).encode())
        stack.callback(station_file.unlink, missing_ok=True)
        yield Bench(station_file, wax9s, aurora, link)


def check_free(folder: Path) -> None:
    """A real station's file must never be replaced by a simulated one's."""
    station_file = folder / "station.toml"
    if station_file.exists() and not station_file.read_bytes().startswith(_HEADING.encode()):
        raise InputError(f"{station_file} was not written by the simulator. Choose another folder.")
    station_file.unlink(missing_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
