"""A simulated 3-hour septoplasty on the station: from stop to both surgeons' results at a subscriber.

The first three hours are written beforehand, and the station carries on with them as after a restart.
"""

import re
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.recordings import write_running_case
from benchmarks.targets import Targets
from halsted.station import open_case
from halsted.station.store import Store
from halsted.trial import PoseStream
from halsted_sim.bench import STATION, Scene, running_bench
from halsted_sim.broker import HOST, start_broker
from halsted_sim.demo import READY_WITHIN_S, ask, is_ready, running_station_process
from halsted_sim.septoplasty import Operation, simulate
from halsted_sim.subscriber import Subscriber


def resident_mb(station: int, field: str) -> float:
    """Summed over its processes. VmHWM is each one's peak."""
    pids = [station, *(child.pid for child in psutil.Process(station).children())]
    statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in pids)
    return sum(map(int, re.findall(rf"{field}:\s+(\d+)", statuses))) * 1024 / 1e6


def main() -> None:
    targets, port = Targets(), start_broker()
    case, _ = simulate(Operation(seconds=3 * 3600, seed=31))
    scene = Scene([], list(case.streams_of(PoseStream).values()), None)
    with (
        tempfile.TemporaryDirectory() as name,
        running_bench(Path(name), scene, mqtt={"host": HOST, "port": port, "protocol": "3.1.1"}) as bench,
        Subscriber(HOST, port, STATION) as subscriber,
    ):
        with running_station_process(bench.station_file) as station:
            subscriber.next("status", is_ready, READY_WITHIN_S)
            idle_mb = resident_mb(station.pid, "VmRSS")
        store = Store(Path(name, "data"))
        write_running_case(folder := store.recordings / "000001-case", case, time.monotonic_ns())
        open_case.note_open(store, folder, None)
        with running_station_process(bench.station_file) as station:
            subscriber.next("live", lambda live: live["elapsed_s"] > case.duration_s + 30, 120)
            stopped_s = time.monotonic()
            ask(subscriber, "stop")
            results = [subscriber.next("result") for _ in range(2)]
            targets.at_most("From stop to the second result, s", time.monotonic() - stopped_s, 2)
            targets.at_least("Surgeons graded", sum(bool(result["grades"]) for result in results), 2)
            targets.show("Strokes", sum(result["measurements"]["strokes"]["value"] for result in results))
            targets.show("The idle station's resident memory, MB", idle_mb)
            targets.at_most("Its peak above that, MB", resident_mb(station.pid, "VmHWM") - idle_mb, 300)
    targets.finish()


if __name__ == "__main__":
    main()
