"""A WAX9 over Bluetooth Low Energy."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bleak import BleakClient
from bleak.backends.bluezdbus.version import BlueZFeatures

from halsted.devices.feed import Feed, Stopped
from halsted.devices.wax9 import bluez, protocol
from halsted.devices.wax9.connection import POLL_S, WHY_UNREACHABLE, Connection, Unreachable, check_kept
from halsted.devices.wax9.protocol import Reading
from halsted.devices.wax9.radio import claim
from halsted.devices.wax9.settings import Wax9Settings
from halsted.errors import DeviceError

# A WAX9 advertises every 1.28 s. Short scans let other sensors connect in between.
_SCAN_S = 1.5
_SCANS = 7
_CONNECT_S = 10.0
_SET_UP_S = 10.0
_STOP_S = 1.0


@contextmanager
def connect(address: str, settings: Wax9Settings, feed: Feed) -> Iterator[Connection]:
    with claim(address):
        session = _Session(address, settings, feed)
        try:
            yield bluez.run(session.open())
        finally:
            bluez.run(session.close())


class _Session:
    """The coroutines run on the Bluetooth thread, and `receive` on the driver's."""

    def __init__(self, address: str, settings: Wax9Settings, feed: Feed) -> None:
        self._address = address
        self._settings = settings
        self._feed = feed
        self._label = f"{settings.name} ({address})"
        self._client: BleakClient | None = None
        self._started = False
        self._notifications: deque[tuple[bytearray, int]] = deque(maxlen=10_000)

    async def open(self) -> Connection:
        await bluez.drop_link(self._address)
        # Connecting would do this, but if cancelled in the middle it makes every later connection hang.
        await BlueZFeatures.check_bluez_version()
        not_found = f"{self._label} was not found. {WHY_UNREACHABLE}"
        for _ in range(_SCANS):
            await bluez.unless_stopped(bluez.turn.acquire(), self._feed.stop)
            try:
                client = await self._find_and_connect()
            finally:
                bluez.turn.release()
            if client:
                with self._blame_the_link():
                    return await bluez.unless_stopped(self._start(client), self._feed.stop)
            self._feed.fail(not_found)  # shown while the search goes on
        raise Unreachable(not_found)

    def receive(self) -> list[Reading]:
        self._feed.stop.wait(POLL_S)
        if not self._notifications and not (self._client and self._client.is_connected):
            raise Unreachable(f"The link to {self._label} dropped. {WHY_UNREACHABLE}")
        return [
            reading
            for _ in range(len(self._notifications))
            for reading in protocol.parse_notification(*self._notifications.popleft())
        ]

    async def close(self) -> None:
        if self._client is None:
            return
        # A saturated link may not pass the command. Disconnecting stops the stream too.
        with suppress(*bluez.FAILURES):
            if self._started and self._client.is_connected:
                async with asyncio.timeout(_STOP_S):
                    await self._client.write_gatt_char(protocol.COMMAND, protocol.BLE_STOP, response=True)
        with suppress(*bluez.FAILURES):
            async with asyncio.timeout(_CONNECT_S):
                await self._client.disconnect()

    async def _find_and_connect(self) -> BleakClient | None:
        stop = self._feed.stop
        heard = await bluez.scan(_SCAN_S, lambda heard: self._address in heard or stop.is_set())
        if stop.is_set():
            raise Stopped
        if self._address not in heard:
            return None
        self._client = BleakClient(heard[self._address][0], timeout=_CONNECT_S)
        with self._blame_the_link():
            await bluez.unless_stopped(self._client.connect(), stop)
        return self._client

    async def _start(self, client: BleakClient) -> Connection:
        if client.services.get_characteristic(protocol.SAMPLE) is None:
            raise DeviceError(
                f"{self._label} is not a WAX9. Correct the `address` key; "
                "`halsted doctor` lists the sensors in range."
            )
        async with asyncio.timeout(_SET_UP_S):
            setup = await self._set_up(client)
            identity = {"address": self._address}
            for key, uuid in protocol.VERSIONS.items():
                if client.services.get_characteristic(uuid):  # they sit in a service that BlueZ may hide
                    identity[key] = (await client.read_gatt_char(uuid)).decode("latin-1").strip("\0 ")
            for uuid in (protocol.SAMPLE, protocol.METADATA):
                await client.start_notify(uuid, self._on_notification)
            self._started = True
            await client.write_gatt_char(protocol.COMMAND, protocol.BLE_START, response=True)
        return Connection(setup, identity, self.receive, lambda led: bluez.run(_set_led(client, led)))

    async def _set_up(self, client: BleakClient) -> protocol.Setup:
        async def read(key: str) -> int:
            return int.from_bytes(await client.read_gatt_char(protocol.SETTINGS[key].uuid), "little")

        setup = protocol.setup_for(self._settings, await read("sleep_mode"))
        wanted = setup._asdict()
        for key, value in wanted.items():
            uuid, width = protocol.SETTINGS[key]
            await client.write_gatt_char(uuid, value.to_bytes(width, "little"), response=True)
        check_kept(self._label, wanted, {key: await read(key) for key in wanted})
        return setup

    def _on_notification(self, _: object, data: bytearray) -> None:
        # Any more work here would delay the arrival times of all sensors.
        self._notifications.append((data, time.monotonic_ns()))

    @contextmanager
    def _blame_the_link(self) -> Iterator[None]:
        try:
            yield
        except bluez.FAILURES as error:
            if "br-connection" in str(error):
                raise DeviceError(
                    f"BlueZ tried to reach {self._label} over Bluetooth Classic. "
                    f"Run `bluetoothctl remove {self._address}`, and do not pair it."
                ) from None
            raise Unreachable(
                f"Connecting to {self._label} failed ({bluez.describe(error)}). {WHY_UNREACHABLE}"
            ) from None


async def _set_led(client: BleakClient, colour: int) -> None:
    """Through its setting: the command that makes the LED automatic also stops the stream."""
    with suppress(*bluez.FAILURES):  # a light is not worth the link
        async with asyncio.timeout(_STOP_S):
            await client.write_gatt_char(protocol.LED, colour.to_bytes(signed=True), response=True)
