"""The whole station during a suturing trial: its share of a core, its memory, and how soon the result is out.

It records 640x480 video at 30 fps, two WAX9s and an Aurora, all simulated. The emulators and the broker run
in this process and are not counted; decoding the file that stands in for the camera is.
"""

import json
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.targets import Targets
from halsted_sim.bench import STATION, running_bench, stage_task
from halsted_sim.broker import HOST, start_broker
from halsted_sim.demo import READY_WITHIN_S, is_ready, running_station_process
from halsted_sim.subscriber import Subscriber

TRIAL_S = 133


def cpu_s(processes: list[psutil.Process]) -> list[float]:
    return [sum(process.cpu_times()[:2]) for process in processes]


def pss_mb(processes: list[psutil.Process]) -> float:
    return float(sum(process.memory_full_info().pss for process in processes) / 1e6)


def measure_trial(targets: Targets, subscriber: Subscriber, station: psutil.Process) -> None:
    processes = [station, *station.children(recursive=True)]
    subscriber.publish(
        "request/start", json.dumps({"task": "suturing", "participant": "p", "seconds": 2 * TRIAL_S})
    )
    subscriber.next("response/start")
    before_s, started_s, peak_mb = cpu_s(processes), time.monotonic(), 0.0
    while (left_s := started_s + TRIAL_S - time.monotonic()) > 0:
        peak_mb = max(peak_mb, pss_mb(processes))
        time.sleep(min(5, left_s))
    shares = [
        100 * (after - before) / TRIAL_S for before, after in zip(before_s, cpu_s(processes), strict=True)
    ]

    stopped_s = time.monotonic()
    subscriber.publish("request/stop")
    result = subscriber.next("result")
    targets.at_most("From stop to the subscriber, ms", 1000 * (time.monotonic() - stopped_s), 250)
    targets.at_least("Fused grades in that result", len(result["grades"]), 5)
    targets.at_most("Samples and frames lost", sum(s["lost"] for s in result["streams"].values()), 0)
    targets.at_most("Share of one core while recording, %", sum(shares), 20)
    for process, share in zip(processes, shares, strict=True):
        targets.show(f"  {next(word for word in process.cmdline() if word.startswith('halsted'))}", share)
    targets.at_most("Memory of all its processes (PSS), MB", max(peak_mb, pss_mb(processes)), 500)


def main() -> None:
    targets, port = Targets(), start_broker()
    with tempfile.TemporaryDirectory() as name:
        scene = stage_task("suturing", 0.5, 30, Path(name))
        with (
            running_bench(Path(name), scene, mqtt={"host": HOST, "port": port, "protocol": "3.1.1"}) as bench,
            Subscriber(HOST, port, STATION) as subscriber,
        ):
            for warm in (False, True):
                started_s = time.monotonic()
                with running_station_process(bench.station_file) as station:
                    subscriber.next("availability", lambda word: word == "online")
                    subscriber.next("status", lambda status: not is_ready(status))
                    subscriber.next("status", is_ready, READY_WITHIN_S)
                    if warm:
                        targets.at_most(
                            "From starting the daemon to ready, s", time.monotonic() - started_s, 5
                        )
                        measure_trial(targets, subscriber, psutil.Process(station.pid))
                subscriber.next("status", lambda status: status["devices"]["aurora"]["state"] == "standby")
    targets.finish()


if __name__ == "__main__":
    main()
