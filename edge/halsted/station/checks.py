"""What `halsted doctor` checks on a configured station."""

import os
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from paho.mqtt.reasoncodes import ReasonCode

from halsted.devices.feed import Health
from halsted.errors import HalstedError, InputError
from halsted.station.config import StationConfig
from halsted.station.models import Choices
from halsted.station.mqtt.broker import new_client
from halsted.station.mqtt.settings import MqttSettings
from halsted.station.opening import wall_clock
from halsted.station.rig import Rig
from halsted.station.store import Store
from halsted.tasks import known_tasks

LISTEN_S = 1.5  # a WAX9 reports its battery once a second
BROKER_WITHIN_S = 5.0
LOW_DISK_GB = 2.0


@dataclass(frozen=True)
class Finding:
    what: str
    verdict: Literal["ok", "note", "fault"]
    text: str


def check_station(config: StationConfig) -> Iterator[Finding]:
    try:
        store = Store(config.data_dir)
        if not os.access(store.recordings, os.W_OK):
            raise PermissionError(0, "Permission denied")
        store.claim()
    except OSError as error:
        yield Finding(
            "disk", "fault", f"{config.data_dir}: {error.strerror}. Mend that, or change `data_dir`."
        )
        yield from _devices(config)
    except HalstedError as error:
        yield Finding("devices", "fault", f"Not checked. {error} Its status shows the devices while it runs.")
    else:
        try:
            yield from _devices(config)
            yield from _folder(config, store)
        finally:
            store.release()
    yield (
        _broker(config.mqtt) if config.mqtt else Finding("broker", "note", "None is set; results stay here.")
    )
    yield from _models(config)
    if not wall_clock()[1]:
        yield Finding("date", "note", "It is not synchronised. Only the dates shown on results depend on it.")


def _devices(config: StationConfig) -> Iterator[Finding]:
    rig = Rig(config, lambda link, rows: None)
    try:
        rig.wake()
        rig.settle(rig.health())
        time.sleep(LISTEN_S)
        health = rig.health()
    finally:
        rig.close()
    if not health:
        yield Finding(
            "devices", "fault", "The station file lists none. Run `halsted doctor` alone to find them."
        )
    for name, device in health.items():
        yield _device(name, device)
        yield from (Finding(name, "note", warning) for warning in device.warnings)


def _device(name: str, health: Health) -> Finding:
    if health.state != "streaming":
        return Finding(name, "fault", health.problem or "It sends no samples.")
    sensors = f" from {', '.join(health.sensors)}" if list(health.sensors) != [name] else ""
    battery = f", battery {health.battery_percent}%" if health.battery_percent is not None else ""
    return Finding(name, "ok", f"Streaming{sensors}{battery}.")


def _folder(config: StationConfig, store: Store) -> Iterator[Finding]:
    free_gb = shutil.disk_usage(store.folder).free / 1e9
    if free_gb < LOW_DISK_GB:
        yield Finding(
            "disk", "fault", f"Only {free_gb:.1f} GB are free. Move old recordings off {store.folder}."
        )
    else:
        yield Finding("disk", "ok", f"{free_gb:.0f} GB free in {store.folder}.")
    try:
        sensors = [device.name for device in (*config.wax9, config.aurora) if device]
        if config.camera and (unknown := [name for name in sensors if name not in store.lag_ms()]):
            yield Finding(
                "lag", "note", f"Not measured for {', '.join(unknown)}. Run `halsted calibrate lag`."
            )
    except InputError as error:
        yield Finding("lag", "fault", str(error))


def _broker(settings: MqttSettings) -> Finding:
    host, port = settings.address
    answers: list[ReasonCode] = []
    try:
        client = new_client(settings, "")  # under the station's own id it would evict a running station
        client.on_connect = lambda _, __, ___, reason, ____: answers.append(reason)
        client.connect(host, port)
    except InputError as error:
        return Finding("broker", "fault", str(error))
    except (OSError, ValueError) as error:
        return Finding(
            "broker", "fault", f"{host}:{port}: {error}. Check `host`, `port`, `tls` and `ca_file`."
        )
    deadline_s = time.monotonic() + BROKER_WITHIN_S
    while not answers and time.monotonic() < deadline_s and not client.loop(0.1):
        pass
    client.disconnect()
    if not answers:
        return Finding("broker", "fault", f"{host}:{port} does not answer. Check `tls` and `protocol`.")
    if answers[0].is_failure:
        fix = "Check `username`, `password_file` and `protocol`."
        return Finding("broker", "fault", f"{host}:{port} refuses us: {answers[0]}. {fix}")
    return Finding("broker", "ok", f"Connected to {host}:{port}{' with TLS' if settings.uses_tls else ''}.")


def _models(config: StationConfig) -> Iterator[Finding]:
    from halsted.scoring.bundle import read_bundle  # loads ONNX Runtime

    tasks = known_tasks(config.tasks)
    models = Choices(config.data_dir / "models", config.models).active()
    if not models:
        yield Finding("models", "note", "None is set, so results have measurements and no grade.")
    for task, path in models.items():
        what = f"model for {task}"
        try:
            model = read_bundle(path).manifest
        except InputError as error:
            yield Finding(what, "fault", str(error))
            continue
        if model.task not in (None, task):
            yield Finding(what, "fault", f"{path.name} was trained for {model.task}.")
        elif model.simulated and not config.simulated:
            yield Finding(what, "fault", f"{path.name} is simulated, and will grade no real recording.")
        elif task not in tasks:
            yield Finding(what, "note", f"The station knows no such task. It knows {', '.join(tasks)}.")
        else:
            yield Finding(what, "ok", f"{path.name} grades {', '.join(model.targets)}.")
