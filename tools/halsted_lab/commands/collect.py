"""Bring every station's results, recordings and ratings into one folder, and show which stations are up.

Run it as often as you like: it fetches only what is new, and goes on where it was cut off.
"""

import argparse
from pathlib import Path

from halsted.cli.report import Report, bullets, sections, table


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="where it is all kept")
    parser.add_argument("--fleet", type=Path, required=True, metavar="FILE", help="the fleet file")


def run(args: argparse.Namespace) -> Report:
    from halsted_lab.fleet.collect import collect
    from halsted_lab.fleet.settings import read_fleet

    collected, general = collect(read_fleet(args.fleet), args.folder)
    stations = {station.name: station.summary() for station in collected}
    rows: list[tuple[object, ...]] = [("name", "up", "state", "new results", "recordings", "MB", "erased")]
    for name, one in stations.items():
        up, state = "yes" if one["up"] else "no", one["state"] or one["availability"]
        rows.append(
            (name, up, state, one["results"], one["recordings"], round(one["bytes"] / 1e6), one["erased"])
        )

    def listed(key: str) -> list[str]:
        return [f"{name}: {problem}" for name, one in stations.items() for problem in one[key]]

    text = sections(
        ("Stations", table(rows)),
        ("Down", bullets(f"{one.name}: {one.why_not_reached}" for one in collected if one.why_not_reached)),
        ("The stations report", bullets(listed("status_problems"))),
        ("Not collected", bullets(failures := general + listed("problems"))),
    )
    return Report({"stations": stations, "problems": general}, text, failed=bool(failures))
