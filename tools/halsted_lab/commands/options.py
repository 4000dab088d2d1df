"""What `evaluate`, `train` and `report` share: their arguments, and how they print an assessment."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from halsted.cli.report import Report, bullets, sections, table
from halsted.errors import InputError
from halsted_lab.methods import METHODS

if TYPE_CHECKING:
    from halsted_lab.assessment import Assessment
    from halsted_lab.dataset import Dataset

_FIGURES = ("accuracy", "balanced_accuracy", "spearman", "mae")


def add_study(parser: argparse.ArgumentParser, folder: str = "a folder of recordings") -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help=folder)
    study = parser.add_argument_group("for a folder of recordings")
    study.add_argument(
        "--labels",
        type=Path,
        metavar="FILE",
        help="CSV or xlsx with recording, participant and the targets; default: ratings made on the station",
    )
    study.add_argument(
        "--target",
        nargs="+",
        action="extend",
        default=[],
        metavar="COL",
        help="default: the task's criteria; COL:classes, COL:osats or COL:number says how to read one",
    )
    study.add_argument("--task", help="a task's name, or its TOML file; default: the recordings' own")
    study.add_argument(
        "--method", choices=METHODS, default="auto", metavar="M", help=f"{', '.join(METHODS)}; default: auto"
    )
    study.add_argument(
        "--sensors", nargs="+", default=[], metavar="ROLE", help="default: those that most recordings have"
    )
    study.add_argument(
        "--motion-classes", type=int, choices=range(2, 21), metavar="K", help="for video: 2 to 20, default 14"
    )


def prepare_out(path: Path, example: str) -> None:
    """Before the long work, so that a wrong path costs nothing."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give --out a file name, such as {path / example}.")
    path.parent.mkdir(parents=True, exist_ok=True)


def open_dataset(args: argparse.Namespace) -> "Dataset":
    from halsted.tasks import find_task
    from halsted_lab.study import read_study

    study = read_study(args.folder, args.labels, args.target, find_task(args.task) if args.task else None)

    from threadpoolctl import threadpool_limits

    import halsted_lab.assessment  # noqa: F401 - only libraries that are loaded can be limited
    from halsted_lab.dataset import read_dataset

    threadpool_limits(1)  # the work is shared out already, and sums must not depend on the number of cores
    dataset = read_dataset(study, METHODS[args.method].reads, args.sensors)
    return replace(dataset, motion_classes=args.motion_classes or dataset.motion_classes)


def summary(dataset: "Dataset", method: str, assessments: "Sequence[Assessment]", **written: Path) -> Report:
    """With several targets, the figures at the top are their means, and all must beat the baseline."""
    from halsted_lab.wording import OPTIMISTIC, agreement, coefficients, figures, share, verdict

    targets = {one.target.name: one.data(dataset) for one in assessments}
    data: dict[str, Any] = dict(*targets.values()) if len(targets) == 1 else {}
    for key in _FIGURES:
        if values := [one[key] for one in targets.values() if key in one]:
            data[key] = fmean(values)
    data |= {
        "beats_baseline": all(one.card.beats_baseline for one in assessments),
        "method": method,
        "sensors": dataset.recipe.sensors,
        "simulated": dataset.study.simulated,
        "targets": targets,
        "notes": dataset.notes,
    }
    parts = [("Notes", bullets(dataset.notes))]
    for one in assessments:
        card, simulated = one.card, ", simulated" * dataset.study.simulated
        rows = [
            ("Unseen people", figures(one.unseen, card.interval)),
            ("Duration alone", figures(one.duration_alone)),
        ]
        if one.paper:
            rows.append(("Paper's protocol", f"{figures(one.paper)}: optimistic"))
        if raters := dataset.study.agreements[one.target.name]:
            rows.append(("Between raters", agreement(raters)))
            rows.append(("Model and labels", coefficients(one.agreement())))
        lines = [*table(rows), *bullets([verdict(card)])]
        if classes := one.target.classes:
            shares = (map(share, both.values()) for both in one.per_class().values())
            counts = zip(classes, one.unseen.confusion().tolist(), shares, strict=True)
            heading = ("rated \\ graded", *classes, "precision", "recall")
            lines += ["", *table([heading, *((name, *row, *both) for name, row, both in counts)])]
        parts.append((f"{one.target.name}: {card.trials} trials of {card.people} people{simulated}", lines))
    parts.append(("The paper's protocol", bullets(OPTIMISTIC) if assessments[0].paper else []))
    parts.append(("Wrote", bullets(map(str, written.values()))))
    return Report(data | {key: str(path) for key, path in written.items()}, sections(*parts))
