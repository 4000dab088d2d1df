"""All that a station does on its broker."""

from collections.abc import Callable
from typing import Any

from halsted.scoring.public import public_json
from halsted.station.mqtt.broker import Broker
from halsted.station.mqtt.courier import Courier
from halsted.station.mqtt.remote import Remote
from halsted.station.station import Station


class Presence:
    """Publishes results, the status when it changes, and the running values as they come."""

    def __init__(self, station: Station, broker: Broker, status: Callable[[], dict[str, Any]]) -> None:
        self._station = station
        self._broker = broker
        self._courier = Courier(station.outbox, broker)
        self._status = status
        self._published = 0, b""
        station.on_tick.append(self._publish_status)
        station.on_live.append(lambda live: broker.publish("live", public_json(live), qos=0))

    @property
    def problem(self) -> str | None:
        return self._broker.problem or self._courier.problem

    def open(self, *, take_requests: bool) -> None:
        if take_requests:
            Remote(self._station, self._broker)
        self._broker.open()

    def close(self) -> None:
        self._courier.close()
        self._broker.close()

    def _publish_status(self) -> None:
        """Again on each connection, since the broker may have lost it."""
        now = self._broker.connections, public_json(self._status())
        if now != self._published and self._broker.publish("status", now[1], retain=True):
            self._published = now
