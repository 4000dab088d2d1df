"""Twenty simulated stations on one mosquitto, with TLS: `collect`, an erasure on each, and `deploy`.

The stations have no devices. They share this process and one scoring process; each has its own page's server.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil

from benchmarks.targets import Targets
from halsted.shipped import MODELS
from halsted.trial import Trial
from halsted_sim.site import READER, BareStation, ShippedBroker, write_fleet
from halsted_sim.trainee import Performance

STATIONS = 20
TRIALS = 5
TASK = "knot-tying"


def command(targets: Targets, what: str, *arguments: object) -> list[dict[str, Any]]:
    def used_s() -> float:
        times = psutil.Process().cpu_times()
        return float(times.children_user + times.children_system)

    began_s, before_s = time.monotonic(), used_s()
    line = [sys.executable, "-m", "halsted", *map(str, arguments), "--json"]
    report = json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=False).stdout)
    targets.show(f"{what}, s", time.monotonic() - began_s, f"{used_s() - before_s:.1f} s of its own CPU")
    return list(report["stations"].values())


def main() -> None:
    targets, names = Targets(), [f"bench-{number}" for number in range(1, STATIONS + 1)]
    trial = Trial(streams=Performance(TASK, 0.9, 10).accel(), task=TASK, simulated=True)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(ShippedBroker(folder / "broker", names))
        stations = []
        for number, name in enumerate(names):
            login = broker.login(name, certificate=number % 4 > 1, protocol=["5", "3.1.1"][number % 2])
            stations.append(stack.enter_context(BareStation(folder / name, name, login, broker.certificates)))
            for person in range(TRIALS):
                stations[-1].add(replace(trial, participant=f"p{person}"))
        fleet, collection = write_fleet(folder / "fleet.toml", broker.login(READER), stations), folder / "all"

        def collect(what: str) -> dict[str, int]:
            found = command(targets, what, "collect", collection, "--fleet", fleet)
            targets.at_most("  Problems", sum(len(one["problems"]) for one in found), 0)
            return {key: sum(one[key] for one in found) for key in ("up", "results", "recordings", "erased")}

        first = collect(f"First collection from {STATIONS} stations")
        targets.at_least("  Stations up", first["up"], STATIONS)
        for key in ("results", "recordings"):
            targets.at_least(f"  New {key}", first[key], STATIONS * TRIALS)
        second = collect("Second collection, with nothing new")
        targets.at_most("  Results and recordings stored again", second["results"] + second["recordings"], 0)
        for station in stations:
            station.records.erase_participant("p0")
        targets.at_least("  Copies erased", collect("After an erasure on each")["erased"], STATIONS)

        stations[0].station.scorer.open()
        for station in stations[1:]:
            station.station.scorer.check = stations[0].station.scorer.check  # type: ignore[method-assign]
        deployed = command(
            targets, "Deploying", "deploy", MODELS / f"{TASK}-simulated.halsted", "--fleet", fleet
        )
        targets.at_least("  Stations with the model active", sum(one["ok"] for one in deployed), STATIONS)
    targets.finish()


if __name__ == "__main__":
    main()
