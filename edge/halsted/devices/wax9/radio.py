"""This machine's Bluetooth radio: why it is off, and which of its programs has which sensor."""

import errno
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from halsted.errors import DeviceError


def why_off(rfkill: Path = Path("/sys/class/rfkill")) -> str:
    for switch in sorted(rfkill.glob("rfkill*")):
        kind, hard, soft = ((switch / key).read_text().strip() for key in ("type", "hard", "soft"))
        if kind == "bluetooth" and hard == "1":
            return "Bluetooth is blocked by a switch on this machine, or by its firmware. Turn it on there."
        if kind == "bluetooth" and soft == "1":
            return "Bluetooth is blocked. Run `sudo rfkill unblock bluetooth`."
    return "Bluetooth is powered off. Run `bluetoothctl power on`."


@contextmanager
def claim(address: str) -> Iterator[None]:
    """Tells a link that a running program holds from one that a crash left behind.

    The claim is a name in Linux's abstract socket space: all users share it, and it dies with its process.
    """
    with socket.socket(socket.AF_UNIX) as holder:
        try:
            holder.bind(f"\0halsted/wax9/{address}")
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            raise DeviceError(
                f"The WAX9 {address} is in use by another station on this machine. "
                "Stop that station, or correct the `address` key."
            ) from None
        yield
