"""Answers `request/<verb>` on `response/<verb>`."""

import contextlib
import json
import logging
import queue
import threading
from typing import Any

from paho.mqtt.client import MQTTMessage
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from halsted.errors import HalstedError, InputError
from halsted.settings import explain
from halsted.station.mqtt.broker import Broker
from halsted.station.station import Station
from halsted.station.verbs import SLOW, VERBS, Request

log = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 65536
MAX_WAITING = 16
REMEMBERED = 256


class Remote:
    def __init__(self, station: Station, broker: Broker) -> None:
        self._station = station
        self._broker = broker
        self._lanes = {slow: queue.Queue[tuple[str, bytes]](MAX_WAITING) for slow in (False, True)}
        broker.subscribe("request/+", self._receive)
        for lane in self._lanes.values():
            threading.Thread(target=self._run, args=[lane], name="remote", daemon=True).start()

    def _receive(self, message: MQTTMessage) -> None:
        # A retained request is an old one, which the broker replays at every reconnection.
        if not message.retain:
            with contextlib.suppress(queue.Full):
                verb = message.topic.rpartition("/")[2]
                self._lanes[verb in SLOW].put_nowait((verb, bytes(message.payload[: MAX_REQUEST_BYTES + 1])))

    def _run(self, requests: queue.Queue[tuple[str, bytes]]) -> None:
        answers: dict[tuple[str, str], dict[str, Any]] = {}
        while True:
            verb, payload = requests.get()
            request_id = _id_in(payload)
            answer = answers.get((verb, request_id or "")) or self._answer(verb, payload or b"{}")
            if request_id:
                answers[verb, request_id] = answer
                if len(answers) > REMEMBERED:
                    del answers[next(iter(answers))]
            self._broker.publish(f"response/{verb}", json.dumps({"id": request_id, **answer}))

    def _answer(self, verb: str, payload: bytes) -> dict[str, Any]:
        try:
            if not self._broker.settings.remote_control:
                raise InputError("Remote control is off. Set `remote_control = true` under [mqtt].")
            if verb not in VERBS:
                raise InputError(f"There is no such request. There are: {', '.join(VERBS)}.")
            if len(payload) > MAX_REQUEST_BYTES:
                raise InputError(f"A request may be at most {MAX_REQUEST_BYTES} bytes.")
            return {"ok": True, **to_jsonable_python(VERBS[verb](self._station, payload) or {})}
        except ValidationError as error:
            return {"ok": False, "error": explain(error)}
        except HalstedError as error:
            return {"ok": False, "error": str(error)}
        except Exception:
            log.exception("The request '%s' failed.", verb)
            return {"ok": False, "error": "The station failed; see its log."}


def _id_in(payload: bytes) -> str | None:
    """Even a refusal carries the id, if it can be read."""
    try:
        return Request.model_validate({"id": json.loads(payload)["id"]}).id
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
