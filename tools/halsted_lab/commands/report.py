"""Write one recording's result, or a study's, as one HTML file.

Given one recording, it writes the result as the station's page shows it, with the video. Given a folder of
rated recordings, it evaluates them as `evaluate` does, and runs every experiment of both papers on them.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from halsted.cli.report import Report, bullets, sections
from halsted.errors import InputError
from halsted_lab.commands.options import add_study, open_dataset, prepare_out, summary


def configure(parser: argparse.ArgumentParser) -> None:
    add_study(parser, folder="one recording, or a folder of them")
    parser.add_argument("--out", type=Path, metavar="NAME.html", help="default: DIR's name, with .html")
    recording = parser.add_argument_group("for one recording")
    recording.add_argument("--no-video", action="store_true", help="leave the video out")


def run(args: argparse.Namespace) -> Report:
    from halsted.recording.manifest import MANIFEST

    args.out = args.out or Path(f"{args.folder.resolve().name}.html")
    prepare_out(args.out, "report.html")
    return _recording(args) if (args.folder / MANIFEST).exists() else _study(args)


def _recording(args: argparse.Namespace) -> Report:
    from halsted.station.web.report import write_report

    for_study = args.labels, args.target, args.task, args.sensors, args.motion_classes, args.method != "auto"
    if any(for_study):
        raise InputError(f"{args.folder} is one recording. For a study, give the folder that holds them all.")
    notes = write_report(args.folder.resolve(), args.out, with_video=not args.no_video)
    text = sections(("Notes", bullets(notes)), ("Wrote", bullets([str(args.out)])))
    return Report({"report": str(args.out), "notes": notes}, text)


def _study(args: argparse.Namespace) -> Report:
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
