"""Listens to one station over MQTT, and sends it requests."""

import json
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any, Self

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

from halsted.errors import HalstedError


class Subscriber:
    def __init__(self, host: str, port: int, station: str) -> None:
        self.alive: Callable[[], bool] = lambda: True  # waiting ends early when this turns false
        self._address = host, port
        self._prefix = f"halsted/{station}/"
        self._inboxes: dict[str, queue.SimpleQueue[bytes]] = defaultdict(queue.SimpleQueue)
        self._lock = threading.Lock()
        self._subscribed = threading.Event()
        self._client = mqtt.Client(CallbackAPIVersion.VERSION2)
        self._client.on_connect = lambda client, *_: client.subscribe(self._prefix + "#", qos=1)
        self._client.on_subscribe = lambda *_: self._subscribed.set()
        self._client.on_message = lambda _, __, message: self._inbox(message.topic).put(
            bytes(message.payload)
        )

    def __enter__(self) -> Self:
        self._client.connect(*self._address)
        self._client.loop_start()
        self._subscribed.wait(10)
        return self

    def __exit__(self, *_: object) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def publish(self, topic: str, payload: str | bytes = "{}", *, retain: bool = False) -> None:
        self._client.publish(self._prefix + topic, payload, qos=1, retain=retain).wait_for_publish(10)

    def next(self, topic: str, wanted: Callable[[Any], object] = bool, within_s: float = 60) -> Any:
        """The next message on the topic that is wanted. Those before it are passed over."""
        deadline_s = time.monotonic() + within_s
        while time.monotonic() < deadline_s:
            try:
                payload = self._inbox(self._prefix + topic).get(timeout=0.2)
            except queue.Empty:
                if not self.alive():
                    raise HalstedError("The station has stopped; its reason is above.") from None
                continue
            message = payload.decode() if topic == "availability" else json.loads(payload)
            if wanted(message):
                return message
        raise HalstedError(f"Nothing came on {self._prefix}{topic} within {within_s:g} s.")

    def _inbox(self, topic: str) -> "queue.SimpleQueue[bytes]":
        with self._lock:
            return self._inboxes[topic]
