"""All of a station's devices, each under its own supervisor."""

import time
from collections.abc import Callable, Collection
from functools import partial

from halsted.devices.aurora import driver as aurora_driver
from halsted.devices.feed import Feed, Health
from halsted.devices.supervisor import Supervisor
from halsted.devices.wax9 import driver as wax9_driver
from halsted.raw import Link, Rows
from halsted.station.camera.driver import Camera
from halsted.station.config import StationConfig
from halsted.station.traces import Traces

# A BLE scan takes up to 10 s, and an Aurora's reset up to 12 s.
CONNECT_WITHIN_S = 20.0


class Rig:
    def __init__(self, config: StationConfig, on_rows: Callable[[Link, Rows], None]) -> None:
        self.traces = Traces()
        self._on_rows = on_rows
        self._used_s = time.monotonic()
        self.cameras = {settings.name: Camera(settings) for settings in config.camera}
        drivers: dict[str, Callable[[Feed], None]] = {
            settings.name: partial(wax9_driver.stream, settings) for settings in config.wax9
        }
        self._on_battery = set(drivers)
        self._tracker = [config.aurora.name] if config.aurora else []
        if config.aurora:
            drivers[config.aurora.name] = partial(aurora_driver.stream, config.aurora)
        drivers |= {name: camera.stream for name, camera in self.cameras.items()}
        self._devices = {name: Supervisor(name, driver, self._deliver) for name, driver in drivers.items()}

    @property
    def ready(self) -> bool:
        """Whether every device has either failed or connected, and every camera can analyse its frames."""
        health = self.health()
        running = (camera for name, camera in self.cameras.items() if health[name].state == "streaming")
        connecting = any(device.state == "connecting" for device in health.values())
        return not connecting and all(camera.vision_ready.is_set() for camera in running)

    def devices_for(self, sources: Collection[str]) -> list[str]:
        return [source for source in sources if source in self._devices] + self._tracker

    @property
    def unused_s(self) -> float:
        return time.monotonic() - self._used_s

    def wake(self, names: Collection[str] | None = None) -> None:
        self._used_s = time.monotonic()
        for name in self._devices if names is None else names:
            self._devices[name].wake()

    def ready_up(self, sources: Collection[str]) -> None:
        names = self.devices_for(sources)
        self.wake(names)
        self.settle(names)
        self.stop_flashing(names)

    def save_batteries(self, but: Collection[str] = ()) -> None:
        for name in self._on_battery.difference(but):
            self._devices[name].rest()

    def settle(self, names: Collection[str]) -> None:
        """Waits until each of these devices has either connected or failed once."""
        deadline_s = time.monotonic() + CONNECT_WITHIN_S
        for name in names:
            while self._devices[name].health().state == "connecting" and time.monotonic() < deadline_s:
                time.sleep(0.01)

    def health(self) -> dict[str, Health]:
        return {name: device.health() for name, device in self._devices.items()}

    def troubles(self, names: Collection[str]) -> list[str]:
        found = []
        for name, health in self.health().items():
            if name in names:
                quiet = f"It is {health.state}." if health.state != "streaming" else None
                found += [f"{name}: {text}" for text in (health.problem or quiet, *health.warnings) if text]
        return found

    def beep(self, times: int) -> None:
        for name in self._tracker if times else ():
            self._devices[name].beep(times)

    def flash(self, name: str) -> None:
        self._devices[name].flash()

    def stop_flashing(self, names: Collection[str]) -> None:
        for name in names:
            self._devices[name].stop_flashing()

    def close(self) -> None:
        for device in self._devices.values():
            device.rest()
        for device in self._devices.values():
            device.join()

    def _deliver(self, link: Link, rows: Rows) -> None:
        self._on_rows(link, rows)
        self.traces.add(link, rows)
