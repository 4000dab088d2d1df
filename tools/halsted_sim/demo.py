"""The demo: a real station, in its own process, that is driven and heard only through MQTT."""

import itertools
import json
import logging
import math
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from halsted.errors import HalstedError
from halsted.station.guide import STEPS
from halsted.trial import Mark
from halsted_sim.bench import STATION, Bench, running_bench, stage_task
from halsted_sim.broker import HOST, start_broker
from halsted_sim.subscriber import Subscriber

log = logging.getLogger("halsted.demo")

READY_WITHIN_S = 900  # the very first start compiles the kernels
_LOOP_S = (8, 140)
_SHORTEST_OPERATION_S = 48

Results = list[dict[str, Any]]


@contextmanager
def running_station_process(station_file: Path) -> Iterator["subprocess.Popen[bytes]"]:
    command = [sys.executable, "-P", "-m", "halsted", "station", "--config", str(station_file)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as station:
        try:
            yield station
        finally:
            station.terminate()


def is_ready(status: dict[str, Any]) -> bool:
    return bool(status["ready"])


@contextmanager
def running_demo(
    task: str, skill: float, seconds: float, data_dir: Path | None
) -> Iterator[Callable[[], Results]]:
    """Gives a function that runs one trial, and returns its results as the subscriber got them."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the station is stopped too
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="halsted-demo-")))
        log.info("Everything here is simulated: the devices, the people, and what the model learnt from.")
        loop_s = min(max(math.ceil(seconds), _LOOP_S[0]), _LOOP_S[1])
        if task == "septoplasty":
            seconds = loop_s = max(math.ceil(seconds), _SHORTEST_OPERATION_S)
        scene, port = stage_task(task, skill, loop_s, folder), start_broker()
        mqtt = {"host": HOST, "port": port, "protocol": "3.1.1"}
        bench = stack.enter_context(
            running_bench(folder, scene, mqtt=mqtt, data_dir=(data_dir or folder / "data").absolute())
        )
        subscriber = stack.enter_context(Subscriber(HOST, port, STATION))
        station = stack.enter_context(running_station_process(bench.station_file))
        subscriber.alive = lambda: station.poll() is None
        log.info("Starting the station. The first time, it compiles its kernels, which can take a minute.")
        if subscriber.next("status", is_ready, READY_WITHIN_S)["resumed"]:
            ask(subscriber, "stop")  # an earlier demo's case
        numbers = itertools.count(1)

        def next_results() -> Results:
            turns = [mark for mark in scene.marks if mark.kind == "surgeon"]
            first = turns[0].value if turns else f"trainee-{next(numbers)}"
            recording = ask(subscriber, "start", task=task, participant=first, seconds=seconds)["recording"]
            if turns:
                _assist(subscriber, bench, turns)
            return [
                subscriber.next(
                    "result", lambda result: result["recording"] == recording, seconds + READY_WITHIN_S
                )
                for _ in range(len(turns) or 1)
            ]

        yield next_results


def ask(subscriber: Subscriber, verb: str, **request: object) -> Any:
    subscriber.publish(f"request/{verb}", json.dumps(request))
    if not (response := subscriber.next(f"response/{verb}"))["ok"]:
        raise HalstedError(response["error"])
    return response


def _assist(subscriber: Subscriber, bench: Bench, turns: list[Mark]) -> None:
    """Does what a nurse would: asks for the calibration, and says when the surgeon changes."""
    ask(subscriber, "calibrate")
    began_s = bench.rewind_poses()
    for _ in STEPS:
        live = subscriber.next("live", lambda live: live["guidance"] and live["guidance"]["state"] == "done")
        log.info(live["guidance"]["advice"])
    for turn in turns:
        time.sleep(max(0, began_s + turn.start_s - time.monotonic()))
        ask(subscriber, "mark", kind="surgeon", value=turn.value)
        log.info("The %s is operating.", turn.value)
