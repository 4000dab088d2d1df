"""Calibrate a station's devices.

`lag` measures each sensor's fixed delay behind the video, from a few seconds of shaking before the camera.
Give a recording, or --config alone to record one now. With --config the delays are stored, and taken out of
every later recording.
"""

import argparse
import logging
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from halsted.cli.arguments import add_config, add_file_options, open_trial, seconds
from halsted.cli.report import Report, bullets, sections, table
from halsted.cli.signals import Stop
from halsted.errors import InputError

if TYPE_CHECKING:
    from halsted.station.config import StationConfig

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("what", choices=["lag"])
    parser.add_argument(
        "trials", type=Path, nargs="*", metavar="REC", help="a recording, or several files on one clock"
    )
    add_config(parser, required=False)
    parser.add_argument("--seconds", type=seconds, default=10, help="how long to record for; default 10")
    add_file_options(parser)


def run(args: argparse.Namespace) -> Report:
    from halsted.formats.combine import combine
    from halsted.recording.read import load
    from halsted.station.config import read_config
    from halsted.station.lags import by_device, measure_lags
    from halsted.station.store import Store

    config = read_config(args.config) if args.config else None
    with tempfile.TemporaryDirectory() as scratch:
        if args.trials:
            trial = combine([open_trial(path, args) for path in args.trials], same_clock=True)
        elif config:
            trial = load(_record_shake(config, Path(scratch), args.seconds))
        else:
            raise InputError("Give a recording of a shake, or --config to record one now.")
        lag_ms, refusals = measure_lags(trial)
    if config:
        Store(config.data_dir).update_lag_ms(by_device(config, trial, lag_ms))
    kept = "They are stored for this station." if config else "To store them, add --config."
    text = sections(
        ("Delay behind the video", [*table((name, lag, "ms") for name, lag in lag_ms.items()), "", kept]),
        ("Not measured", bullets(refusals)),
    )
    return Report({"lag_ms": lag_ms, "refused": refusals, "stored": bool(config)}, text)


def _record_shake(config: "StationConfig", scratch: Path, duration_s: float) -> Path:
    from halsted.station.once import record_once
    from halsted.tasks import Task, TaskSensor

    if not config.camera:
        raise InputError("Delays are measured against the video, and this station has no camera.")
    everything = tuple(TaskSensor(role=(*wax9.roles, wax9.name)[0]) for wax9 in config.wax9)
    # It is no trial, so it is neither kept nor published.
    private = config.model_copy(update={"data_dir": scratch, "mqtt": None, "models": {}, "store_video": True})
    log.info("When recording starts, shake the sensors together, hard and unevenly, in the camera's view.")
    results = record_once(
        private, Task(name="lag", sensor=everything), "lag", "right", duration_s, Stop().wait
    )
    return scratch / "recordings" / results[0].recording
