"""Arguments that several commands share."""

import argparse
import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from halsted.trial import Trial


def seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError("give a number of seconds above 0")


def add_config(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument("--config", type=Path, required=required, metavar="FILE", help="the station file")


def add_hand(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--hand", choices=["right", "left"], help="the participant's dominant hand")


def add_file_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--kind", choices=["accel", "pose"], help="what a table holds, if its columns do not say"
    )
    add_units(parser)
    add_hand(parser)


def add_units(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--unit",
        action="append",
        default=[],
        help="a unit that a table leaves open, such as g, m/s2, rad/s, mm, ms or 50Hz; may be repeated",
    )


def add_trial(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "trial", type=Path, metavar="REC", help="a recording's folder, or a file that `import` reads"
    )
    add_file_options(parser)


def open_trial(path: Path, args: argparse.Namespace) -> "Trial":
    if path.is_dir():
        from halsted.recording.read import load

        trial = load(path)
    else:
        from halsted.formats.files import read_file

        trial = read_file(path, args.kind, args.unit)
    return replace(trial, hand=args.hand or trial.hand)
