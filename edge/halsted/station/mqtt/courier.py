"""Carries results from the outbox to the broker, and removes each only once the broker has accepted it."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from halsted.station.mqtt.broker import Broker, Receipt
from halsted.station.outbox import TOPICS, Outbox, topic_of

log = logging.getLogger(__name__)

IN_FLIGHT = 10  # leaves room for the status and for answers
FIRST_RETRY_S = 2.0
LONGEST_RETRY_S = 60.0


@dataclass
class _Attempt:
    payload: bytes
    receipts: list[Receipt] = field(default_factory=list)  # on a slow link, an earlier one is answered first
    retry_at_s: float = 0.0
    patience_s: float = FIRST_RETRY_S


class Courier:
    def __init__(self, outbox: Outbox, broker: Broker) -> None:
        self.problem: str | None = None
        self._outbox = outbox
        self._broker = broker
        self._attempts: dict[Path, _Attempt] = {}
        # paho calls back under its own lock, so callbacks only queue their work for this thread.
        self._events: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        outbox.on_put = partial(self._events.put, lambda: None)
        broker.on_connect.append(partial(self._events.put, lambda: self._attempts.clear()))
        if broker.settings.protocol == "5":
            broker.on_acknowledged = lambda *answer: self._events.put(partial(self._acknowledged, *answer))
        else:
            # MQTT 3.1.1 acknowledges a publish that it refuses. Only hearing it back shows that it went out.
            for topic in TOPICS:
                broker.subscribe(
                    topic, lambda message: self._events.put(partial(self._echoed, bytes(message.payload)))
                )
        self._thread = threading.Thread(target=self._run, name="courier", daemon=True)
        self._thread.start()

    def close(self, within_s: float = 2.0) -> None:
        deadline_s = time.monotonic() + within_s
        while len(self._outbox) and self._broker.connected and time.monotonic() < deadline_s:
            time.sleep(0.01)
        self._events.put(None)
        self._thread.join(within_s)

    def _run(self) -> None:
        while True:
            try:
                event = self._events.get(timeout=1)
            except queue.Empty:
                event = self._send
            if event is None:
                return
            try:
                event()
                self._send()
            except OSError as error:
                self.problem = f"The outbox cannot be read: {error.strerror}."

    def _send(self) -> None:
        waiting = self._outbox.oldest(IN_FLIGHT) if self._broker.connected else []
        self._attempts = {path: self._attempts[path] for path in waiting if path in self._attempts}
        for path in waiting:
            if path not in self._attempts:
                if not (payload := self._outbox.read(path)):
                    self._events.put(lambda: None)  # there is room for the next
                    continue
                self._attempts[path] = _Attempt(payload)
            attempt = self._attempts[path]
            if time.monotonic() >= attempt.retry_at_s:
                if attempt.receipts:
                    self.problem = "The broker has not accepted a result. Check its access rules."
                if receipt := self._broker.publish(topic_of(path), attempt.payload):
                    attempt.receipts = [*attempt.receipts[-3:], receipt]
                attempt.retry_at_s = time.monotonic() + attempt.patience_s
                attempt.patience_s = min(2 * attempt.patience_s, LONGEST_RETRY_S)

    def _acknowledged(self, receipt: Receipt, accepted: bool) -> None:
        self._delivered(lambda attempt: accepted and receipt in attempt.receipts)

    def _echoed(self, payload: bytes) -> None:
        self._delivered(lambda attempt: attempt.payload == payload)

    def _delivered(self, matches: Callable[[_Attempt], bool]) -> None:
        for path in [path for path, attempt in self._attempts.items() if matches(attempt)]:
            del self._attempts[path]
            self._outbox.remove(path)
            self.problem = None
