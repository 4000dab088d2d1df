"""The demo: a real station, in its own process, that is driven and heard only through MQTT."""

import itertools
import json
import logging
import math
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from halsted.errors import HalstedError
from halsted_sim.bench import STATION, running_bench, stage
from halsted_sim.broker import HOST, start_broker
from halsted_sim.subscriber import Subscriber
from halsted_sim.trainee import Performance

log = logging.getLogger("halsted.demo")

READY_WITHIN_S = 900  # the very first start compiles the kernels
ANSWER_WITHIN_S = 60
_LOOP_S = (8, 140)


@contextmanager
def running_station_process(station_file: Path) -> Iterator["subprocess.Popen[bytes]"]:
    command = [sys.executable, "-P", "-m", "halsted", "station", "--config", str(station_file)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as station:
        try:
            yield station
        finally:
            station.terminate()


def is_ready(status: dict[str, Any]) -> bool:
    return bool(status["scorer_ready"]) and all(
        d["state"] != "connecting" for d in status["devices"].values()
    )


@contextmanager
def running_demo(
    task: str, skill: float, seconds: float, data_dir: Path | None
) -> Iterator[Callable[[], Any]]:
    """Gives a function that runs one trial, and returns its result as the subscriber got it."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the station is stopped too
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="halsted-demo-")))
        log.info("Simulating a trainee. Everything here is simulated, and so is the model.")
        scene = stage(Performance(task, skill, min(max(math.ceil(seconds), _LOOP_S[0]), _LOOP_S[1])), folder)
        port = start_broker()
        mqtt = {"host": HOST, "port": port, "protocol": "3.1.1"}
        bench = stack.enter_context(
            running_bench(folder, scene, mqtt=mqtt, data_dir=(data_dir or folder / "data").absolute())
        )
        subscriber = stack.enter_context(Subscriber(HOST, port, STATION))
        station = stack.enter_context(running_station_process(bench.station_file))
        subscriber.alive = lambda: station.poll() is None
        log.info("Starting the station. The first time, it compiles its kernels, which can take a minute.")
        subscriber.next("status", is_ready, READY_WITHIN_S)
        numbers = itertools.count(1)

        def next_result() -> Any:
            request = {"task": task, "participant": f"trainee-{next(numbers)}", "seconds": seconds}
            subscriber.publish("request/start", json.dumps(request))
            response = subscriber.next("response/start", within_s=ANSWER_WITHIN_S)
            if not response["ok"]:
                raise HalstedError(response["error"])
            return subscriber.next(
                "result",
                lambda result: result["recording"] == response["recording"],
                seconds + READY_WITHIN_S,
            )

        yield next_result
