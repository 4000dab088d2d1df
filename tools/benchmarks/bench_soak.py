"""An hour of trials in real time, on simulated devices, with device, broker and disk faults at random.

It needs root, for the disk, and mosquitto. `SOAK_MINUTES` changes the length. Processes are killed only in
the first sixth, so that no restart hides a leak. Memory is what the processes do not share, between trials.
"""

import os
import random
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil

import halsted
from benchmarks.targets import Targets
from halsted.errors import HalstedError
from halsted.recording.manifest import read_manifest
from halsted_sim.bench import STATION, Bench, running_bench
from halsted_sim.broker import HOST, free_port
from halsted_sim.demo import READY_WITHIN_S, is_ready, running_station_process
from halsted_sim.faults.disk import FaultyDisk
from halsted_sim.faults.numbered import count_wrong, numbered_scene
from halsted_sim.faults.relay import Relay
from halsted_sim.subscriber import Subscriber

SOAK_S = 60 * float(os.environ.get("SOAK_MINUTES", "60"))
IN_FLIGHT_S = 1.0  # `lost` leaves out up to half a second at each end of a recording
SPARED = "dominant_wrist"  # its sensor never fails, so no other fault may cost it a sample

Fault = Callable[[], AbstractContextManager[object]]


@contextmanager
def between(begin: Callable[[], object], end: Callable[[], object] = lambda: None) -> Iterator[None]:
    begin()
    try:
        yield
    finally:
        end()


def faults_of(bench: Bench, disk: FaultyDisk, relay: Relay, broker: psutil.Process) -> dict[str, list[Fault]]:
    """By what they strike. Those of different parts may overlap."""
    aurora, wax9 = bench.aurora, partial(setattr, bench.wax9s[1].conditions)
    return {
        "wax9": [
            lambda: between(partial(wax9, "in_range", False), partial(wax9, "in_range", True)),
            lambda: between(partial(wax9, "stalled", True), partial(wax9, "stalled", False)),
            lambda: between(partial(wax9, "crashed", True)),
        ],
        "aurora": [
            lambda: between(aurora.unplug_cable, aurora.plug_cable),
            lambda: between(partial(aurora.unplug_tool, 1), partial(aurora.plug_tool, 1)),
            lambda: between(aurora.power_cycle),
        ],
        "broker": [relay.cut, lambda: between(broker.suspend, broker.resume)],
        "disk": [disk.full, disk.stalled, disk.read_only, disk.unmounted],
    }


def kill_child(station: psutil.Process, chance: random.Random) -> None:
    with suppress(psutil.Error, IndexError):
        chance.choice(station.children()).kill()


def start(subscriber: Subscriber, name: str, seconds: float) -> str:
    """Asks until the station has its broker and its disk back."""
    for attempt in range(60):
        request = (
            f'{{"id": "{name}-{attempt}", "task": "suturing", "participant": "p", "seconds": {seconds}}}'
        )
        subscriber.publish("request/start", request)
        with suppress(HalstedError):
            if (answer := subscriber.next("response/start", within_s=3))["ok"]:
                return str(answer["recording"])
            time.sleep(1)
    raise HalstedError("The station would not start a recording.")


def own_mb(station: psutil.Process) -> float:
    memory = [process.memory_info() for process in (station, *station.children())]
    return float(sum(each.rss - each.shared for each in memory) / 1e6)


def judge(targets: Targets, recordings: list[Path]) -> None:
    stored = lost = wrong = spared_lost = 0
    unaccounted_s = 0.0
    for folder in recordings:
        trial, manifest = halsted.load(folder), read_manifest(folder)
        length_s = ((manifest.stop_host_ns or 0) - manifest.start_host_ns) / 1e9
        for stream in trial.streams.values():
            stored, lost = stored + len(stream), lost + stream.lost
            unaccounted_s = max(unaccounted_s, abs(length_s - (len(stream) + stream.lost) / stream.rate_hz))
        wrong += count_wrong(trial)
        spared_lost += trial.streams[SPARED].lost
    targets.show("Samples and frames stored", stored, f"and {lost} counted as lost")
    targets.at_most("Neither stored nor counted, in the worst stream, s", unaccounted_s, IN_FLIGHT_S)
    targets.at_most("Wrong samples", wrong, 0)
    targets.at_most("Lost by the sensor that never failed", spared_lost, 0)


def soak(
    targets: Targets, subscriber: Subscriber, station: psutil.Process, faults: dict[str, list[Fault]]
) -> list[str]:
    chance, began_s, struck = random.Random(1), time.monotonic(), Counter[str]()
    recordings: list[str] = []
    memory_mb: list[tuple[float, float]] = []
    while (share := (time.monotonic() - began_s) / SOAK_S) < 1:
        faults["process"] = [lambda: between(partial(kill_child, station, chance))] if share < 1 / 6 else []
        seconds = chance.uniform(20, 133) if recordings else SOAK_S / 8
        recordings.append(name := start(subscriber, str(len(recordings)), seconds))
        ends_s = time.monotonic() + seconds
        while time.monotonic() < ends_s:
            time.sleep(chance.uniform(1, 12))
            with ExitStack() as stack:
                for part in chance.sample(
                    [part for part in faults if faults[part]], chance.choice([1, 1, 2])
                ):
                    stack.enter_context(chance.choice(faults[part])())
                    struck[part] += 1
                time.sleep(chance.uniform(0.5, 9))
        subscriber.next("result", lambda result: result["recording"] == name, 300)
        memory_mb.append(((time.monotonic() - began_s) / SOAK_S, own_mb(station)))
    targets.show("Trials, each with its result received", len(recordings))
    targets.show("Faults", struck.total(), str(dict(struck)))
    early, late = (
        statistics.median(mb for at, mb in memory_mb if a < at < b) for a, b in ((0.2, 0.45), (0.75, 2))
    )
    targets.show("Memory in the second quarter, MB", early)
    targets.at_most("Its change by the last quarter, %", 100 * abs(late / early - 1), 10)
    return recordings


def main() -> None:
    targets, port = Targets(), free_port()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        disk = stack.enter_context(FaultyDisk(folder / "data", 1024))
        broker = psutil.Popen(["/usr/sbin/mosquitto", "-p", str(port)], stderr=subprocess.DEVNULL)
        stack.callback(broker.kill)
        relay = Relay(port)
        mqtt = {"host": HOST, "port": relay.port}
        bench = stack.enter_context(running_bench(folder, numbered_scene(folder), mqtt=mqtt))
        subscriber = stack.enter_context(Subscriber(HOST, port, STATION))
        station = psutil.Process(stack.enter_context(running_station_process(bench.station_file)).pid)
        subscriber.next("status", is_ready, READY_WITHIN_S)
        names = soak(targets, subscriber, station, faults_of(bench, disk, relay, broker))
        judge(targets, [folder / "data" / "recordings" / name for name in names])
    targets.finish()


if __name__ == "__main__":
    main()
