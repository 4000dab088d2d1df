"""Streams one WAX9 into a Feed."""

import time
from contextlib import AbstractContextManager, suppress

import numpy as np

from halsted.devices.feed import Feed, Stopped
from halsted.devices.wax9 import battery, classic
from halsted.devices.wax9.connection import WHY_UNREACHABLE, Connection, Unreachable
from halsted.devices.wax9.continuity import Continuity
from halsted.devices.wax9.protocol import LED_COLOURS, Battery, Sample
from halsted.devices.wax9.settings import Wax9Settings
from halsted.errors import DeviceError
from halsted.raw import ACCEL_ROW, Link

GIVE_UP_AFTER_S = 2.0
_LOSS_WINDOW_S = 3
_HEAVY_LOSS = 0.15


def stream(settings: Wax9Settings, feed: Feed) -> None:
    try:
        with suppress(Stopped), _connect(settings, feed) as connection:
            _Relay(settings, connection, feed).run()
    except Unreachable:
        if feed.stop.is_set():
            return
        if feed.battery_percent is not None and feed.battery_percent <= battery.FLAT_PERCENT:
            raise DeviceError(
                f"{settings.name} is off: its battery was flat when last heard. {battery.RECHARGE}."
            ) from None
        raise
    finally:
        feed.warn("loss", None)


def _connect(settings: Wax9Settings, feed: Feed) -> AbstractContextManager[Connection]:
    if settings.port:
        return classic.connect(settings.port, settings, feed)
    from halsted.devices.wax9 import ble  # bleak costs time and memory that a serial station can save

    assert settings.address
    return ble.connect(settings.address, settings, feed)


class _Relay:
    """Passes on a connection's samples, with one Link for each run of the counter."""

    def __init__(self, settings: Wax9Settings, connection: Connection, feed: Feed) -> None:
        self._settings = settings
        self._connection = connection
        self._feed = feed
        self._continuity = Continuity(settings.rate_hz, timestamped=settings.port is not None)
        self._link: Link | None = None
        self._samples: list[Sample] = []
        self._heard_s = time.monotonic()
        self._received = 0

    def run(self) -> None:
        while not self._feed.stop.is_set():
            if (light := self._feed.light) != self._feed.lit:
                self._connection.set_led(LED_COLOURS[light])
                self._feed.lit = light
            asked_s = time.monotonic()
            for reading in self._connection.receive():
                if isinstance(reading, Battery):
                    self._show_battery(reading)
                else:
                    self._take(reading)
            self._deliver()
            if asked_s - self._heard_s > GIVE_UP_AFTER_S:
                raise Unreachable(f"{self._settings.name} went silent. {WHY_UNREACHABLE}")

    def _take(self, sample: Sample) -> None:
        run = self._continuity.run
        admitted = self._continuity.admit(sample)
        if self._continuity.run != run:
            self._deliver()
            self._link = self._new_link()
        self._samples += admitted

    def _deliver(self) -> None:
        if self._link and self._samples:
            self._feed.deliver(self._link, np.array(self._samples, ACCEL_ROW))
            self._heard_s = time.monotonic()
            self._show_loss(len(self._samples))
            self._samples.clear()

    def _new_link(self) -> Link:
        setup = self._connection.setup
        return Link(
            source=self._settings.name,
            kind="accel",
            transport="serial" if self._settings.port else "ble",
            rate_hz=setup.rate_hz,
            scale=setup.scale(),
            details={
                "device": "WAX9",
                **self._connection.identity,
                "accel_range_g": setup.accel_range_g,
                "gyro_range_dps": setup.gyro_range_dps,
            },
        )

    def _show_battery(self, reading: Battery) -> None:
        self._feed.battery_percent = left_percent = battery.percent(reading.millivolts)
        self._feed.warn("battery", battery.warning(self._settings.name, left_percent))

    def _show_loss(self, received: int) -> None:
        self._received += received
        due = self._received + self._continuity.lost
        if due >= _LOSS_WINDOW_S * self._settings.rate_hz:
            loss = self._continuity.lost / due
            text = (
                f"{self._settings.name} is losing {loss:.0%} of its samples. "
                "Bring the station closer, turn its Wi-Fi off, or lower `rate_hz`."
            )
            self._feed.warn("loss", text if loss > _HEAVY_LOSS else None)
            self._received = self._continuity.lost = 0
