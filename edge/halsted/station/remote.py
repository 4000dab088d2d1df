"""Answers `request/<verb>` on `response/<verb>`."""

import contextlib
import json
import logging
import queue
import threading
from collections.abc import Callable
from typing import Any, Literal

from paho.mqtt.client import MQTTMessage
from pydantic import Field, ValidationError

from halsted.errors import HalstedError, InputError
from halsted.recording.marks import StoredMark
from halsted.scoring.live import Step
from halsted.settings import Settings, explain
from halsted.station.broker import Broker
from halsted.station.guide import STEPS
from halsted.station.station import Station
from halsted.tasks import task_named
from halsted.trial import Hand

log = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 65536
MAX_WAITING = 16
REMEMBERED = 256


class Request(Settings):
    id: str | None = Field(None, max_length=128)  # comes back in the response; a repeat is not acted on again


class StartRequest(Request):
    task: str
    participant: str
    hand: Hand = "right"
    seconds: float | None = Field(None, gt=0)


class MarkRequest(Request):
    kind: Literal["surgeon", "side", "tip", "in_use"]
    value: str | None = ""


class CalibrateRequest(Request):
    steps: tuple[Step, ...] = Field(STEPS, max_length=len(STEPS))


class RescoreRequest(Request):
    recording: str
    marks: list[StoredMark] | None = None


class Remote:
    def __init__(self, station: Station, broker: Broker) -> None:
        self._station = station
        self._broker = broker
        self._verbs: dict[str, Callable[[bytes], dict[str, Any]]] = {
            "start": self._start,
            "stop": self._stop,
            "wake": self._wake,
            "mark": self._mark,
            "calibrate": self._calibrate,
            "rescore": self._rescore,
        }
        self._answers: dict[tuple[str, str], dict[str, Any]] = {}
        self._requests: queue.Queue[tuple[str, bytes]] = queue.Queue(MAX_WAITING)
        broker.subscribe("request/+", self._receive)
        threading.Thread(target=self._run, name="remote", daemon=True).start()

    def _receive(self, message: MQTTMessage) -> None:
        # A retained request is an old one, which the broker replays at every reconnection.
        if not message.retain:
            with contextlib.suppress(queue.Full):
                verb = message.topic.rpartition("/")[2]
                self._requests.put_nowait((verb, bytes(message.payload[: MAX_REQUEST_BYTES + 1])))

    def _run(self) -> None:
        while True:
            verb, payload = self._requests.get()
            request_id = _id_in(payload)
            answer = self._answers.get((verb, request_id or "")) or self._answer(verb, payload or b"{}")
            if request_id:
                self._answers[verb, request_id] = answer
                if len(self._answers) > REMEMBERED:
                    del self._answers[next(iter(self._answers))]
            self._broker.publish(f"response/{verb}", json.dumps({"id": request_id, **answer}))

    def _answer(self, verb: str, payload: bytes) -> dict[str, Any]:
        try:
            if not self._broker.settings.remote_control:
                raise InputError("Remote control is off. Set `remote_control = true` under [mqtt].")
            if verb not in self._verbs:
                raise InputError(f"There is no such request. There are: {', '.join(self._verbs)}.")
            if len(payload) > MAX_REQUEST_BYTES:
                raise InputError(f"A request may be at most {MAX_REQUEST_BYTES} bytes.")
            return {"ok": True, **self._verbs[verb](payload)}
        except ValidationError as error:
            return {"ok": False, "error": explain(error)}
        except HalstedError as error:
            return {"ok": False, "error": str(error)}
        except Exception:
            log.exception("The request '%s' failed.", verb)
            return {"ok": False, "error": "The station failed; see its log."}

    def _start(self, payload: bytes) -> dict[str, Any]:
        request = StartRequest.model_validate_json(payload)
        task = task_named(request.task, self._station.tasks)
        return {
            "recording": self._station.start(task, request.participant, request.hand, request.seconds).name
        }

    def _stop(self, payload: bytes) -> dict[str, Any]:
        Request.model_validate_json(payload)
        return {"recording": self._station.stop().name}

    def _wake(self, payload: bytes) -> dict[str, Any]:
        Request.model_validate_json(payload)
        self._station.wake()
        return {}

    def _mark(self, payload: bytes) -> dict[str, Any]:
        request = MarkRequest.model_validate_json(payload)
        self._station.mark(request.kind, request.value)
        return {}

    def _calibrate(self, payload: bytes) -> dict[str, Any]:
        self._station.calibrate(CalibrateRequest.model_validate_json(payload).steps)
        return {}

    def _rescore(self, payload: bytes) -> dict[str, Any]:
        request = RescoreRequest.model_validate_json(payload)
        marks = None if request.marks is None else [mark.until() for mark in request.marks]
        self._station.rescore(request.recording, marks)
        return {}


def _id_in(payload: bytes) -> str | None:
    """Even a refusal carries the id, if it can be read."""
    try:
        return Request.model_validate({"id": json.loads(payload)["id"]}).id
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
