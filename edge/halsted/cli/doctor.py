"""Find devices, or check a station's devices, disk, broker and models.

Without --config it lists what is within reach. The exit status is 1 if anything is at fault.
"""

import argparse
import logging
from pathlib import Path

from halsted.cli.arguments import add_config
from halsted.cli.report import Report, table
from halsted.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    add_config(parser, required=False)
    parser.add_argument(
        "--write", type=Path, metavar="FILE", help="write a first station file for what is found"
    )
    parser.add_argument(
        "--wax9", nargs="+", default=[], metavar="NAME", help="with --write: your own sensors, such as 0883"
    )


def run(args: argparse.Namespace) -> Report:
    from halsted.durable import write_file
    from halsted.station.checks import Finding, check_station
    from halsted.station.config import read_config
    from halsted.station.survey import draft, survey

    if args.write and (args.config or args.write.exists()):
        raise InputError(f"--write makes a new station file, and {args.config or args.write} is one already.")
    logging.getLogger("halsted.devices").setLevel(logging.ERROR)  # the findings say the same
    if args.config:
        findings = list(check_station(read_config(args.config)))
    else:
        found = survey()
        findings = found.findings
        if args.write:
            write_file(args.write, draft(found, args.wax9).encode())
            findings.append(
                Finding("file", "ok", f"Written. Next, run `halsted doctor --config {args.write}`.")
            )
    failed = any(finding.verdict == "fault" for finding in findings)
    rows = ((finding.verdict.replace("fault", "FAULT"), finding.what, finding.text) for finding in findings)
    return Report(
        {"ok": not failed, "findings": [vars(one) for one in findings]}, "\n".join(table(rows)), failed
    )
