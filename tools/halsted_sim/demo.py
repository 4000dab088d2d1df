"""The demo: a real station, in its own process, that is driven and heard through MQTT."""

import json
import logging
import math
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from halsted.errors import HalstedError
from halsted.library import Person, Roster
from halsted.station.guide import STEPS
from halsted.trial import Mark
from halsted_sim.bench import STATION, Bench, Scene, running_bench, stage_task
from halsted_sim.broker import HOST, start_broker
from halsted_sim.subscriber import Subscriber

log = logging.getLogger("halsted.demo")

READY_WITHIN_S = 900  # the very first start compiles the kernels
_LOOP_S = (8, 140)
_SHORTEST_OPERATION_S = 48
_TRAINEES = ("trainee-1", "trainee-2", "trainee-3")

Results = list[dict[str, Any]]


def station_command(station_file: Path) -> list[str]:
    return [sys.executable, "-P", "-m", "halsted", "station", "--config", str(station_file)]


@contextmanager
def running_station_process(station_file: Path) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(station_command(station_file), stdout=subprocess.DEVNULL) as station:
        try:
            yield station
        finally:
            station.terminate()


def is_ready(status: dict[str, Any]) -> bool:
    return bool(status["ready"])


@contextmanager
def running_demo(
    task: str, skill: float, seconds: float, data_dir: Path | None
) -> Iterator[Iterator[Results]]:
    """Gives each trial's results as the subscriber got them: its own trial's, then those made on the page."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the station is stopped too
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="halsted-demo-")))
        log.info("Everything here is simulated: the devices, the people, and what the model learnt from.")
        loop_s = min(max(math.ceil(seconds), _LOOP_S[0]), _LOOP_S[1])
        if task == "septoplasty":
            seconds = loop_s = max(math.ceil(seconds), _SHORTEST_OPERATION_S)
        scene, port = stage_task(task, skill, loop_s, folder), start_broker()
        mqtt = {"host": HOST, "port": port, "protocol": "3.1.1"}
        data_dir = (data_dir or folder / "data").absolute()
        bench = stack.enter_context(running_bench(folder, scene, mqtt=mqtt, data_dir=data_dir))
        surgeons = [mark.value for mark in scene.marks if mark.kind == "surgeon"]
        Roster(data_dir).put(*(Person(id=name) for name in surgeons or _TRAINEES))
        subscriber = stack.enter_context(Subscriber(HOST, port, STATION))
        station = stack.enter_context(running_station_process(bench.station_file))
        subscriber.alive = lambda: station.poll() is None
        log.info("Starting the station. The first time, it compiles its kernels, which can take a minute.")
        if subscriber.next("status", is_ready, READY_WITHIN_S)["resumed"]:
            ask(subscriber, "stop")  # an earlier demo's case
        log.info("This link logs in to the station's page: %s", bench.link)
        yield _trials(subscriber, bench, scene, task, seconds)


def _trials(
    subscriber: Subscriber, bench: Bench, scene: Scene, task: str, seconds: float
) -> Iterator[Results]:
    turns = [mark for mark in scene.marks if mark.kind == "surgeon"]
    first = turns[0].value if turns else _TRAINEES[0]
    recording = ask(subscriber, "start", task=task, participant=first, seconds=seconds)["recording"]
    if turns:
        _assist(subscriber, bench, turns)
    yield [
        subscriber.next("result", lambda result: result["recording"] == recording, seconds + READY_WITHIN_S)
        for _ in range(len(turns) or 1)
    ]
    log.info("Record the next trial on the page: %s\nCtrl-C ends the demo.", bench.link)
    threading.Thread(target=_calibrate_on_cue, args=(subscriber, bench), daemon=True).start()
    while True:
        yield [subscriber.next("result", lambda result: not result["retracted"], math.inf)]


def _calibrate_on_cue(subscriber: Subscriber, bench: Bench) -> None:
    """The simulated surgeon begins to pivot whenever someone asks for a calibration."""
    with suppress(HalstedError):  # the station has stopped
        while True:
            subscriber.next("status", lambda status: status["calibrating"] == list(STEPS), math.inf)
            bench.rewind_poses()
            subscriber.next("status", lambda status: not status["calibrating"], math.inf)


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
