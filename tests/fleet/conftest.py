from contextlib import ExitStack

import pytest

from halsted_sim.site import READER, BareStation, ShippedBroker, wait_until_listening, write_fleet
from waiting import wait_for


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Two stations on one broker."""
    folder = tmp_path_factory.mktemp("site")
    with ExitStack() as stack:
        broker = stack.enter_context(ShippedBroker(folder / "broker", ["a", "b", "cart"]))
        broker.a, broker.b = stations = [
            stack.enter_context(BareStation(folder / name, name, broker.login(name), broker.certificates))
            for name in "ab"
        ]
        for station in stations:
            wait_for(lambda station=station: station.broker.connected)
            wait_until_listening(station.config.web.port)
        broker.fleet = write_fleet(folder / "fleet.toml", broker.login(READER), stations)
        broker.only_a = write_fleet(folder / "a.toml", None, stations[:1])
        yield broker
