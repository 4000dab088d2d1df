"""Finds Auroras by their USB id. It opens no port, so it disturbs no device."""

from pathlib import Path

from serial.tools import list_ports

USB_ID = (0x0403, 0xDA74)


def discover(dev: Path = Path("/dev")) -> list[Path]:
    """Each control unit, by a name that survives replugging where it has one."""
    # By-id names come first: they stay with a unit when a second one is plugged in.
    links = [*sorted(dev.glob("serial/by-id/*")), *sorted(dev.glob("aurora*"))]
    ports = [Path(port.device) for port in list_ports.comports() if (port.vid, port.pid) == USB_ID]
    return sorted(next((link for link in links if link.resolve() == port), port) for port in ports)
