"""The result of a trial, as it is stored, printed and published."""

from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.json_schema import SkipJsonSchema

from halsted.durable import write_file
from halsted.scoring.public import public_json
from halsted.scoring.verdict import Message, Verdict
from halsted.trial import Kind, Measurement, PoseStream, Stream


class StreamSummary(Message):
    kind: Kind
    samples: int
    lost: int
    duration_s: float
    rate_hz: float
    sync_error_ms: float | None
    lag_ms: float | None
    gaps: int
    longest_gap_s: float
    unusable: int  # poses that were missing, out of volume or distorted


def summarise(stream: Stream) -> StreamSummary:
    gaps_s = stream.gaps_s()
    return StreamSummary(
        kind=stream.kind,
        samples=len(stream),
        lost=stream.lost,
        duration_s=round(stream.duration_s, 3),
        rate_hz=round(stream.rate_hz, 3),
        sync_error_ms=None if stream.sync_error_ms is None else round(stream.sync_error_ms, 2),
        lag_ms=stream.lag_ms,
        gaps=len(gaps_s),
        longest_gap_s=round(float((gaps_s[:, 1] - gaps_s[:, 0]).max(initial=0)), 3),
        unusable=int((~stream.good).sum()) if isinstance(stream, PoseStream) else 0,
    )


class Result(Verdict):
    version: Literal["halsted.result/1"] = Field(default="halsted.result/1", alias="schema")
    id: str
    recording: str
    participant: str | None
    revision: int
    station: str | None
    task: str | None
    started_at: str | None
    clock_trusted: bool
    simulated: bool
    path: SkipJsonSchema[Path | None] = None
    streams: dict[str, StreamSummary]
    measurements: dict[str, Measurement]
    retracted: bool = False  # the participant's earlier results for this recording no longer hold

    def public_json(self) -> bytes:
        """What may leave the station: everything but paths."""
        return public_json(self.model_dump(by_alias=True, exclude={"path"}))


_RESULTS = TypeAdapter(list[Result], config=ConfigDict(defer_build=True))


def result_id(uid: str, participant: str | None, revision: int) -> str:
    return f"{uid}/{participant or ''}/{revision}"


def read_results(folder: Path, revision: int) -> list[Result]:
    """None, if that revision is missing or damaged: scoring again replaces it."""
    try:
        return _RESULTS.validate_json((folder / f"result-{revision}.json").read_bytes())
    except (OSError, ValidationError):
        return []


def standing(folder: Path) -> list[Result]:
    """Each participant's last result that can be read, which may be a retraction."""
    in_order = (result for n in range(1, next_revision(folder)) for result in read_results(folder, n))
    return list({result.participant: result for result in in_order}.values())


def last_is_damaged(folder: Path) -> bool:
    try:
        _RESULTS.validate_json((folder / f"result-{next_revision(folder) - 1}.json").read_bytes())
    except (OSError, ValidationError):
        return next_revision(folder) > 1
    return False


def retractions(folder: Path) -> list[Result]:
    """An empty result of the next revision, for each participant whose result stands."""
    revision = next_revision(folder)
    emptied: dict[str, object] = dict(Verdict(), measurements={}, revision=revision, retracted=True)
    return [
        old.model_copy(
            update=emptied | {"id": result_id(old.id.partition("/")[0], old.participant, revision)}
        )
        for old in standing(folder)
        if not old.retracted
    ]


def save_results(folder: Path, results: list[Result]) -> None:
    """One file holds a revision, with every participant's result."""
    _write(folder, results[0].revision, results)


def remove_results(folder: Path, participant: str) -> None:
    """From every revision. The files stay, even if empty, so that no revision's number is used twice."""
    for revision in range(1, next_revision(folder)):
        _write(folder, revision, [r for r in read_results(folder, revision) if r.participant != participant])


def _write(folder: Path, revision: int, results: list[Result]) -> None:
    content = _RESULTS.dump_json(results, by_alias=True, exclude={"__all__": {"path"}}, indent=1)
    write_file(folder / f"result-{revision}.json", content)


def next_revision(folder: Path) -> int:
    numbers = (path.stem.removeprefix("result-") for path in folder.glob("result-*.json"))
    return max((int(number) for number in numbers if number.isdecimal()), default=0) + 1
