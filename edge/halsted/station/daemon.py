"""A station joined to its broker."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from halsted.station.broker import Broker
from halsted.station.config import StationConfig
from halsted.station.courier import Courier
from halsted.station.remote import Remote
from halsted.station.station import Station


@contextmanager
def running_station(config: StationConfig, *, daemon: bool) -> Iterator[Station]:
    """On the way out it stops any recording, scores it, and gives the broker a moment to take the result."""
    broker = Broker(config.mqtt, config.name) if config.mqtt else None
    with ExitStack() as stack:
        station = Station(config)
        if broker:
            courier = Courier(station.outbox, broker)
            stack.callback(broker.close)
            stack.callback(courier.close)
            _Announcer(station, broker, courier)
            if daemon:
                Remote(station, broker)
            broker.open()
        stack.callback(station.close)
        station.open(resume=daemon)
        yield station


class _Announcer:
    """Publishes the status when it changes, and the running values as they come."""

    def __init__(self, station: Station, broker: Broker, courier: Courier) -> None:
        self._station = station
        self._broker = broker
        self._courier = courier
        self._published = ""
        broker.on_connect.append(self._forget)
        station.on_tick = self._publish_status
        station.on_live.append(
            lambda live: broker.publish("live", live.model_dump_json(by_alias=True), qos=0)
        )

    def _forget(self) -> None:
        self._published = ""

    def _publish_status(self) -> None:
        status = self._station.status()
        if self._courier.problem:
            status["problems"].append(self._courier.problem)
        text = json.dumps(status)
        if text != self._published and self._broker.publish("status", text, retain=True) is not None:
            self._published = text
