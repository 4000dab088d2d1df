"""One visit to the broker: who is up, what it has kept for us, and what the stations can replay."""

import json
import logging
import queue
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from paho.mqtt import client as mqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from pydantic import BaseModel, ValidationError

from halsted.durable import write_file
from halsted.errors import HalstedError, InputError
from halsted.scoring.replay import Erasure, Replay
from halsted.scoring.result import Result
from halsted.station.mqtt.broker import KEEPALIVE_S, new_client, why_unreachable
from halsted.station.mqtt.settings import MqttSettings
from halsted.station.outbox import TOPICS
from halsted_lab.fleet.client import printable
from halsted_lab.fleet.outcome import Collected, Glimpse

log = logging.getLogger(__name__)

QUIET_S = 1.0  # MQTT has no word for "that was all". What comes later is kept for the next visit
ANSWER_WITHIN_S = 20.0
LONGEST_VISIT_S = 600.0
SESSION_S = 90 * 86400
MAX_MESSAGE_BYTES = 4 << 20
_TOPICS = ("availability", "status", "result", "erasure", "response/replay")


class Listener:
    def __init__(self, settings: MqttSettings, collection: Path, station: Callable[[str], Collected]) -> None:
        self._settings = settings
        self._station = station
        self._asked: dict[str, tuple[str, float]] = {}  # by station: the request's id, and its deadline
        self._events: queue.SimpleQueue[mqtt.MQTTMessage | HalstedError | None] = queue.SimpleQueue()
        options = {} if settings.protocol == "5" else {"clean_session": False}
        # A message is acknowledged only once it is on the disk.
        self._client = new_client(settings, _client_id(collection), manual_ack=True, **options)
        self._client.on_connect = self._connected
        self._client.on_subscribe = self._subscribed
        self._client.on_message = lambda _, __, message: self._events.put(message)
        self._client.on_disconnect = lambda *_: self._events.put(self._failure("ended the connection"))

    def visit(self) -> None:
        options: dict[str, Any] = {}
        if self._settings.protocol == "5":
            options = {"clean_start": False, "properties": Properties(PacketTypes.CONNECT)}  # type: ignore[no-untyped-call]
            options["properties"].SessionExpiryInterval = SESSION_S
            options["properties"].MaximumPacketSize = MAX_MESSAGE_BYTES
        try:
            self._client.connect(*self._settings.address, keepalive=KEEPALIVE_S, **options)
        except (OSError, ValueError) as error:
            raise self._failure(why_unreachable(error)) from None
        self._client.loop_start()
        try:
            self._listen()
        finally:
            self._client.disconnect()
            with suppress(queue.Empty):  # until the last acknowledgements are out
                while self._client.socket() and not isinstance(self._events.get(timeout=2), HalstedError):
                    pass

    def _listen(self) -> None:
        until_s, is_subscribed = time.monotonic() + ANSWER_WITHIN_S, False
        leave_at_s = time.monotonic() + LONGEST_VISIT_S
        while time.monotonic() < leave_at_s:
            deadline_s = max([until_s, *(deadline_s for _, deadline_s in self._asked.values())])
            try:
                event = self._events.get(timeout=max(0, deadline_s - time.monotonic()))
            except queue.Empty:
                break
            if isinstance(event, HalstedError):
                raise event
            if event is None:
                is_subscribed = True
            else:
                self._store(event)
                self._client.ack(event.mid, event.qos)
            # A busy fleet's status never falls quiet.
            if is_subscribed and (event is None or event.retain or not event.topic.endswith("/status")):
                until_s = time.monotonic() + QUIET_S
        if not is_subscribed:
            raise self._failure("does not answer")
        for name in (name for name, (_, due_s) in self._asked.items() if due_s <= time.monotonic()):
            self._station(name).problems.append(
                "It did not answer `replay`. Check the broker's access rules."
            )

    def _store(self, message: mqtt.MQTTMessage) -> None:
        try:
            _, name, topic = message.topic.split("/", 2)
            station, payload = self._station(name), bytes(message.payload[:MAX_MESSAGE_BYTES])
            if topic == "availability" and payload in (b"online", b"stopped", b"offline"):
                station.availability = payload.decode()
                self._asked.pop(name, None)
                if payload == b"online":
                    self._ask(station)
            elif topic == "status":
                station.show(Glimpse.model_validate_json(payload))
            elif topic in ("result", "erasure"):
                station.ledger.add((Result if topic == "result" else Erasure).model_validate_json(payload))
            elif topic == "response/replay" and name in self._asked:
                self._answered(station, payload)
        except (InputError, ValidationError):
            log.warning("A message on %s cannot be read, and is left out.", printable(message.topic))

    def _ask(self, station: Collected) -> None:
        request = {"id": (request_id := secrets.token_hex(8)), "cursor": station.ledger.cursor}
        self._asked[station.name] = request_id, time.monotonic() + ANSWER_WITHIN_S
        self._client.publish(f"halsted/{station.name}/request/replay", json.dumps(request))

    def _answered(self, station: Collected, payload: bytes) -> None:
        answer = _Answer.model_validate_json(payload)
        if answer.id == self._asked[station.name][0]:  # and not another subscriber's
            page = None if answer.error else Replay.model_validate_json(payload)
            del self._asked[station.name]
            if not page:
                station.problems.append(printable(answer.error))
            elif station.ledger.take(page):
                self._ask(station)

    def _connected(self, client: mqtt.Client, _: Any, __: Any, reason: Any, ___: Any) -> None:
        if reason.is_failure:
            self._events.put(self._failure(f"refused the connection: {reason}"))
        else:  # only results and erasures are worth keeping while we are away
            client.subscribe([(f"halsted/+/{topic}", int(topic in TOPICS)) for topic in _TOPICS])

    def _subscribed(self, _: Any, __: Any, ___: Any, reasons: Any, ____: Any) -> None:
        refused = any(reason.is_failure for reason in reasons)
        self._events.put(self._failure("refused a subscription. Check its access rules") if refused else None)

    def _failure(self, what: str) -> HalstedError:
        return HalstedError("The broker at {}:{} {}.".format(*self._settings.address, what))


class _Answer(BaseModel):
    id: str | None
    error: str = ""


def _client_id(collection: Path) -> str:
    """Each collection has a session of its own."""
    if not (path := collection / ".session").exists():
        write_file(path, secrets.token_bytes(4))
    return f"halsted.collect{path.read_bytes()[:4].hex()}"
