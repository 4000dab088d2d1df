"""Recording and managing, which only a station can do."""

import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from starlette.responses import Response

from halsted.errors import InputError
from halsted.library import Library, Person, Roster, aside
from halsted.recording.marks import read_marks
from halsted.settings import Settings
from halsted.station.config import StationConfig
from halsted.station.store import CACHE
from halsted.station.web.cache import Cache
from halsted.station.web.collect_routes import add_collecting
from halsted.station.web.gate import ADMINS, OPERATORS, Call, Gate, as_json
from halsted.station.web.server import add_common
from halsted.tasks import known_tasks

Ask = Callable[..., Any]

# MQTT's requests, with the same bodies.
_VERBS = {
    OPERATORS: "wake sensors identify swap start stop redo mark calibrate video "
    "discard restore reassign rescore",
    ADMINS: "models activate rollback regrade replay",
}
_GLANCES_PER_S = 4
_MOST_VERB_BYTES = 256 << 10  # the marks of a long case
_MOST_ROSTER_BYTES = 4 << 20
_MOST_MODEL_BYTES = 64 << 20


class _Named(Settings):
    id: str


def add_station(gate: Gate, config: StationConfig, ask: Ask) -> None:
    data_dir = config.data_dir
    library = Library([data_dir / "recordings"], data_dir / "index.sqlite", known_tasks(config.tasks))
    cache = Cache(data_dir / CACHE)
    add_common(gate, library, cache, config.name)
    _add_recording(gate, library.folders[0], ask)
    _add_roster(gate, Roster(data_dir), ask)
    _add_managing(gate, library, cache, ask)
    add_collecting(gate, library.folders[0], ask)


def _add_recording(gate: Gate, recordings: Path, ask: Ask) -> None:
    def relay(verb: str) -> Callable[[Call], Any]:
        return lambda call: ask("verb", verb, call.body or b"{}")

    for roles, verbs in _VERBS.items():
        for verb in verbs.split():
            gate.post(f"/api/do/{verb}", roles, _MOST_VERB_BYTES)(relay(verb))

    @lru_cache(maxsize=1)
    def glance(moment: int) -> bytes:
        """However many pages are open, the station is asked no more often."""
        seen = ask("glance")
        kinds = set()
        if name := seen["status"]["recording"]:
            with suppress(InputError):  # damaged marks must not take the Stop button away
                kinds = {mark.kind for mark in read_marks(recordings / name).marks}
        return bytes(as_json(seen | {"is_calibrated": {"pivot", "registration"} <= kinds}).body)

    @gate.get("/api/glance", OPERATORS)
    def latest_glance(call: Call) -> Response:
        return Response(glance(int(time.monotonic() * _GLANCES_PER_S)), media_type="application/json")

    gate.get("/api/status", OPERATORS)(lambda call: ask("status"))

    @gate.get("/api/preview", OPERATORS)
    def preview(call: Call) -> Response:
        jpeg = ask("preview", call["camera"], call["task"], call["consent"] == "true")
        return Response(jpeg, media_type="image/jpeg") if jpeg else Response(status_code=204)


def _add_roster(gate: Gate, roster: Roster, ask: Ask) -> None:
    gate.get("/api/roster", OPERATORS)(lambda call: roster.people())
    gate.post("/api/roster", OPERATORS)(lambda call: ask("put_people", call.parse(Person)))
    gate.post("/api/roster/remove", ADMINS)(lambda call: ask("remove_person", call.parse(_Named).id))

    @gate.post("/api/roster/import", OPERATORS, _MOST_ROSTER_BYTES)
    def import_roster(call: Call) -> dict[str, int]:
        from halsted.library.roster_sheet import read_people

        with _uploaded(gate, call) as path:
            people = aside(read_people, path)
        ask("put_people", *people)
        return {"people": len(people)}


def _add_managing(gate: Gate, library: Library, cache: Cache, ask: Ask) -> None:
    gate.get("/api/disk", ADMINS)(lambda call: library.disk_use())

    @gate.post("/api/models", ADMINS, _MOST_MODEL_BYTES)
    def upload(call: Call) -> Any:
        with _uploaded(gate, call) as path:
            return ask("upload", path)

    def erase(what: str) -> Callable[[Call], dict[str, str]]:
        def handler(call: Call) -> dict[str, str]:
            try:
                return {"summary": ask(f"erase_{what}", call.parse(_Named).id).summary}
            finally:
                cache.clear()

        return handler

    for what in ("recording", "participant"):
        gate.post(f"/api/erase/{what}", ADMINS)(erase(what))


@contextmanager
def _uploaded(gate: Gate, call: Call) -> Iterator[Path]:
    """The body as a file. A refusal calls it by the name that its sender knows."""
    name = Path(call["name"])
    with tempfile.TemporaryDirectory(dir=gate.accounts.folder) as folder:
        path = Path(folder, "upload" + (name.suffix if name.suffix[1:].isalnum() else ".csv"))
        path.write_bytes(call.body)
        try:
            yield path
        except InputError as error:
            raise InputError(re.sub(r"\S*upload\.\w+", lambda _: name.name, str(error))) from None
