"""A station joined to its broker and its page."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from halsted.station.config import StationConfig
from halsted.station.mqtt.broker import Broker
from halsted.station.mqtt.presence import Presence
from halsted.station.station import Station
from halsted.station.systemd import notify
from halsted.station.web.host import Page
from halsted.station.web.operations import operations


@contextmanager
def running_station(config: StationConfig, *, daemon: bool) -> Iterator[Station]:
    """On the way out it stops any recording, scores it, and gives the broker a moment to take the result."""
    broker = Broker(config.mqtt, config.name) if config.mqtt else None
    with ExitStack() as stack:
        station = Station(config)
        page = Page(config) if daemon else None

        def status() -> dict[str, Any]:
            own = station.status()
            own["problems"] += [part.problem for part in (presence, page) if part and part.problem]
            return own

        presence = Presence(station, broker, status) if broker else None
        if presence:
            stack.callback(presence.close)
        stack.callback(station.close)
        station.open(resume=daemon)
        if presence:  # only now, or a request could start a trial ahead of the case that is to be resumed
            presence.open(take_requests=daemon)
        if page:
            page.open(operations(station, status))
            stack.callback(page.close)
        if daemon:
            station.on_tick.append(lambda: notify("WATCHDOG=1") if station.making_progress else None)
            stack.callback(notify, "STOPPING=1")
            notify("READY=1")
        yield station
