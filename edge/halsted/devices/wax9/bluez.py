"""Shares BlueZ between the drivers' threads, and puts its failures into plain words."""

import asyncio
import threading
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from bleak import BleakScanner
from bleak.backends.bluezdbus.utils import assert_reply, get_dbus_authenticator
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData
from bleak.exc import BleakBluetoothNotAvailableError, BleakDBusError, BleakError
from bleak.exc import BleakBluetoothNotAvailableReason as Reason
from dbus_fast import AuthError, BusType, DBusError, Message
from dbus_fast.aio import MessageBus

from halsted.devices.feed import Stopped
from halsted.devices.wax9.connection import POLL_S
from halsted.devices.wax9.radio import why_off
from halsted.errors import DeviceError

T = TypeVar("T")
Heard = dict[str, tuple[BLEDevice, AdvertisementData]]  # by address

FAILURES = (BleakError, DBusError, AuthError, OSError, EOFError)
_REPLY_S = 5.0
_NO_SERVICE = "The Bluetooth service is not running. Run `sudo systemctl enable --now bluetooth`."
_NO_ADAPTER = (
    "There is no Bluetooth adapter that can do BLE. Plug one in, or remove `dtoverlay=disable-bt` from "
    "/boot/firmware/config.txt."
)
_FORBIDDEN = "This user may not use Bluetooth. Run `sudo usermod -aG bluetooth $USER`, then log in again."
_CAUSES = {
    "org.freedesktop.DBus.Error.ServiceUnknown": _NO_SERVICE,
    "org.freedesktop.DBus.Error.NameHasNoOwner": _NO_SERVICE,
    "org.freedesktop.systemd1.NoSuchUnit": _NO_SERVICE,
    "org.freedesktop.DBus.Error.AccessDenied": _FORBIDDEN,
}

# BlueZ refuses to scan and connect at once. This lock is fair, so an absent sensor starves no other.
turn = asyncio.Lock()

# One loop serves every sensor: bleak listens to all of BlueZ once per loop, and so would parse each
# notification once per sensor.
_loop = asyncio.new_event_loop()
threading.Thread(target=_loop.run_forever, name="bluetooth", daemon=True).start()


def run(work: Coroutine[Any, Any, T]) -> T:
    try:
        return asyncio.run_coroutine_threadsafe(work, _loop).result()
    except FAILURES as error:
        raise DeviceError(_explain(error)) from None


async def unless_stopped(work: Coroutine[Any, Any, T], stop: threading.Event) -> T:
    task = asyncio.create_task(work)
    while not task.done() and not stop.is_set():
        await asyncio.wait([task], timeout=POLL_S)
    task.cancel()
    try:
        return await task
    except asyncio.CancelledError:
        raise Stopped from None


async def scan(seconds: float, enough: Callable[[Heard], bool]) -> Heard:
    """Call it in `turn`, and never cancel it: BlueZ would go on scanning. A WAX9 advertises no UUID."""
    async with asyncio.timeout(seconds + _REPLY_S), BleakScanner() as scanner:
        deadline_s = time.monotonic() + seconds
        while True:
            await asyncio.sleep(POLL_S)
            heard = scanner.discovered_devices_and_advertisement_data
            if enough(heard) or time.monotonic() > deadline_s:
                return heard


async def drop_link(address: str) -> None:
    """BlueZ keeps a link when its program is killed, and a connected WAX9 does not advertise."""
    bus = MessageBus(bus_type=BusType.SYSTEM, auth=get_dbus_authenticator())
    try:
        async with asyncio.timeout(_REPLY_S):
            await bus.connect()
            (objects,) = await _call(bus, "/", "org.freedesktop.DBus.ObjectManager", "GetManagedObjects")
            for path, interfaces in objects.items():
                device = interfaces.get("org.bluez.Device1")
                if device and device["Address"].value == address and device["Connected"].value:
                    with suppress(BleakDBusError):  # it may just have dropped by itself
                        await _call(bus, path, "org.bluez.Device1", "Disconnect")
    finally:
        bus.disconnect()


async def _call(bus: MessageBus, path: str, interface: str, member: str) -> list[Any]:
    reply = await bus.call(Message("org.bluez", path, interface, member))
    assert_reply(reply)
    return list(reply.body)


def _explain(error: Exception) -> str:
    match error:
        case BleakBluetoothNotAvailableError(reason=Reason.POWERED_OFF):
            return why_off()
        case BleakBluetoothNotAvailableError(reason=Reason.NO_BLUETOOTH | Reason.NO_BLE_CENTRAL_ROLE):
            return _NO_ADAPTER
        case BleakBluetoothNotAvailableError() | AuthError() | PermissionError():
            return _FORBIDDEN
        case FileNotFoundError() | ConnectionRefusedError():  # there is no D-Bus
            return _NO_SERVICE
        case BleakDBusError() if error.dbus_error in _CAUSES:
            return _CAUSES[error.dbus_error]
    return f"Bluetooth failed ({describe(error)}). If it goes on, run `sudo systemctl restart bluetooth`."


def describe(error: Exception) -> str:
    return str(error) or "no answer"
