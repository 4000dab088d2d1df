"""Which WAX9 stands in which one's place in the station file, once some have been swapped."""

import logging
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from halsted.durable import write_file
from halsted.recording.manifest import Sensor, device_of
from halsted.station.config import StationConfig
from halsted.station.roles import cast
from halsted.tasks import Task
from halsted.trial import Kind
from halsted.versions import Damaged, read_stored

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Placement:
    role: str
    kind: Kind
    placement: str  # the task's words for where it goes
    source: str | None  # its key in the traces; None if the station has no sensor for the role
    device: str | None  # its key in the status


class _File(BaseModel):
    format: Literal[1] = 1
    places: dict[str, str]  # from a WAX9 of the station file to the one that has its roles


class Places:
    def __init__(self, config: StationConfig) -> None:
        self._config = config
        self._path = config.data_dir / "swaps.json"
        self.wax9 = {wax9.name: wax9 for wax9 in config.wax9}
        self._places = {name: name for name in self.wax9}
        try:
            places = read_stored(self._path, _File).places
        except FileNotFoundError:
            return
        except Damaged:
            places = {}
        if sorted(places) == sorted(places.values()) and set(places) <= set(self.wax9):
            self._places |= places
        else:
            log.warning("swaps.json does not fit the station file's sensors, so that file's roles hold.")

    def cast(self, task: Task, consent: bool = False) -> dict[str, Sensor]:
        placed = [
            self.wax9[self._places[w.name]].model_copy(update={"roles": w.roles}) for w in self._config.wax9
        ]
        return cast(self._config.model_copy(update={"wax9": tuple(placed)}), task, consent)

    def placements(self, task: Task) -> list[Placement]:
        sensors = self.cast(task, consent=True)
        sources = {sensor.stream: source for source, sensor in sensors.items()}
        roles = [(sensor.role, sensor.kind, sensor.placement) for sensor in task.sensor]
        cameras = [Placement(s, "video", "", s, s) for s, sensor in sensors.items() if sensor.kind == "video"]
        return [
            Placement(role, kind, text, sources.get(role), device_of(sources.get(role, ""), kind) or None)
            for role, kind, text in roles
        ] + cameras

    def exchange(self, one: str, other: str) -> None:
        partner = {one: other, other: one}
        places = {place: partner.get(name, name) for place, name in self._places.items()}
        moved = {place: name for place, name in places.items() if place != name}
        write_file(self._path, _File(places=moved).model_dump_json(indent=1).encode(), spare=True)
        self._places = places
