"""Run emulated devices, a broker, the station, and a subscriber that prints each result.

After one trial, the station is yours to drive from its page.
"""

import argparse
import json
from pathlib import Path

from halsted.cli.arguments import seconds
from halsted.cli.report import Report, received_report

SKILLS = {"beginner": 0.1, "intermediate": 0.5, "expert": 0.9}


def add_skill(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--skill", choices=SKILLS, default="expert", help="of the simulated trainee; default: expert"
    )


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--task",
        choices=["suturing", "knot-tying", "septoplasty"],
        default="suturing",
        help="default: suturing",
    )
    parser.add_argument("--once", action="store_true", help="stop after the first trial")
    parser.add_argument(
        "--seconds",
        type=seconds,
        default=10,
        help="of the first trial; default 10, and at least 48 for a septoplasty",
    )
    parser.add_argument("--data-dir", type=Path, metavar="DIR", help="keep the recordings here")
    add_skill(parser)


def run(args: argparse.Namespace) -> Report | None:
    from halsted_sim.demo import running_demo

    with running_demo(args.task, SKILLS[args.skill], args.seconds, args.data_dir) as trials:
        for report in map(received_report, trials):
            if args.once:
                return report
            print(json.dumps(report.data) if args.json else f"{report.text}\n", flush=True)
    return None
