"""A WAX9 over Bluetooth Classic, on the serial port that rfcomm gives it."""

import errno
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import serial

from halsted.devices.feed import Feed, Stopped
from halsted.devices.serial_port import open_port, read_some
from halsted.devices.wax9 import protocol
from halsted.devices.wax9.connection import POLL_S, WHY_UNREACHABLE, Connection, Unreachable, check_kept
from halsted.devices.wax9.radio import claim, why_off
from halsted.devices.wax9.settings import Wax9Settings
from halsted.errors import DeviceError

_BAUD = 115200  # rfcomm ignores it
_REPLY_S = 1.5
# Opening an rfcomm port only starts the call, which Linux gives up after 5.12 s.
_CALL_S = 6.0
_DRAIN_S = 0.3


@contextmanager
def connect(path: Path, settings: Wax9Settings, feed: Feed) -> Iterator[Connection]:
    with _open(path, settings.name) as port, claim(settings.address) if settings.address else nullcontext():
        found = _identify(port, path, settings, feed)
        setup = protocol.setup_for(settings, found.setup.sleep_mode)
        for command in setup.commands():
            kept = protocol.parse_settings(_ask(port, command, _REPLY_S, feed))
            if kept is None:
                raise Unreachable(f"{settings.name} stopped answering on {path}. {WHY_UNREACHABLE}")
            found = kept
        check_kept(
            settings.name,
            {"data_mode": protocol.BINARY_MODE, **setup._asdict()},
            {"data_mode": found.data_mode, **found.setup._asdict()},
        )
        identity = {"address": found.address, "hardware": found.hardware, "firmware": found.firmware}
        reader = protocol.PacketReader()
        port.write(protocol.START)
        try:
            yield Connection(
                setup,
                identity,
                lambda: reader.read(read_some(port, POLL_S), time.monotonic_ns()),
                lambda colour: port.write(b"LED %d\r" % colour + protocol.START),
            )
        finally:
            _stop(port)


@contextmanager
def _open(path: Path, name: str) -> Iterator[serial.Serial]:
    """The port has no cable, so its failures mean other things than they do for most."""
    try:
        with open_port(path, _BAUD) as port:
            yield port
    except DeviceError as error:
        cause = error.__context__
        if not isinstance(cause, OSError) or cause.errno in (errno.EACCES, errno.EAGAIN, errno.EBUSY):
            raise
        if cause.errno == errno.EHOSTUNREACH:  # no adapter is up to make the call
            raise DeviceError(why_off()) from None
        if not path.exists():
            raise Unreachable(
                f"{path} does not exist. Pair {name} and bind it with `sudo rfcomm bind`, or correct the "
                "`port` key; `halsted doctor` lists the ports there are."
            ) from None
        if not path.is_char_device():
            raise
        raise Unreachable(f"The link to {name} on {path} is down ({cause}). {WHY_UNREACHABLE}") from None


def _identify(port: serial.Serial, path: Path, settings: Wax9Settings, feed: Feed) -> protocol.SettingsBlock:
    """Changes nothing, as what answers may not be ours. It may still be streaming after a crash."""
    if path.resolve().name.startswith(("ttyUSB", "ttyACM", "ttyAMA", "ttyS")):
        raise DeviceError(
            f"{path} is the wrong port: it is wired, and a WAX9 sends data only by Bluetooth. "
            "Set `address`, or set `port` to its /dev/rfcomm port."
        )
    wait_s = _CALL_S if path.resolve().name.startswith("rfcomm") else _REPLY_S
    reply = _ask(port, protocol.STOP + protocol.ASK_SETTINGS, wait_s, feed)
    if not reply:
        raise Unreachable(
            f"{settings.name} was not found: nothing answers on {path}. {WHY_UNREACHABLE} "
            "If none of these fits, check the `port` key."
        )
    found = protocol.parse_settings(reply)
    if found is None:
        raise DeviceError(
            f"{path} is the wrong port: what answers there is not a WAX9 (it sent {reply[:24]!r}). "
            "Correct the `port` key; `halsted doctor` lists the ports there are."
        )
    if settings.address not in (None, found.address):
        raise DeviceError(
            f"The WAX9 on {path} is {found.address}, but {settings.name} is {settings.address}. "
            "Correct the `port` or the `address` key."
        )
    return found


def _ask(port: serial.Serial, command: bytes, wait_s: float, feed: Feed) -> bytes:
    """No prompt ends a reply, so this waits for a settings block and the silence after it."""
    port.write(command)
    deadline_s = time.monotonic() + wait_s
    reply = b""
    while time.monotonic() < deadline_s:
        if feed.stop.is_set():
            raise Stopped
        data = read_some(port, POLL_S)
        if not data and protocol.parse_settings(reply):
            break
        reply = (reply + data)[-4096:]
    return reply


def _stop(port: serial.Serial) -> None:
    port.write(protocol.STOP)
    deadline_s = time.monotonic() + _DRAIN_S
    while read_some(port, POLL_S) and time.monotonic() < deadline_s:
        pass
