"""Stands in for BlueZ and its radio on a private bus, so that the real bleak can reach emulated WAX9s."""

import asyncio
import itertools
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

from dbus_fast import DBusError, Message, MessageType
from dbus_fast.aio import MessageBus

from halsted_sim.wax9 import gatt
from halsted_sim.wax9.bus import Objects
from halsted_sim.wax9.device import Device

_ADAPTER = "/org/bluez/hci0"


@dataclass
class _Peer:
    device: Device
    path: str
    rssi: int
    advert_due_ns: int = 0
    connected: bool = False
    paths: dict[str, str] = field(default_factory=dict)  # of its characteristics, by UUID
    subscribed: set[str] = field(default_factory=set)


class FakeBluez:
    """Any thread may change the public attributes to cause faults, like each device's `conditions`."""

    def __init__(self, bus_address: str, devices: Sequence[Device], *, advert_s: float = 1.28) -> None:
        self.has_adapter = True
        self.powered = True
        self.forbidden = False
        self.connect_error: str | None = None  # such as br-connection-profile-unavailable
        self.connect_s = 0.05
        self.services = gatt.SERVICES
        self.calls: list[tuple[str, str]] = []  # (method, address or ""), for tests to read
        self.scanners: set[str] = set()
        self._bus_address = bus_address
        self._advert_ns = round(advert_s * 1e9)
        self._peers = [
            _Peer(device, f"{_ADAPTER}/dev_{device.address.replace(':', '_')}", rssi=-50 - 5 * number)
            for number, device in enumerate(devices)
        ]
        self._connecting: dict[str, tuple[Message, asyncio.TimerHandle]] = {}
        self._handles = itertools.count(0x10)  # no connection has the handles of the one before
        self._closing = False
        self._ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()), name="bluez", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        if not self._ready.wait(30):
            raise RuntimeError(f"could not serve on {self._bus_address}")
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._thread.join()

    async def _run(self) -> None:
        self._bus = await MessageBus(self._bus_address).connect()
        self._objects = Objects(self._bus)
        self._bus.add_message_handler(self._on_message)
        await self._bus.request_name("org.bluez")
        self._ready.set()
        while not self._closing and self._bus.connected:
            self._advance()
            now_ns = time.monotonic_ns()
            await asyncio.sleep(min((peer.device.wait_s(now_ns) for peer in self._peers), default=0.05))
        self._bus.disconnect()
        with suppress(OSError, EOFError):
            await self._bus.wait_for_disconnect()  # type: ignore[no-untyped-call]

    def _advance(self) -> None:
        objects, now_ns = self._objects, time.monotonic_ns()
        has_adapter, powered = self.has_adapter, self.powered
        if has_adapter and _ADAPTER not in objects.managed:
            objects.add(_ADAPTER, "org.bluez.Adapter1", Powered=powered, Roles=["central"])
        for peer in self._peers:
            for packet in peer.device.advance(now_ns):
                if (uuid := gatt.NOTIFIED_ON[packet.channel]) in peer.subscribed:
                    objects.set(peer.paths[uuid], Value=packet.data)
            if peer.connected and not (has_adapter and powered and peer.device.radio):
                self._disconnect(peer)
            if now_ns >= peer.advert_due_ns:
                peer.advert_due_ns = now_ns + self._advert_ns
                if has_adapter and powered and self.scanners and _advertising(peer.device):
                    self._hear_advert(peer)
        if has_adapter and objects.get(_ADAPTER, "Powered") != powered:
            objects.set(_ADAPTER, Powered=powered)
        if not has_adapter and _ADAPTER in objects.managed:
            objects.remove_below(_ADAPTER)
            objects.remove(_ADAPTER)

    def _hear_advert(self, peer: _Peer) -> None:
        if peer.path in self._objects.managed:
            self._objects.set(peer.path, RSSI=peer.rssi)
            return
        self._objects.add(
            peer.path,
            "org.bluez.Device1",
            Address=peer.device.address,
            Name=peer.device.name,
            Alias=peer.device.name,
            Adapter=_ADAPTER,
            RSSI=peer.rssi,
            UUIDs=[],
            Connected=False,
            ServicesResolved=False,
        )

    def _on_message(self, call: Message) -> Message | bool:
        if call.message_type != MessageType.METHOD_CALL:
            return False
        self._advance()
        path = call.path or ""
        peer = next((peer for peer in self._peers if path.startswith(peer.path)), None)
        self.calls.append((call.member or "", peer.device.address if peer else ""))
        try:
            if self.forbidden:
                raise DBusError("org.freedesktop.DBus.Error.AccessDenied", "Rejected send message")
            if call.member == "GetManagedObjects":
                return _reply(call, "a{oa{sa{sv}}}", self._objects.managed)
            if path not in self._objects.managed:
                raise DBusError("org.freedesktop.DBus.Error.UnknownObject", path)
            if peer is None:
                return self._call_adapter(call)
            return self._call_device(call, peer) if path == peer.path else self._call_gatt(call, peer)
        except DBusError as error:
            return Message.new_error(call, error.type, error.text)

    def _call_adapter(self, call: Message) -> Message:
        if call.member == "StartDiscovery":
            if self._connecting or call.sender in self.scanners:
                raise DBusError("org.bluez.Error.InProgress", "Operation already in progress")
            self.scanners.add(call.sender or "")
        elif call.member == "StopDiscovery":
            self.scanners.discard(call.sender or "")
        return _reply(call)

    def _call_device(self, call: Message, peer: _Peer) -> Message | bool:
        if call.member == "Connect":
            if self._connecting or self.scanners:
                raise DBusError("org.bluez.Error.InProgress", "Operation already in progress")
            timer = asyncio.get_running_loop().call_later(self.connect_s, self._finish_connecting, peer)
            self._connecting[peer.path] = (call, timer)
            return True
        if peer.path in self._connecting:
            self._finish_connecting(peer, "le-connection-abort-by-local")
        self._disconnect(peer)
        return _reply(call)

    def _finish_connecting(self, peer: _Peer, error: str | None = None) -> None:
        call, timer = self._connecting.pop(peer.path)
        timer.cancel()
        if error := error or self.connect_error or (None if _advertising(peer.device) else "Host is down"):
            self._bus.send(Message.new_error(call, "org.bluez.Error.Failed", error))
            return
        peer.connected, peer.device.radio = True, "ble"
        self._objects.set(peer.path, Connected=True)
        self._bus.send(_reply(call))
        for service_uuid, characteristics in self.services.items():
            service = f"{peer.path}/service{next(self._handles):04x}"
            self._objects.add(service, "org.bluez.GattService1", UUID=service_uuid, Device=peer.path)
            for uuid, flags in characteristics.items():
                path = peer.paths[uuid] = f"{service}/char{next(self._handles):04x}"
                self._objects.add(
                    path, "org.bluez.GattCharacteristic1", UUID=uuid, Service=service, Flags=flags
                )
        self._objects.set(peer.path, ServicesResolved=True)

    def _disconnect(self, peer: _Peer) -> None:
        if peer.connected:
            peer.connected = False
            peer.subscribed.clear()
            peer.device.disconnect()
            self._objects.set(peer.path, ServicesResolved=False, Connected=False)
            self._objects.remove_below(peer.path)

    def _call_gatt(self, call: Message, peer: _Peer) -> Message | bool:
        if peer.device.conditions.stalled:
            return True  # and no answer ever comes
        uuid = self._objects.get(call.path or "", "UUID")
        try:
            match call.member:
                case "ReadValue":
                    value = gatt.read(peer.device, uuid, time.monotonic_ns())
                    self._objects.set(peer.paths[uuid], Value=value)  # a subscriber takes it for a sample
                    return _reply(call, "ay", value)
                case "WriteValue":
                    gatt.write(peer.device, uuid, bytes(call.body[0]), time.monotonic_ns())
                case "StartNotify":
                    peer.subscribed.add(uuid)
                case "StopNotify":
                    peer.subscribed.discard(uuid)
        except gatt.AttError as error:
            text = f"Operation failed with ATT error: {error.args[0]:#04x}"
            raise DBusError("org.bluez.Error.Failed", text) from None
        return _reply(call)


def _advertising(device: Device) -> bool:
    return device.radio is None and device.reachable(time.monotonic_ns())


def _reply(call: Message, signature: str = "", *body: Any) -> Message:
    return Message.new_method_return(call, signature, list(body))
