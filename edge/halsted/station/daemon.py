"""A station joined to its broker and its page."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from halsted.station.broker import Broker
from halsted.station.config import StationConfig
from halsted.station.courier import Courier
from halsted.station.remote import Remote
from halsted.station.station import Station
from halsted.station.web.host import Page
from halsted.station.web.operations import operations


@contextmanager
def running_station(config: StationConfig, *, daemon: bool) -> Iterator[Station]:
    """On the way out it stops any recording, scores it, and gives the broker a moment to take the result."""
    broker = Broker(config.mqtt, config.name) if config.mqtt else None
    with ExitStack() as stack:
        station = Station(config)
        courier = Courier(station.outbox, broker) if broker else None
        page = Page(config) if daemon else None

        def status() -> dict[str, Any]:
            own = station.status()
            own["problems"] += [part.problem for part in (courier, page) if part and part.problem]
            return own

        if broker and courier:
            stack.callback(broker.close)
            stack.callback(courier.close)
            _Announcer(station, broker, status)
            if daemon:
                Remote(station, broker)
            broker.open()
        stack.callback(station.close)
        station.open(resume=daemon)
        if page:
            page.open(operations(station, status))
            stack.callback(page.close)
        yield station


class _Announcer:
    """Publishes the status when it changes, and the running values as they come."""

    def __init__(self, station: Station, broker: Broker, status: Callable[[], dict[str, Any]]) -> None:
        self._broker = broker
        self._status = status
        self._published = ""
        broker.on_connect.append(self._forget)
        station.on_tick = self._publish_status
        station.on_live.append(
            lambda live: broker.publish("live", live.model_dump_json(by_alias=True), qos=0)
        )

    def _forget(self) -> None:
        self._published = ""

    def _publish_status(self) -> None:
        text = json.dumps(self._status())
        if text != self._published and self._broker.publish("status", text, retain=True) is not None:
            self._published = text
