"""Calibrate a tool's tip, or the devices' delays.

`pivot` finds a tip from poses of the tool turning about it: from a file, or live with --config.
`lag` measures each sensor's fixed delay behind the video, from a few seconds of shaking before the camera:
from a recording, or live with --config alone. With --config the delays are stored, and taken out of later
recordings.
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
    from halsted.features.septoplasty import Pivot
    from halsted.scoring.live import Step
    from halsted.station.config import StationConfig
    from halsted.tasks import Task
    from halsted.trial import Trial

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("what", choices=["pivot", "lag"])
    parser.add_argument(
        "sources",
        type=Path,
        nargs="*",
        metavar="FILE",
        help="for pivot: poses; for lag: a recording, or files on one clock",
    )
    add_config(parser, required=False)
    add_file_options(parser)
    lag, pivot = parser.add_argument_group("lag"), parser.add_argument_group("pivot")
    lag.add_argument("--seconds", type=seconds, default=10, help="how long to record for; default 10")
    pivot.add_argument(
        "--order", choices=["wxyz", "xyzw"], help="of a quaternion's columns, if the fit cannot tell"
    )
    pivot.add_argument("--least-squares", action="store_true", help="keep the poses that do not fit")
    pivot.add_argument("--into", type=Path, metavar="REC", help="use this tip for that recording")
    pivot.add_argument("--tip", choices=["1", "2"], default="1", help="with --into; default 1")


def run(args: argparse.Namespace) -> Report:
    if not (args.sources or args.config):
        raise InputError("Give a file, or --config to calibrate with the station's devices now.")
    config = None
    if args.config:
        from halsted.station.config import read_config

        config = read_config(args.config)
    with tempfile.TemporaryDirectory() as scratch:
        return (_pivot if args.what == "pivot" else _lag)(args, config, Path(scratch))


def _pivot(args: argparse.Namespace, config: "StationConfig | None", scratch: Path) -> Report:
    from halsted.features.septoplasty import pivot
    from halsted.formats.pivot import read_poses
    from halsted.recording.manifest import read_manifest
    from halsted.recording.marks import write_tip

    if len(args.sources) > 1:
        raise InputError("Give one file of poses, or the folder that holds one matrix in each file.")
    if config and not args.sources:
        fit = _pivot_live(config, scratch)
    else:
        poses = read_poses(args.sources[0], args.order, args.unit)
        fit = pivot(poses.position_mm, poses.quaternion, robust=not args.least_squares)
    tip_mm, pivot_mm = fit.tip_mm.round(3).tolist(), fit.pivot_mm.round(3).tolist()
    if args.into:
        read_manifest(args.into)
        write_tip(args.into, args.tip, tuple(tip_mm))
    rows = [
        ("Tip, from the sensor", f"{tip_mm} mm"),
        ("Pivot, in the tracker's frame", f"{pivot_mm} mm"),
        ("RMS distance from the pivot", f"{fit.rms_mm:.2f} mm"),
        ("Poses used", f"{fit.inliers.sum()} of {len(fit.inliers)}"),
    ]
    if args.into:
        rows.append(("Stored", f"as tip {args.tip} of {args.into}"))
    data = {
        "tip_mm": tip_mm,
        "pivot_mm": pivot_mm,
        "rms_mm": fit.rms_mm,
        "poses_used": int(fit.inliers.sum()),
    }
    return Report(data, "\n".join(table(rows)))


def _pivot_live(config: "StationConfig", scratch: Path) -> "Pivot":
    from halsted.scoring.guidance import pivot_during
    from halsted.tasks import COTTLE, find_task
    from halsted.trial import PoseStream

    trial = _record(config, scratch, find_task("septoplasty", config.tasks), None, ["tip1"])
    for mark in trial.marks:
        return pivot_during(trial.streams_of(PoseStream)[COTTLE], mark.start_s, mark.end_s)
    raise InputError(
        "The tip was not calibrated. Rest it in a dimple, and swing the handle in a wide circle."
    )


def _lag(args: argparse.Namespace, config: "StationConfig | None", scratch: Path) -> Report:
    from halsted.formats.combine import combine
    from halsted.station.lags import by_device, measure_lags
    from halsted.station.store import Store
    from halsted.tasks import Task, TaskSensor

    if config and not args.sources:
        if not config.camera:
            raise InputError("Delays are measured against the video, and this station has no camera.")
        everything = tuple(TaskSensor(role=(*wax9.roles, wax9.name)[0]) for wax9 in config.wax9)
        log.info(
            "When recording starts, shake the sensors together, hard and unevenly, in the camera's view."
        )
        trial = _record(config, scratch, Task(name="lag", sensor=everything), args.seconds, [])
    else:
        trial = combine([open_trial(path, args) for path in args.sources], same_clock=True)
    lag_ms, refusals = measure_lags(trial)
    if config:
        Store(config.data_dir).update_lag_ms(by_device(config, trial, lag_ms))
    kept = "  They are stored for this station." if config else "  To store them, add --config."
    text = sections(
        ("Delay behind the video", [*table((name, lag, "ms") for name, lag in lag_ms.items()), "", kept]),
        ("Not measured", bullets(refusals)),
    )
    return Report({"lag_ms": lag_ms, "refused": refusals, "stored": bool(config)}, text)


def _record(
    config: "StationConfig", scratch: Path, task: "Task", duration_s: float | None, steps: "list[Step]"
) -> "Trial":
    """It is no trial, so it is neither kept nor published."""
    from halsted.recording.read import load
    from halsted.station.once import record_once

    private = config.model_copy(update={"data_dir": scratch, "mqtt": None, "models": {}, "store_video": True})
    results = record_once(
        private, task, "calibration", "right", duration_s, Stop().wait, only_calibrate=steps
    )
    return load(scratch / "recordings" / results[0].recording)
