"""What the page's server may ask of the station. These run in the station's process, so each is brief."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from halsted.scoring.live import Live
from halsted.station.models import Model
from halsted.station.station import Station
from halsted.station.verbs import VERBS
from halsted.station.web.host import Operations
from halsted.tasks import task_named


def operations(station: Station, status: Callable[[], dict[str, Any]]) -> Operations:
    latest: dict[str, Live] = {}
    station.on_live.append(lambda live: latest.update(live=live))

    def glance() -> dict[str, Any]:
        now, live = status(), latest.get("live")
        current = live if live and live.recording == now["recording"] else None
        return {
            "status": now,
            "elapsed_s": station.elapsed_s,
            "live": current,
            "traces": station.sensors.traces(),
        }

    def preview(camera: str, task: str, consent: bool) -> bytes | None:
        return station.sensors.preview(camera, task_named(task, station.tasks), consent=consent)

    def upload(path: Path) -> Model:
        with path.open("rb") as file:
            return station.models.upload(file)

    return {
        "verb": lambda name, payload: VERBS[name](station, payload),
        "status": status,
        "glance": glance,
        "preview": preview,
        "upload": upload,
        "open_recording": lambda: (folder := station.records.open_folder) and folder.name,
        "erasure": station.records.publisher.erasure,
        "put_people": station.roster.put,
        "remove_person": station.roster.remove,
        "erase_recording": station.records.erase_recording,
        "erase_participant": station.records.erase_participant,
    }
