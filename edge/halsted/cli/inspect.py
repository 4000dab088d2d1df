"""Show what is in a recording. A damaged one is read as far as it can be, and not changed."""

import argparse

from halsted.cli.arguments import add_trial, open_trial
from halsted.cli.report import Report, bullets, sections, streams_table, table

configure = add_trial


def run(args: argparse.Namespace) -> Report:
    from halsted.scoring.result import summarise

    trial = open_trial(args.trial, args)
    labels = {"recording": trial.name} | {label: getattr(trial, label) for label in sorted(trial.LABELS)}
    streams = {
        name: summarise(stream).model_dump() | {"details": dict(stream.details)}
        for name, stream in trial.streams.items()
    }
    marks = [vars(mark) for mark in trial.marks]
    text = sections(
        ("Recording", table(labels.items())),
        ("Streams", streams_table(streams)),
        ("Marks", table(list(mark.values()) for mark in marks)),
        ("Notes", bullets(trial.notes)),
    )
    return Report(labels | {"streams": streams, "marks": marks, "notes": trial.notes}, text)
