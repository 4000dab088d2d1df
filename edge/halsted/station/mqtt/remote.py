"""Answers `request/<verb>` on `response/<verb>`."""

import contextlib
import json
import logging
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from paho.mqtt.client import MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from pydantic import ValidationError

from halsted.errors import HalstedError, InputError
from halsted.scoring.public import public_json
from halsted.settings import explain
from halsted.station.mqtt.broker import Broker
from halsted.station.mqtt.tickets import Tickets
from halsted.station.station import Station
from halsted.station.verbs import SLOW, VERBS, Request

log = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 65536
MAX_WAITING = 16
REMEMBERED = 256
# These change nothing, so they need no remote control. Their answers are not kept, here or by the broker.
HARMLESS = {"replay", "ticket"}


@dataclass(frozen=True)
class _Received:
    verb: str
    payload: bytes
    correlation: bytes | None
    arrival: str  # a ticket


class Remote:
    def __init__(self, station: Station, broker: Broker, clock: Callable[[], float] = time.monotonic) -> None:
        self._station = station
        self._broker = broker
        self._tickets = Tickets(clock)
        self._lanes = {lane: queue.Queue[_Received](MAX_WAITING) for lane in ("quick", "slow", "harmless")}
        broker.subscribe("request/+", self._receive)
        for lane in self._lanes.values():
            threading.Thread(target=self._run, args=[lane], name="remote", daemon=True).start()

    def _receive(self, message: MQTTMessage) -> None:
        # A retained request is an old one, which the broker replays at every reconnection.
        if not message.retain:
            verb = message.topic.rpartition("/")[2][:64]
            payload = bytes(message.payload[: MAX_REQUEST_BYTES + 1])
            correlation = getattr(message.properties, "CorrelationData", None)
            lane = self._lanes["harmless" if verb in HARMLESS else "slow" if verb in SLOW else "quick"]
            with contextlib.suppress(queue.Full):
                lane.put_nowait(_Received(verb, payload, correlation, self._tickets.issue()))

    def _run(self, requests: queue.Queue[_Received]) -> None:
        answers: dict[tuple[str, str], dict[str, Any]] = {}
        while True:
            request = requests.get()
            verb, request_id = request.verb, _id_in(request.payload)
            answer = answers.get((verb, request_id or "")) or self._answer(request)
            if request_id and verb not in HARMLESS:
                answers[verb, request_id] = answer
                if len(answers) > REMEMBERED:
                    del answers[next(iter(answers))]
            properties = None
            if request.correlation is not None:
                properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
                properties.CorrelationData = request.correlation
            try:
                response = public_json({"id": request_id, **answer})
                qos = 0 if verb in HARMLESS else 1
                self._broker.publish(f"response/{verb}", response, qos=qos, properties=properties)
            except Exception:
                log.exception("A request cannot be answered.")

    def _answer(self, request: _Received) -> dict[str, Any]:
        try:
            return {"ok": True, **(self._act(request) or {})}
        except ValidationError as error:
            return {"ok": False, "error": explain(error)}
        except HalstedError as error:
            return {"ok": False, "error": str(error)}
        except Exception:
            log.exception("The request '%s' failed.", request.verb)
            return {"ok": False, "error": "The station failed; see its log."}

    def _act(self, request: _Received) -> dict[str, Any] | None:
        if not (self._broker.settings.remote_control or request.verb in HARMLESS):
            raise InputError("Remote control is off. Set `remote_control = true` under [mqtt].")
        if request.verb not in VERBS:
            raise InputError(f"There is no such request. There are: {', '.join(VERBS)}.")
        if len(request.payload) > MAX_REQUEST_BYTES:
            raise InputError(f"A request may be at most {MAX_REQUEST_BYTES} bytes.")
        if not request.payload:  # it is how a retained request is cleared
            raise InputError("A request is a JSON object. With nothing to say, send {}.")
        verb = VERBS[request.verb]
        form = verb.form.model_validate_json(request.payload)
        if request.verb == "ticket":
            return {"ticket": self._tickets.issue()}
        if request.verb not in HARMLESS:
            self._tickets.check(request.arrival if form.ticket is None else form.ticket)
        return verb.act(self._station, form)


def _id_in(payload: bytes) -> str | None:
    """Even a refusal carries the id, if it can be read."""
    try:
        return Request.model_validate({"id": json.loads(payload)["id"]}).id
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
