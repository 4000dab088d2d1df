"""Make one recording and score it, without the daemon.

Ctrl-C ends the recording early, and it is still scored.
"""

import argparse

from halsted.cli.arguments import add_config, add_hand, seconds
from halsted.cli.report import Report, results_report
from halsted.cli.signals import Stop


def configure(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    parser.add_argument("--task", required=True, help="a task's name, or its TOML file")
    parser.add_argument(
        "--participant", required=True, metavar="ID", help="a code for the person, not a name"
    )
    parser.add_argument("--seconds", type=seconds, help="default: the task's time limit")
    add_hand(parser)


def run(args: argparse.Namespace) -> Report:
    from halsted.station.config import read_config
    from halsted.station.once import record_once
    from halsted.tasks import find_task

    config = read_config(args.config)
    task = find_task(args.task, config.tasks)
    results = record_once(config, task, args.participant, args.hand, args.seconds, Stop().wait)
    return results_report(results)
