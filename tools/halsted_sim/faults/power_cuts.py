"""Kills a station at random moments, again and again, and then counts what that has cost."""

import json
import os
import random
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from mcap.reader import make_reader

import halsted
from halsted.errors import HalstedError
from halsted.recording.manifest import read_manifest
from halsted_sim.bench import STATION, running_bench
from halsted_sim.broker import HOST, start_broker
from halsted_sim.demo import READY_WITHIN_S, ask, running_station_process, station_command
from halsted_sim.faults.numbered import count_wrong, numbered_scene
from halsted_sim.faults.page_cache import PageCache
from halsted_sim.subscriber import Subscriber

_MOMENTS = ("recording", "closing", "recording", "repairing", "closing")


@dataclass
class Cost:
    lost_s: list[float] = field(default_factory=list)  # at the end of each recording, in its worst stream
    samples: int = 0
    wrong_samples: int = 0
    unpublished: list[str] = field(default_factory=list)
    unexplained: list[str] = field(default_factory=list)  # cut short, with no word of it in the result


def endure(folder: Path, cuts: int, seed: int) -> Cost:
    """Every other cut also throws away what was not synced. It raises if a stock MCAP reader fails."""
    chance, port, data = random.Random(seed), start_broker(), folder / "data"
    cache, mqtt = PageCache(data, folder / "synced"), {"host": HOST, "port": port, "protocol": "3.1.1"}
    due: dict[str, tuple[float, bool]] = {}  # by recording: until when it ran, and whether a cut ended it
    with (
        running_bench(folder, numbered_scene(folder), mqtt=mqtt) as bench,
        Subscriber(HOST, port, STATION) as subscriber,
    ):
        command = station_command(bench.station_file)
        for cut in range(cuts):
            moment = _MOMENTS[cut % len(_MOMENTS)]
            cache.sync()
            with subprocess.Popen(
                command, env=os.environ | cache.environment, stderr=subprocess.DEVNULL
            ) as run:
                try:
                    _await_answer(subscriber, f"up-{cut}")
                    if moment != "repairing":
                        recording = ask(subscriber, "start", task="suturing", participant="p")["recording"]
                    time.sleep(chance.uniform(0, 1 if moment == "repairing" else 4))
                    ended_s = time.monotonic()
                    if moment == "closing":
                        subscriber.publish("request/stop")
                        time.sleep(chance.expovariate(1 / 0.03))
                    if moment != "repairing":
                        due[recording] = ended_s, moment == "recording"
                finally:
                    _kill(psutil.Process(run.pid))
            if cut % 2 == 0:
                cache.drop()
        with running_station_process(bench.station_file):
            _await_answer(subscriber, "up")
            return _count(data / "recordings", due, subscriber)


def _await_answer(subscriber: Subscriber, name: str) -> None:
    deadline_s = time.monotonic() + 60
    while time.monotonic() < deadline_s:
        subscriber.publish("request/wake", json.dumps({"id": name}))
        with suppress(HalstedError):
            subscriber.next("response/wake", lambda answer: answer["id"] == name, 0.1)
            return
    raise HalstedError("The station did not start again.")


def _kill(station: psutil.Process) -> None:
    station.suspend()  # so that it starts no more
    children = station.children(recursive=True)
    for process in (station, *children):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    for child in children:
        with suppress(psutil.NoSuchProcess):
            while child.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.01)


def _count(recordings: Path, due: dict[str, tuple[float, bool]], subscriber: Subscriber) -> Cost:
    cost, notes = Cost(), dict[str, str]()
    with suppress(HalstedError):
        while not due.keys() <= notes.keys():
            result = subscriber.next("result", within_s=READY_WITHIN_S / 4)
            notes[result["recording"]] = " ".join(result["notes"])
    cost.unpublished = sorted(due.keys() - notes.keys())
    for name, (ended_s, cut_short) in due.items():
        trial = halsted.load(recordings / name)
        length_s = ended_s - read_manifest(recordings / name).start_host_ns / 1e9
        ends_s = [stream.time_s[-1] if len(stream) else 0 for stream in trial.streams.values()]
        cost.lost_s.append(max(0, length_s - min(ends_s)))
        cost.samples += sum(map(len, trial.streams.values()))
        cost.wrong_samples += count_wrong(trial)
        if cut_short and "not stopped" not in notes.get(name, ""):
            cost.unexplained.append(name)
        for path in (recordings / name).glob("*.mcap"):
            with path.open("rb") as file:
                all(make_reader(file, validate_crcs=True).iter_messages())
    return cost
