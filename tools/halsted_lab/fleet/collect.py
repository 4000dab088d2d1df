"""One round of collecting: results and erasures first, then the recordings."""

import fcntl
from contextlib import suppress
from pathlib import Path

from halsted.durable import make_folder
from halsted.errors import HalstedError
from halsted.library import Library
from halsted.library.library import INDEX
from halsted.scoring.replay import Replay
from halsted_lab.fleet.client import Client, Unreachable, described, each_station, logged_in, printable
from halsted_lab.fleet.copies import Changed, Copy
from halsted_lab.fleet.ledger import Ledger
from halsted_lab.fleet.listener import Listener
from halsted_lab.fleet.outcome import Collected, Glimpse
from halsted_lab.fleet.settings import Address, Fleet

MAX_PAGES = 10_000


def collect(fleet: Fleet, collection: Path) -> tuple[list[Collected], list[str]]:
    """What came of each station, and the problems that are no station's."""
    make_folder(collection)
    with (collection / ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise HalstedError(f"Another `halsted collect` is at work in {collection}.") from None
        return _round(fleet, collection)


def _round(fleet: Fleet, collection: Path) -> tuple[list[Collected], list[str]]:
    stations: dict[str, Collected] = {}
    problems = []

    def station(name: str) -> Collected:
        if name not in stations:
            stations[name] = Collected(name, Ledger(collection, name))
        return stations[name]

    for name in (*fleet.stations, *(path.name for path in collection.glob("results/[!.]*/"))):
        station(name)
    if fleet.mqtt:
        try:
            Listener(fleet.mqtt, collection, station).visit()
        except HalstedError as error:
            problems.append(str(error))
    each_station(lambda one: _visit(one, fleet.stations.get(one.name), collection), stations.values())
    if (collection / INDEX).exists() and any(one.erased for one in stations.values()):
        library = Library([collection])  # `halsted browse` left it, and it holds ids
        library.refresh()
        library.purge()
    return sorted(stations.values(), key=lambda one: one.name), problems


def _visit(station: Collected, address: Address | None, collection: Path) -> None:
    try:
        if address:
            station.reached = False
            with logged_in(station.name, address) as client:
                station.reached = True
                station.show(client.get(Glimpse, "/api/status"))
                _catch_up(station, client)
                _fetch_all(station, client, collection)
    except (HalstedError, OSError) as error:
        is_off = isinstance(error, Unreachable) and not station.reached and station.availability != "online"
        if is_off:  # a cart that is unplugged is no fault
            station.why_not_reached = described(error)
        else:
            station.problems.append(described(error))
    # Last, so that a rating made here has followed a reassignment before the earlier participant is erased.
    for erasure in station.ledger.erasures():
        try:
            station.ledger.add(erasure)  # in case that was cut short
            station.erased += Copy(collection, station.name, erasure.recording).erase(erasure)
        except (HalstedError, OSError) as error:
            station.problems.append(f"{erasure.recording} is not yet erased: {described(error)}")


def _catch_up(station: Collected, client: Client) -> None:
    for _ in range(MAX_PAGES):
        if not station.ledger.take(client.post(Replay, "/api/do/replay", {"cursor": station.ledger.cursor})):
            return


def _fetch_all(station: Collected, client: Client, collection: Path) -> None:
    def count(size_bytes: int) -> None:
        station.fetched_bytes += size_bytes

    for recording, stamp in sorted(client.get(dict[str, str], "/api/collect").items()):
        try:
            copy, known = Copy(collection, station.name, recording), station.ledger.erasure(recording)
            if copy.stamp == stamp or (known and known.revision is None):
                continue
            with suppress(Changed):  # it is being scored or rated, and the next round takes it
                if erasure := copy.fetch(client, count):
                    station.ledger.add(erasure.model_copy(update={"recording": recording}))
                station.fetched += 1
        except Unreachable:
            raise
        except (HalstedError, OSError) as error:
            station.problems.append(f"{printable(recording[:64])}: {described(error)}")
