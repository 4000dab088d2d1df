"""Test a method on people it has not seen, and against shuffled labels."""

import argparse

from halsted.cli.report import Report
from halsted_lab.commands.options import add_study, open_dataset, summary


def configure(parser: argparse.ArgumentParser) -> None:
    add_study(parser)
    parser.add_argument("--protocol", choices=["paper"], help="add the papers' own, optimistic, figure")


def run(args: argparse.Namespace) -> Report:
    dataset = open_dataset(args)
    from halsted_lab.assessment import assess

    return summary(dataset, args.method, assess(dataset, args.method, paper=args.protocol == "paper"))
