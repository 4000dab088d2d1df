"""Opens and reads a serial port, and says in plain words why it would not open."""

import errno
import os
import select
import termios
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import serial

from halsted.errors import DeviceError

_CAUSES = {
    errno.ENOENT: "does not exist. Check the cable and the power; `halsted doctor` lists the ports there are",
    errno.EACCES: "may not be opened by this user. Run `sudo usermod -aG dialout $USER`, then log in again",
    errno.EAGAIN: "is in use by another program. Stop that program, or the other station",
    errno.EBUSY: "is in use by another program. Stop that program, or the other station",
}


@contextmanager
def open_port(path: Path, baud: int) -> Iterator[serial.Serial]:
    """Any failure of the port, then or later in the block, becomes a DeviceError."""
    try:
        port = _open(path, baud)
    except OSError as error:
        cause = _CAUSES.get(error.errno or 0, f"is not a working serial port ({error}). Check the `port` key")
        raise DeviceError(f"{path} {cause}.") from None
    try:
        with port:
            yield port
    except (OSError, termios.error) as error:
        raise DeviceError(f"The link on {path} dropped ({error}). Check the cable and the power.") from None


def read_some(port: serial.Serial, timeout_s: float) -> bytes:
    """Whatever has arrived, as soon as anything has. pyserial's read would wait for a given count."""
    if not select.select([port], [], [], timeout_s)[0]:
        return b""
    if not (data := os.read(port.fileno(), 4096)):
        raise OSError("the device hung up")
    return data


def _open(path: Path, baud: int) -> serial.Serial:
    try:
        return serial.Serial(str(path), baud, write_timeout=1, exclusive=True)
    except termios.error as error:  # pyserial lets it out when the port hangs up while it is being set up
        raise OSError(*error.args) from None
