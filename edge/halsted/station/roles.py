"""Decides which of a station's sensors are recorded for a task, and under which names."""

from collections.abc import Mapping, Sequence

from halsted.errors import InputError
from halsted.recording.manifest import Sensor
from halsted.station.config import StationConfig
from halsted.tasks import Task

_AURORA_HZ = 40


def cast(config: StationConfig, task: Task, consent: bool = False) -> dict[str, Sensor]:
    """By source. A WAX9 with no role in the task is not being worn, so it is left out."""
    sensors = {}
    worn = _assign(task.roles("accel"), {wax9.name: wax9.roles for wax9 in config.wax9})
    for wax9 in config.wax9:
        if wax9.name in worn:
            sensors[wax9.name] = Sensor(stream=worn[wax9.name], kind="accel", rate_hz=wax9.rate_hz)
    if aurora := config.aurora:
        listed = {aurora.source(tool.port, tool.channel): tool.roles for tool in aurora.tools}
        sockets = [aurora.source(port + 1) for port in range(max(1, len(task.roles("pose"))))]
        tools = listed or dict.fromkeys(sockets, ())
        held = _assign(task.roles("pose"), tools)
        for source in held or tools:
            sensors[source] = Sensor(stream=held.get(source, source), kind="pose", rate_hz=_AURORA_HZ)
    for camera in config.camera if task.may_film(consent) else ():
        sensors[camera.name] = Sensor(stream=camera.name, kind="video", rate_hz=camera.rate_hz)

    if not sensors:
        raise InputError(f"This station has no sensor that the task '{task.name}' uses.")
    if len({sensor.stream for sensor in sensors.values()}) < len(sensors):
        raise InputError(f"A role of the task '{task.name}' is also a device's name. Rename the device.")
    return sensors


def _assign(roles: list[str], claims: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Source to role. A sensor gets a role that it claims; the other roles go to the others, in order."""
    assigned: dict[str, str] = {}
    for role in roles:
        if source := next(
            (s for s, claimed in claims.items() if role in claimed and s not in assigned), None
        ):
            assigned[source] = role
    # A sensor that claims roles is strapped to something, and must not stand in for anything else.
    spare = [source for source, claimed in claims.items() if not claimed]
    return assigned | dict(
        zip(spare, [role for role in roles if role not in assigned.values()], strict=False)
    )
