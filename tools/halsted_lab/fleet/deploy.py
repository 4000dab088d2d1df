"""Sends a model to stations. One that fails holds up no other."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from halsted.errors import HalstedError, InputError
from halsted.scoring.bundle import read_bundle
from halsted.station.models import MAX_UPLOAD_BYTES, Model
from halsted_lab.fleet.client import Client, described, each_station, logged_in, printable
from halsted_lab.fleet.settings import Address


@dataclass(frozen=True)
class Deployed:
    ok: bool
    outcome: str


@dataclass(frozen=True)
class Parcel:
    file_name: str
    content: bytes
    model_id: str
    task: str


def parcel_of(path: Path, task: str | None) -> Parcel:
    """A bundle that no station would take is refused here, once."""
    if path.stat().st_size > MAX_UPLOAD_BYTES:
        raise InputError(f"A station takes a model of at most {MAX_UPLOAD_BYTES >> 20} MB.")
    bundle = read_bundle(path)
    if not (task := task or bundle.manifest.task):
        raise InputError("The model does not say what task it is for. Give --task.")
    if bundle.manifest.task not in (None, task):
        raise InputError(f"The model is for {bundle.manifest.task}, not {task}.")
    return Parcel(path.name, path.read_bytes(), bundle.id, task)


def deploy(parcel: Parcel, stations: Mapping[str, Address]) -> dict[str, Deployed]:
    def to(name: str) -> Deployed:
        try:
            with logged_in(name, stations[name]) as client:
                return Deployed(True, _install(parcel, client))
        except (HalstedError, OSError) as error:
            return Deployed(False, described(error))

    return dict(zip(stations, each_station(to, stations), strict=True))


def _install(parcel: Parcel, client: Client) -> str:
    def active() -> str | None:
        models = client.post(dict[str, list[Model]], "/api/do/models", {}).get("models", [])
        return next((model.summary.id for model in models if parcel.task in model.active_for), None)

    before = active()
    # Even if it is active already, since the station's file of it may have been damaged.
    if client.post(Model, "/api/models", parcel.content, name=parcel.file_name).summary.id != parcel.model_id:
        raise HalstedError("What the station received is another model.")
    client.post(object, "/api/do/activate", {"task": parcel.task, "model": parcel.model_id})
    if active() != parcel.model_id:
        raise HalstedError("The station took the model, but it is not the active one.")
    if before == parcel.model_id:
        return "Was active already."
    return f"Active, in place of {printable(before[:64])}." if before else "Active."
