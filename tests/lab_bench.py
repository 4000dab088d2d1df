"""A station in its own process, with emulated devices, driven and heard through a real mosquitto."""

import json
from contextlib import contextmanager
from dataclasses import dataclass

import psutil

from halsted_sim.bench import STATION, Bench, running_bench
from halsted_sim.subscriber import Subscriber


@dataclass
class Lab:
    bench: Bench
    subscriber: Subscriber
    process: psutil.Process | None = None

    def ask(self, verb, **request):
        self.subscriber.publish(f"request/{verb}", json.dumps(request))
        return self.subscriber.next(f"response/{verb}")

    def start(self, **request):
        response = self.ask("start", **{"task": "suturing", "participant": "p1"} | request)
        assert response["ok"], response
        return response["recording"]

    def status(self, wanted):
        return self.subscriber.next("status", wanted, within_s=280)

    def devices_are(self, **states):
        return self.status(
            lambda s: all(s["devices"][name.replace("_", "-")]["state"] == states[name] for name in states)
        )

    def recorded(self, recording, seconds):
        self.subscriber.next(
            "live", lambda live: live["recording"] == recording and live["elapsed_s"] > seconds
        )

    def result(self, recording):
        return self.subscriber.next("result", lambda result: result["recording"] == recording, within_s=280)

    def folder(self, recording):
        return self.bench.station_file.parent / "data" / "recordings" / recording

    def child(self, word):
        return next(child for child in self.process.children() if word in " ".join(child.cmdline()))


@contextmanager
def open_lab(folder, scene, mosquitto):
    with (
        running_bench(folder, scene, mqtt={"host": mosquitto.host, "port": mosquitto.port}) as bench,
        Subscriber(mosquitto.host, mosquitto.port, STATION) as subscriber,
    ):
        yield Lab(bench, subscriber)
