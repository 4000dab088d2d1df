"""The manifest that a recording starts with."""

import ctypes
import time
from datetime import UTC, datetime

from halsted.errors import InputError
from halsted.library import Roster
from halsted.recording.manifest import Manifest, Sensor
from halsted.station.config import StationConfig
from halsted.station.store import Store
from halsted.tasks import Task

_TIME_ERROR = 5  # what adjtimex(2) returns while nothing keeps the wall clock right


def wall_clock() -> tuple[str, bool]:
    """The date and time, and whether to believe them: a Pi has no battery for its clock."""
    state = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(256))
    return datetime.now(UTC).isoformat(timespec="seconds"), 0 <= state < _TIME_ERROR


def new_manifest(
    config: StationConfig,
    task: Task,
    participant: str,
    sensors: dict[str, Sensor],
    store: Store,
    roster: Roster,
) -> Manifest:
    """A damaged roster or file of lags is noted, and does not stand in the way of a recording."""
    started_at, clock_trusted = wall_clock()
    manifest = Manifest(
        task=task.name,
        participant=participant,
        station=config.name,
        started_at=started_at,
        clock_trusted=clock_trusted,
        simulated=config.simulated,
        sensors=sensors,
        start_host_ns=time.monotonic_ns(),
    )
    try:
        if person := roster.get(participant):
            manifest.participant, manifest.hand = person.id, person.hand
    except InputError as error:
        manifest.notes.append(str(error))
    try:
        manifest.lag_ms = store.lag_ms()
    except InputError as error:
        manifest.notes.append(str(error))
    return manifest
