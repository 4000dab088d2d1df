"""Each request that MQTT takes, and the operation that it calls."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

from pydantic import Field, StrictBool

from halsted.recording.marks import StoredMark
from halsted.scoring.live import Step
from halsted.settings import Settings
from halsted.station.guide import STEPS
from halsted.station.station import Station
from halsted.tasks import task_named
from halsted.trial import Hand


class Request(Settings):
    id: str | None = Field(None, max_length=128)  # comes back in the response; a repeat is not acted on again


class StartRequest(Request):
    task: str
    participant: str
    hand: Hand | None = None
    seconds: float | None = Field(None, gt=0)
    consent: StrictBool = False


class MarkRequest(Request):
    kind: Literal["surgeon", "side", "tip", "in_use"]
    value: str | None = ""


class CalibrateRequest(Request):
    steps: tuple[Step, ...] = Field(STEPS, max_length=len(STEPS))


class VideoRequest(Request):
    paused: StrictBool


class RedoRequest(Request):
    recording: str | None = None


class RecordingRequest(Request):
    recording: str


class RescoreRequest(RecordingRequest):
    marks: list[StoredMark] | None = None


class ReassignRequest(RecordingRequest):
    participant: str
    previous: str | None = None


class IdentifyRequest(Request):
    device: str


class SwapRequest(IdentifyRequest):
    spare: str


class TaskRequest(Request):
    task: str


class ActivateRequest(TaskRequest):
    model: str


Verb = Callable[[Station, bytes], dict[str, Any] | None]
R = TypeVar("R", bound=Request)


def _verb(form: type[R], act: Callable[[Station, R], dict[str, Any] | None]) -> Verb:
    return lambda station, payload: act(station, form.model_validate_json(payload))


def _start(station: Station, r: StartRequest) -> dict[str, Any]:
    task = task_named(r.task, station.tasks)
    return {"recording": station.start(task, r.participant, r.hand, r.seconds, consent=r.consent).name}


def _rescore(station: Station, r: RescoreRequest) -> None:
    station.records.rescore(r.recording, None if r.marks is None else [mark.until() for mark in r.marks])


def _sensors(station: Station, r: TaskRequest) -> dict[str, Any]:
    task, sensors = task_named(r.task, station.tasks), station.sensors
    return {"sensors": sensors.placements(task), "spares": sensors.spares(task)}


# These wait for the scoring process, and a `stop` must never wait behind them.
SLOW = {"models", "activate", "rollback", "regrade"}
# Erasing and uploading are left out on purpose: the broker does not say who is asking.
VERBS: dict[str, Verb] = {
    "start": _verb(StartRequest, _start),
    "stop": _verb(Request, lambda s, _: {"recording": s.stop().name}),
    "wake": _verb(Request, lambda s, _: s.wake()),
    "redo": _verb(RedoRequest, lambda s, r: {"recording": s.redo(r.recording).name}),
    "mark": _verb(MarkRequest, lambda s, r: s.mark(r.kind, r.value)),
    "calibrate": _verb(CalibrateRequest, lambda s, r: s.calibrate(r.steps)),
    "video": _verb(VideoRequest, lambda s, r: s.pause_video(r.paused)),
    "rescore": _verb(RescoreRequest, _rescore),
    "discard": _verb(RecordingRequest, lambda s, r: s.records.discard(r.recording)),
    "restore": _verb(RecordingRequest, lambda s, r: s.records.restore(r.recording)),
    "reassign": _verb(
        ReassignRequest, lambda s, r: s.records.reassign(r.recording, r.participant, r.previous)
    ),
    "sensors": _verb(TaskRequest, _sensors),
    "identify": _verb(IdentifyRequest, lambda s, r: s.sensors.identify(r.device)),
    "swap": _verb(SwapRequest, lambda s, r: s.sensors.swap(r.device, r.spare)),
    "models": _verb(Request, lambda s, _: {"models": s.models.all()}),
    "activate": _verb(ActivateRequest, lambda s, r: s.models.activate(r.task, r.model)),
    "rollback": _verb(TaskRequest, lambda s, r: s.models.roll_back(r.task)),
    "regrade": _verb(TaskRequest, lambda s, r: {"recordings": s.regrade(r.task)}),
}
