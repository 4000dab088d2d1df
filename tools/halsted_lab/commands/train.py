"""Train a model on rated recordings, test it on people it has not seen, and write it as a bundle."""

import argparse
from pathlib import Path

from halsted.cli.report import Report, bullets, sections, table

MOTION_CLASSES = 14  # the first paper's best were 14 and 16


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a folder of recordings")
    parser.add_argument(
        "--labels",
        type=Path,
        required=True,
        metavar="FILE",
        help="columns: recording, participant, the targets",
    )
    parser.add_argument(
        "--target", nargs="+", action="extend", default=[], metavar="COL", help="default: the task's criteria"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="NAME.halsted")
    parser.add_argument("--task", help="a task's name, or its TOML file; default: the recordings' own")
    parser.add_argument(
        "--method", choices=["entropy", "apen", "xapen", "dct", "dft", "smt"], default="entropy"
    )
    parser.add_argument("--sensors", nargs="+", default=[], metavar="ROLE", help="default: all, fused")
    parser.add_argument(
        "--motion-classes",
        type=int,
        choices=range(2, 21),
        default=MOTION_CLASSES,
        metavar="K",
        help=f"for video: 2 to 20, default {MOTION_CLASSES}",
    )


def run(args: argparse.Namespace) -> Report:
    from halsted.errors import InputError
    from halsted.tasks import find_task
    from halsted_lab.study import read_study

    if args.out.is_dir():
        raise InputError(
            f"{args.out} is a folder. Give --out a file name, such as {args.out / 'model.halsted'}."
        )
    study = read_study(args.folder, args.labels, args.target, find_task(args.task) if args.task else None)
    args.out.parent.mkdir(parents=True, exist_ok=True)

    from halsted_lab.feature_table import feature_table
    from halsted_lab.train import train

    manifest, notes = train(
        study, feature_table(study, args.method, args.sensors, args.motion_classes), args.out
    )
    targets = {
        name: target.card.model_dump() | {"classes": target.classes, "features": target.features}
        for name, target in manifest.targets.items()
    }
    rows = [("target", "people", "trials", "accuracy", "balanced", "p", "")]
    for name, target in manifest.targets.items():
        card = target.card
        verdict = (
            "beats guessing" if card.beats_baseline else "no better than guessing: it will give no grade"
        )
        figures = f"{card.accuracy:.1%}", f"{card.balanced_accuracy:.1%}", f"{card.p_value:.2f}"
        rows.append((name, str(card.people), str(card.trials), *figures, verdict))
    heading = "Leaving one person out" + (", on simulated data" if manifest.simulated else "")
    text = sections(("Notes", bullets(notes)), (heading, table(rows)), ("Wrote", bullets([str(args.out)])))
    return Report(
        {"model": str(args.out), "simulated": manifest.simulated, "targets": targets, "notes": notes}, text
    )
