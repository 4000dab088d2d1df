"""Print every feature that a recording's streams allow."""

import argparse
from pathlib import Path

from halsted.cli.arguments import add_trial, open_trial
from halsted.cli.report import Report, bullets, sections, table


def configure(parser: argparse.ArgumentParser) -> None:
    add_trial(parser)
    parser.add_argument("--model", type=Path, help="a bundle whose motion classes to use for the video")


def run(args: argparse.Namespace) -> Report:
    trial = open_trial(args.trial, args)
    from halsted.scoring.every_feature import every_feature

    codebook = None
    if args.model:
        from halsted.scoring.bundle import read_bundle

        codebook = read_bundle(args.model).codebook
    found, notes = every_feature(trial, codebook)
    results = [
        {"recording": trial.name, "participant": participant, "features": features, "notes": notes}
        for participant, features in found.items()
    ]
    tables = [
        (f"Features of {participant}" if participant else "Features", table(features.items()))
        for participant, features in found.items()
    ]
    text = sections(*tables, ("Notes", bullets(notes)))
    return Report(results[0] if len(results) == 1 else {"results": results}, text)
