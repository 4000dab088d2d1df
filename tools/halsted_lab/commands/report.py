"""Evaluate a study, run every experiment of both papers on it, and write the comparison as HTML."""

import argparse
from dataclasses import replace
from pathlib import Path

from halsted.cli.report import Report
from halsted_lab.commands.options import add_study, open_dataset, prepare_out, summary


def configure(parser: argparse.ArgumentParser) -> None:
    add_study(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="NAME.html")


def run(args: argparse.Namespace) -> Report:
    prepare_out(args.out, "study.html")
    dataset = open_dataset(args)
    from halsted_lab.assessment import assess
    from halsted_lab.comparison import compare
    from halsted_lab.report.page import write_report

    assessments = assess(dataset, args.method)
    comparison, notes = compare(dataset)
    dataset = replace(dataset, notes=dataset.notes + notes)
    write_report(args.out, dataset, args.method, assessments, comparison=comparison)
    report = summary(dataset, args.method, assessments, report=args.out)
    lines = {name: [line.data() for line in own] for name, own in comparison.items()}
    return replace(report, data={**report.data, "comparison": lines})
