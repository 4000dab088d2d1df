"""The real bleak, against a fake BlueZ on a private bus."""

import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from halsted.devices.wax9.discovery import Found, discover
from halsted.errors import DeviceError
from halsted_sim.timing import BleDelivery
from halsted_sim.wax9.bus import private_bus
from halsted_sim.wax9.device import Device
from halsted_sim.wax9.fake_bluez import FakeBluez
from halsted_sim.wax9.memory import Memory
from waiting import wait_for
from wax9_rig import Driver, address, assert_replays, failure_of, motion


@pytest.fixture
def bus(monkeypatch):
    # A socket's path must be short, which tmp_path may not be.
    with tempfile.TemporaryDirectory() as folder, private_bus(Path(folder)) as bus_address:
        monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", bus_address)
        yield bus_address


@pytest.fixture
def units():
    left_in = {"rate_hz": 300, "accel_range_g": 2, "gyro_on": 0, "sleep_mode": 3}
    return [
        Device(motion(seed=n), address=address(n), delivery=BleDelivery(n), saved=Memory(**left_in))
        for n in range(4)
    ]


@pytest.fixture
def bluez(bus, units):
    with FakeBluez(bus, units, advert_s=0.05) as bluez:
        yield bluez


def touched(bluez):
    return {address for _, address in bluez.calls if address}


def test_three_units_stream_at_once_and_the_neighbours_is_left_alone(bus, units):
    units[0].conditions.first_counter = 65530
    with FakeBluez(bus, units, advert_s=0.2) as bluez, ExitStack() as stack:
        drivers = [stack.enter_context(Driver(f"unit{n}", address=address(n))) for n in range(3)]
        for driver in drivers:
            wait_for(lambda driver=driver: driver.feed.battery_percent == 90)
    for number, (driver, unit) in enumerate(zip(drivers, units, strict=False)):
        assert_replays(driver, motion(seed=number), unit.clocks[0])
        assert (driver.links[0].transport, driver.links[0].details["firmware"]) == ("ble", "3.2")
        assert (unit.radio, unit.streaming, unit.saved.sleep_mode) == (None, False, 1)
        assert [call for call, to in bluez.calls if to == unit.address][-2:] == ["WriteValue", "Disconnect"]
    assert address(3) not in touched(bluez)


def test_an_absent_unit_holds_up_no_other_and_shows_while_it_is_sought(bus, units):
    units[0].conditions.on_usb = True
    with FakeBluez(bus, units) as bluez, Driver(address=address(0)) as absent:
        wait_for(lambda: bluez.scanners)
        with Driver(address=address(1)) as present:
            present.wait_for_more(3)
        problem = wait_for(lambda: absent.feed.health().problem)
        assert all(cause in problem for cause in ("not found", "flat battery", "shipping mode", "charging"))
        units[0].conditions.on_usb = False
        absent.wait_for_more(3)
        assert absent.feed.health().problem is None


def test_the_search_ends_in_an_error(bluez, monkeypatch):
    monkeypatch.setattr("halsted.devices.wax9.ble._SCAN_S", 0.01)
    assert "was not found" in failure_of(address=address(9))
    assert not touched(bluez)


def test_it_stops_in_mid_scan_and_in_mid_connection(bluez, units):
    bluez.connect_s = 600
    with Driver(address=address(9)):
        wait_for(lambda: bluez.scanners)
    assert not bluez.scanners
    with Driver(address=address()):
        wait_for(lambda: ("Connect", address()) in bluez.calls)
    assert bluez.calls[-1] == ("Disconnect", address())
    bluez.connect_s = 0
    with Driver(address=address()) as driver:
        driver.wait_for_more(3)


STATION = """
import sys
from halsted.devices.feed import Feed
from halsted.devices.wax9.driver import stream
from halsted.devices.wax9.settings import Wax9Settings
stream(Wax9Settings(name="other", address=sys.argv[1]), Feed(lambda link, rows: None))
"""


def test_a_link_is_taken_over_only_once_its_station_has_died(bluez, units):
    with subprocess.Popen([sys.executable, "-c", STATION, address()]) as station:
        try:
            wait_for(lambda: units[0].streaming)
            assert "in use by another station" in failure_of(address=address())
        finally:
            station.kill()
    with Driver(address=address(1)) as driver:
        driver.wait_for_more(3)
    assert (units[0].streaming, len(units[0].clocks)) == (True, 1)
    with Driver(address=address()) as driver:
        driver.wait_for_more(10)
    assert_replays(driver, motion(), units[0].clocks[1])


def test_reconnecting_after_reboots_gives_new_links_and_leaks_nothing(bluez, units):
    links, open_files = set(), []
    for _ in range(4):
        with Driver(address=address()) as driver:
            driver.wait_for_more(3)
            open_files.append(psutil.Process().num_fds())
            units[0].conditions.crashed = True
            assert "dropped" in driver.failure()
        links.add(driver.links[0].id)
        assert driver.rows["counter"][0] == 1
    assert len(links) == 4
    assert open_files[-1] <= open_files[0]


def test_a_silent_link_fails_and_is_dropped_though_no_command_gets_through(bluez, units):
    with Driver(address=address()) as driver:
        driver.wait_for_more(3)
        units[0].conditions.stalled = True
        assert "went silent" in driver.failure()
    assert units[0].radio is None


def test_a_flat_battery_is_named(bluez, units):
    units[0].conditions.battery_mv = 3200
    assert "its battery was flat" in failure_of(address=address())


def test_bluetooth_may_go_off_in_mid_stream_and_come_back(bluez):
    with Driver(address=address()) as driver:
        driver.wait_for_more(3)
        bluez.powered = False
        assert "dropped" in driver.failure()
    assert failure_of(address=address()).startswith(("Bluetooth is powered off", "Bluetooth is blocked"))
    bluez.powered = True
    with Driver(address=address()) as driver:
        driver.wait_for_more(3)


@pytest.mark.parametrize(
    ("fault", "value", "text"),
    [
        ("has_adapter", False, "no Bluetooth adapter"),
        ("forbidden", True, "usermod -aG bluetooth"),
        ("connect_error", "br-connection-profile-unavailable", "bluetoothctl remove"),
        ("connect_error", "Software caused connection abort", "Connecting to wrist"),
        ("services", {}, "is not a WAX9"),
    ],
)
def test_each_fault_has_its_own_words(bluez, units, fault, value, text):
    setattr(bluez, fault, value)
    assert text in failure_of(address=address())
    assert units[0].radio is None


def test_a_setting_that_does_not_stick_is_refused(bluez, units):
    units[0].conditions.stuck = frozenset({"accel_range_g"})
    assert "accel_range_g is 2, not 8" in failure_of(address=address())
    assert (units[0].radio, units[0].clocks) == (None, [])


def test_without_the_bluetooth_service(bus):
    assert "service is not running" in failure_of(address=address())


def test_without_any_bus():
    assert "service is not running" in failure_of(address=address())


def test_discovery_lists_advertising_wax9s_and_connects_to_none(bluez, units):
    units[1].memory.name = "Headphones"
    units[2].conditions.in_range = False
    wanted = [Found(units[n].name, address(n), rssi=-50 - 5 * n) for n in (0, 3)]
    wait_for(lambda: [found for found in discover(0.2) if not found.port] == wanted)
    assert not touched(bluez)
    bluez.forbidden = True
    with pytest.raises(DeviceError, match="may not use Bluetooth"):
        discover(0.2)


def test_flashing_the_led_does_not_interrupt_the_stream(bluez, units):
    with Driver(address=address()) as driver:
        driver.wait_for_more(10)
        driver.feed.flash_until_s = time.monotonic() + 3
        for colour in (7, 0, -1):
            wait_for(lambda colour=colour: units[0].led == colour)
        driver.wait_for_more(10)
    assert_replays(driver, motion(), units[0].clocks[0])
