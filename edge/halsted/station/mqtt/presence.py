"""All that a station does on its broker."""

import json
from collections.abc import Callable
from typing import Any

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
        self._published = ""
        broker.on_connect.append(self._forget)
        station.on_tick.append(self._publish_status)
        station.on_live.append(
            lambda live: broker.publish("live", live.model_dump_json(by_alias=True), qos=0)
        )

    @property
    def problem(self) -> str | None:
        return self._courier.problem

    def open(self, *, take_requests: bool) -> None:
        if take_requests:
            Remote(self._station, self._broker)
        self._broker.open()

    def close(self) -> None:
        self._courier.close()
        self._broker.close()

    def _forget(self) -> None:
        self._published = ""

    def _publish_status(self) -> None:
        text = json.dumps(self._status())
        if text != self._published and self._broker.publish("status", text, retain=True) is not None:
            self._published = text
