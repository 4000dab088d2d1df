"""Measure and grade a recording.

The result is stored in the recording's folder as its next revision.
"""

import argparse
import os
from pathlib import Path

from halsted.cli.arguments import add_trial, open_trial
from halsted.cli.report import Report, results_report


def configure(parser: argparse.ArgumentParser) -> None:
    add_trial(parser)
    parser.add_argument(
        "--model", type=Path, help="a .halsted bundle; without one there are only measurements"
    )


def run(args: argparse.Namespace) -> Report:
    trial = open_trial(args.trial, args)
    from halsted.scoring.bundle import read_bundle
    from halsted.scoring.result import save_results
    from halsted.scoring.score import score

    results = score(trial, read_bundle(args.model) if args.model else None, "No model was given.")
    if trial.path and os.access(trial.path, os.W_OK):
        save_results(trial.path, results)
    return results_report(results)
