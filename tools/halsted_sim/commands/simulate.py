"""Run emulated devices and a broker for a station, until stopped.

Each device plays its file in a loop, or else a simulated trainee. DIR/station.toml appears once they answer.
"""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from halsted.cli.arguments import add_units
from halsted.cli.signals import Stop
from halsted.errors import InputError
from halsted_sim.commands.demo import SKILLS, add_skill

if TYPE_CHECKING:
    from halsted.trial import S

log = logging.getLogger("halsted.simulate")

LOOP_S = 30
OPERATION_S = 120


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dir", type=Path, required=True, help="gets station.toml, the ports, and data/")
    parser.add_argument(
        "--accel",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="for both WAX9s; twice for one each",
    )
    parser.add_argument("--video", type=Path, metavar="FILE", help="for the camera")
    parser.add_argument("--poses", type=Path, metavar="FILE", help="for the Aurora")
    add_units(parser)
    parser.add_argument("--task", default="suturing", help="what the trainee does, or a TOML file to add")
    add_skill(parser)
    parser.add_argument("--model", type=Path, help="a bundle for that task")
    parser.add_argument("--broker", type=_address, metavar="HOST:PORT", help="use this broker, with MQTT 5")


def run(args: argparse.Namespace) -> None:
    from halsted.formats.files import read_file
    from halsted.tasks import find_task
    from halsted.trial import AccelStream, PoseStream, VideoStream
    from halsted_sim.bench import check_free, running_bench, stage_task
    from halsted_sim.broker import HOST, start_broker

    def streams(path: Path | None, kind: "type[S]") -> "list[S]":
        if path is None:
            return []
        trial = read_file(path, None if kind.kind == "video" else kind.kind, args.unit)
        if not (found := list(trial.streams_of(kind).values())):
            raise InputError(f"{path} has no {kind.kind} data.")
        return found

    task = find_task(args.task)
    accel = [stream for path in args.accel for stream in streams(path, AccelStream)]
    poses = streams(args.poses, PoseStream)
    streams(args.video, VideoStream)  # refused now, and not later by the station
    check_free(args.dir)
    scene = stage_task(
        task.name,
        SKILLS[args.skill],
        OPERATION_S if task.is_operation else LOOP_S,
        args.dir,
        accel,
        poses,
        args.video,
    )

    stop = Stop()
    mqtt = args.broker or {"host": HOST, "port": start_broker(), "protocol": "3.1.1"}
    tasks = [Path(args.task)] if args.task != task.name else []
    models = {task.name: args.model} if args.model else {}
    with running_bench(args.dir, scene, mqtt=mqtt, tasks=tasks, models=models) as bench:
        log.info("Ready, with the broker at %s:%d.", mqtt["host"], mqtt["port"])
        log.info("Next, in another terminal: halsted station --config %s", bench.station_file)
        log.info("Then this link logs in to its page: %s", bench.link)
        stop.wait()


def _address(text: str) -> dict[str, str | int]:
    host, _, port = text.rpartition(":")
    if not (host and port.isdecimal()):
        raise argparse.ArgumentTypeError("write HOST:PORT, such as localhost:1883")
    return {"host": host, "port": int(port)}
