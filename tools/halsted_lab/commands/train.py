"""Train a model on rated recordings, test it on people it has not seen, and write it as a bundle.

A report is written beside it, as NAME.html.
"""

import argparse
from pathlib import Path

from halsted.cli.report import Report
from halsted_lab.commands.options import add_study, open_dataset, prepare_out, summary


def configure(parser: argparse.ArgumentParser) -> None:
    add_study(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="NAME.halsted", help="the bundle to write")


def run(args: argparse.Namespace) -> Report:
    prepare_out(args.out, "model.halsted")
    report = args.out.with_name(f"{args.out.name.removesuffix('.halsted')}.html")
    dataset = open_dataset(args)
    from halsted_lab.assessment import assess
    from halsted_lab.report.page import write_report
    from halsted_lab.train import train

    assessments = assess(dataset, args.method)
    model = train(dataset, args.method, assessments, args.out)
    write_report(report, dataset, args.method, assessments, model=model)
    return summary(dataset, args.method, assessments, model=args.out, report=report)
