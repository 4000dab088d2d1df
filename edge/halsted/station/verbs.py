"""Each request that MQTT takes, and the operation that it calls."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from pydantic import Field, StrictBool

from halsted.recording.marks import StoredMark
from halsted.scoring.live import Step
from halsted.scoring.replay import Replay
from halsted.scoring.verdict import Message
from halsted.settings import Settings
from halsted.station.guide import STEPS
from halsted.station.models import Model
from halsted.station.places import Placement
from halsted.station.station import Station
from halsted.station.store import on_disk
from halsted.tasks import task_named
from halsted.trial import Hand


class Request(Settings):
    id: str | None = Field(None, max_length=128)  # comes back in the response; a repeat is not acted on again
    ticket: str | None = Field(None, max_length=128)  # shows that the request is fresh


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


class ReplayRequest(Request):
    cursor: str | None = Field(None, max_length=128)


class Done(Message):
    pass


class Recording(Message):
    recording: str


class Placements(Message):
    sensors: list[Placement]
    spares: list[str]


class Models(Message):
    models: list[Model]


class Ticket(Message):
    ticket: str


class Regrading(Message):
    recordings: int


R = TypeVar("R", bound=Request)


@dataclass(frozen=True)
class Verb(Generic[R]):
    form: type[R]
    act: Callable[[Station, R], dict[str, Any] | None]
    answer: type[Message] = Done  # describes what `act` returns

    def __call__(self, station: Station, payload: bytes) -> dict[str, Any] | None:
        return self.act(station, self.form.model_validate_json(payload))


def _start(station: Station, r: StartRequest) -> dict[str, Any]:
    task = task_named(r.task, station.tasks)
    return {"recording": station.start(task, r.participant, r.hand, r.seconds, consent=r.consent).name}


def _rescore(station: Station, r: RescoreRequest) -> None:
    station.records.rescore(r.recording, None if r.marks is None else [mark.until() for mark in r.marks])


def _sensors(station: Station, r: TaskRequest) -> dict[str, Any]:
    task, sensors = task_named(r.task, station.tasks), station.sensors
    return {"sensors": sensors.placements(task), "spares": sensors.spares(task)}


def _replay(station: Station, r: ReplayRequest) -> dict[str, Any]:
    with on_disk("The results cannot be read"):
        page = station.records.publisher.replay(r.cursor)
    return page.model_dump(by_alias=True, exclude={"results": {"__all__": {"path"}}})


# These wait for the scoring process, and a `stop` must never wait behind them.
SLOW = {"models", "activate", "rollback", "regrade"}
# Erasing and uploading are left out on purpose: the broker does not say who is asking.
VERBS: dict[str, Verb[Any]] = {
    "start": Verb(StartRequest, _start, Recording),
    "stop": Verb(Request, lambda s, _: {"recording": s.stop().name}, Recording),
    "wake": Verb(Request, lambda s, _: s.wake()),
    "redo": Verb(RedoRequest, lambda s, r: {"recording": s.redo(r.recording).name}, Recording),
    "mark": Verb(MarkRequest, lambda s, r: s.mark(r.kind, r.value)),
    "calibrate": Verb(CalibrateRequest, lambda s, r: s.calibrate(r.steps)),
    "video": Verb(VideoRequest, lambda s, r: s.pause_video(r.paused)),
    "rescore": Verb(RescoreRequest, _rescore),
    "discard": Verb(RecordingRequest, lambda s, r: s.records.discard(r.recording)),
    "restore": Verb(RecordingRequest, lambda s, r: s.records.restore(r.recording)),
    "reassign": Verb(
        ReassignRequest, lambda s, r: s.records.reassign(r.recording, r.participant, r.previous)
    ),
    "sensors": Verb(TaskRequest, _sensors, Placements),
    "identify": Verb(IdentifyRequest, lambda s, r: s.sensors.identify(r.device)),
    "swap": Verb(SwapRequest, lambda s, r: s.sensors.swap(r.device, r.spare)),
    "models": Verb(Request, lambda s, _: {"models": s.models.all()}, Models),
    "activate": Verb(ActivateRequest, lambda s, r: s.models.activate(r.task, r.model)),
    "rollback": Verb(TaskRequest, lambda s, r: s.models.roll_back(r.task)),
    "regrade": Verb(TaskRequest, lambda s, r: {"recordings": s.regrade(r.task)}, Regrading),
    "replay": Verb(ReplayRequest, _replay, Replay),
    "ticket": Verb(Request, lambda s, _: None, Ticket),  # the MQTT side answers it
}
