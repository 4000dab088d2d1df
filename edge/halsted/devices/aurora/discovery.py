"""Finds Auroras by their USB id. It opens no port, so it disturbs no device."""

from collections.abc import Callable, Iterable
from pathlib import Path

from serial.tools.list_ports import comports
from serial.tools.list_ports_common import ListPortInfo

USB_ID = (0x0403, 0xDA74)


def discover(list_ports: Callable[[], Iterable[ListPortInfo]] = comports) -> list[Path]:
    """Each control unit, by a name that survives replugging where it has one."""
    return sorted(_stable(Path(port.device)) for port in list_ports() if (port.vid, port.pid) == USB_ID)


def _stable(port: Path) -> Path:
    # A by-id name comes first: it stays with its unit when a second one is plugged in.
    links = [*sorted(port.parent.glob("serial/by-id/*")), port.parent / "aurora"]
    return next((link for link in links if link.resolve() == port), port)
