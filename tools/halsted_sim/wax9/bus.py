"""A private D-Bus, and objects served on it."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dbus_fast import Message, Variant
from dbus_fast.aio import MessageBus

_CONFIG = """<busconfig>
  <listen>{address}</listen>
  <auth>EXTERNAL</auth>
  <policy context="default">
    <allow own="*"/> <allow send_destination="*"/> <allow receive_sender="*"/>
  </policy>
</busconfig>
"""
_MANAGER = "org.freedesktop.DBus.ObjectManager"
_SIGNATURES = {bool: "b", int: "n", str: "s", bytes: "ay", list: "as"}


@contextmanager
def private_bus(folder: Path) -> Iterator[str]:
    """Yields the value for DBUS_SYSTEM_BUS_ADDRESS. Without it, bleak uses the machine's own Bluetooth."""
    address = f"unix:path={folder / 'bus'}"
    config = folder / "bus.conf"
    config.write_text(_CONFIG.format(address=address))
    command = ["dbus-daemon", f"--config-file={config}", "--nofork", "--print-address"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as daemon:
        try:
            assert daemon.stdout
            if not daemon.stdout.readline():
                raise RuntimeError("dbus-daemon did not start")
            yield address
        finally:
            daemon.terminate()


class Objects:
    """Objects with one interface each, whose every change is signalled."""

    def __init__(self, bus: MessageBus) -> None:
        self.managed: dict[str, dict[str, dict[str, Variant]]] = {}
        self._bus = bus

    def add(self, path: str, interface: str, **properties: Any) -> None:
        self.managed[path] = {interface: _variants(properties)}
        self._signal("/", _MANAGER, "InterfacesAdded", "oa{sa{sv}}", path, self.managed[path])

    def remove_below(self, parent: str) -> None:
        for path in sorted((path for path in self.managed if path.startswith(f"{parent}/")), reverse=True):
            self.remove(path)

    def remove(self, path: str) -> None:
        self._signal("/", _MANAGER, "InterfacesRemoved", "oas", path, list(self.managed.pop(path)))

    def get(self, path: str, name: str) -> Any:
        (properties,) = self.managed[path].values()
        return properties[name].value

    def set(self, path: str, **changes: Any) -> None:
        ((interface, properties),) = self.managed[path].items()
        properties.update(changed := _variants(changes))
        self._signal(
            path, "org.freedesktop.DBus.Properties", "PropertiesChanged", "sa{sv}as", interface, changed, []
        )

    def _signal(self, path: str, interface: str, member: str, signature: str, *body: Any) -> None:
        self._bus.send(Message.new_signal(path, interface, member, signature, list(body)))


def _variants(properties: dict[str, Any]) -> dict[str, Variant]:
    return {
        name: Variant("o" if name in ("Adapter", "Device", "Service") else _SIGNATURES[type(value)], value)
        for name, value in properties.items()
    }
