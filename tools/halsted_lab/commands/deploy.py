"""Send a model to many stations, make it the active one, and report on each."""

import argparse
from dataclasses import asdict
from pathlib import Path

from halsted.cli.report import Report, sections, table
from halsted.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="NAME.halsted", help="a bundle that `train` wrote")
    parser.add_argument("--fleet", type=Path, required=True, metavar="FILE", help="the fleet file")
    parser.add_argument("--station", action="append", metavar="NAME", help="only this one; may be repeated")
    parser.add_argument("--task", help="needed only for a model that names none")


def run(args: argparse.Namespace) -> Report:
    from halsted_lab.fleet.deploy import deploy, parcel_of
    from halsted_lab.fleet.settings import read_fleet

    known = read_fleet(args.fleet).stations
    if not known:
        raise InputError(f"{args.fleet} has no [stations.NAME] table. Models do not travel over MQTT.")
    if unknown := set(args.station or ()) - set(known):
        raise InputError(f"{args.fleet} has no station {min(unknown)}. It has {', '.join(known)}.")
    parcel = parcel_of(args.model, args.task)
    outcomes = deploy(parcel, {name: known[name] for name in args.station or known})
    done = sum(one.ok for one in outcomes.values())
    heading = (
        f"The model {parcel.model_id} is active for {parcel.task} on {done} of {len(outcomes)} stations."
    )
    rows = [(name, "ok" if one.ok else "FAILED", one.outcome) for name, one in outcomes.items()]
    stations = {name: asdict(one) for name, one in outcomes.items()}
    data = {"model": parcel.model_id, "task": parcel.task, "stations": stations}
    return Report(data, sections((heading, table(rows))), failed=done < len(outcomes))
