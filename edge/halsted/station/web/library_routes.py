"""Results, progress and rating. These need no station."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from starlette.responses import FileResponse, Response, StreamingResponse

from halsted.errors import HalstedError, InputError
from halsted.library import Attempt, Library, Queue, Standing
from halsted.settings import Settings
from halsted.station.web.cache import Cache
from halsted.station.web.detail import results_of
from halsted.station.web.gate import ADMINS, EVERY_ROLE, OPERATORS, RATERS, Call, Gate


class _Listing(Settings):
    task: str | None = None
    participant: str | None = None
    station: str | None = None
    discarded: bool = False
    offset: int = 0
    limit: int = 50


class _Scores(Settings):
    scores: dict[str, int]


def add_results(gate: Gate, library: Library, cache: Cache) -> None:
    @gate.get("/api/recordings", OPERATORS)
    def listing(call: Call) -> dict[str, Any]:
        return vars(library.entries(**dict(call.query(_Listing)))) | {"indexing": library.indexing}

    gate.get("/api/choices", OPERATORS)(lambda call: library.choices())
    gate.get("/api/recordings/{uid}", OPERATORS)(lambda call: results_of(library, call["uid"]))

    @gate.get("/api/recordings/{uid}/detail", OPERATORS)
    def detail(call: Call) -> Response:
        return FileResponse(cache.detail(library.folder(call["uid"])))

    @gate.get("/api/recordings/{uid}/video", OPERATORS)
    def video(call: Call) -> Response:
        return FileResponse(cache.video(library.folder(call["uid"]), call["camera"]))

    @gate.get("/api/recordings/{uid}/zip", ADMINS)
    def archive(call: Call) -> Response:
        headers = _saved_as(f"{library.folder(call['uid']).name}.zip")
        return StreamingResponse(library.zipped(call["uid"]), headers=headers, media_type="application/zip")


def add_progress(gate: Gate, library: Library) -> None:
    @gate.get("/api/history", OPERATORS)
    def history(call: Call) -> dict[str, Any]:
        attempts = library.history(call["participant"], call["task"])
        results = library.results(attempts[-1].entry.uid) if attempts else []
        latest = next((result for result in results if result.participant == call["participant"]), None)
        return {"attempts": attempts, "latest": latest}

    @gate.get("/api/cohort", OPERATORS)
    def cohort(call: Call) -> list[dict[str, Any]]:
        def brief(attempt: Attempt) -> dict[str, Any]:
            shown = {"grades": attempt.entry.grades, "started_at": attempt.entry.started_at}
            return shown | {
                "time_s": attempt.measurements.get("time_s"),
                "model_changed": attempt.model_changed,
            }

        standings = library.cohort(call["task"])
        return [vars(one) | {"first": brief(one.first), "latest": brief(one.latest)} for one in standings]

    @gate.get("/api/cohort.csv", OPERATORS)
    def cohort_file(call: Call) -> Response:
        content = _csv([_columns(standing) for standing in library.cohort(call["task"])])
        return Response(content, headers=_saved_as(f"{call['task']}-cohort.csv"), media_type="text/csv")


def add_rating(gate: Gate, library: Library, cache: Cache) -> None:
    gate.get("/api/shortfall", EVERY_ROLE)(lambda call: library.shortfall(call["task"]))

    @gate.get("/api/queue", RATERS)
    def queue(call: Call) -> Queue:
        wanted = call.query(_Listing)
        return library.queue(call.user.name, wanted.task, wanted.limit)

    @gate.get("/api/queue/{token}/video", RATERS)
    def video(call: Call) -> Response:
        folder = library.folder_to_rate(call["token"])
        with _blind("This video cannot be played."):
            # The file's date could tell a rater whose trial it is.
            undated = {"Last-Modified": "Thu, 01 Jan 1970 00:00:00 GMT", "ETag": f'"{call["token"]}"'}
            return FileResponse(cache.video(folder), headers=undated)

    @gate.post("/api/queue/{token}", RATERS)
    def rate(call: Call) -> None:
        scores = call.parse(_Scores).scores
        library.folder_to_rate(call["token"])
        with _blind(
            "The rating was not stored. Score the task's criteria from 1 to 5, or else tell an admin."
        ):
            library.rate(call["token"], call.user.name, scores)


@contextmanager
def _blind(reason: str) -> Iterator[None]:
    """The real reason may name the recording."""
    try:
        yield
    except HalstedError:
        raise InputError(reason) from None


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='')}"}


def _columns(standing: Standing) -> dict[str, object]:
    row: dict[str, object] = {"participant": standing.participant, "trials": standing.trials}
    row["model_changed"] = standing.latest.model_changed
    for which, attempt in (("first", standing.first), ("latest", standing.latest)):
        entry = attempt.entry
        values = {"date": entry.started_at, "model": entry.model_name, **entry.grades, **attempt.measurements}
        row |= {f"{which}.{key}": value for key, value in values.items()}
    return row


def _csv(rows: list[dict[str, object]]) -> bytes:
    def inert(cell: object) -> object:
        """A spreadsheet would run it as a formula."""
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell

    header = list(dict.fromkeys(["participant", *(key for row in rows for key in row)]))
    lines: list[list[object]] = [[*header], *([row.get(key) for key in header] for row in rows)]
    text = io.StringIO()
    # Quoted, or else an Excel that splits at semicolons would start a cell in the middle of an id.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(inert, line) for line in lines)
    return text.getvalue().encode("utf-8-sig")
