import errno
import os
import subprocess
import sys
import termios
import time
from contextlib import closing

import numpy as np
import pytest
import serial

from halsted_sim.terminal import Terminal
from halsted_sim.timing import Delivery
from halsted_sim.wax9.memory import Memory
from halsted_sim.wax9.serial_emulator import Wax9Emulator
from waiting import wait_for
from wax9_rig import Driver, address, assert_replays, failure_of, motion


@pytest.fixture
def port(tmp_path):
    return tmp_path / "wax9"


@pytest.fixture
def emulator(port):
    with Wax9Emulator(port, motion(), address=address()) as emulator:
        yield emulator


@pytest.mark.parametrize(
    ("firmware", "rate_hz", "accel_range_g", "gyro_range_dps"),
    [("3.2", 50, 8, 2000), ("3.3", 400, 2, 250), ("3.4", 100, 4, 500)],
)
def test_whatever_the_unit_was_left_in_it_replays_the_motion(
    port, firmware, rate_hz, accel_range_g, gyro_range_dps
):
    source = motion(rate_hz)
    left_in = Memory(rate_hz=7, accel_range_g=16, gyro_on=0, data_mode=128, sleep_mode=2)
    ranges = {"accel_range_g": accel_range_g, "gyro_range_dps": gyro_range_dps}
    with Wax9Emulator(port, source, drift_ppm=100, firmware=firmware, saved=left_in) as emulator:
        emulator.conditions.first_counter = 65530
        emulator.conditions.ticks_offset = -30_000
        with Driver(port=port, rate_hz=rate_hz, **ranges) as driver:
            driver.wait_for_more(rate_hz // 2 + 5)
        wait_for(lambda: not emulator.device.streaming)
    assert_replays(driver, source, emulator.clocks[0])
    assert driver.links[0].details.items() >= {"firmware": firmware, **ranges}.items()
    assert emulator.device.saved.sleep_mode == 1
    assert driver.feed.battery_percent == 90


def test_a_unit_that_runs_on_usb_power_keeps_its_sleep_mode(port):
    with Wax9Emulator(port, motion(), saved=Memory(sleep_mode=0)) as emulator:
        emulator.conditions.on_usb = True
        with Driver(port=port) as driver:
            driver.wait_for_more(3)
    assert emulator.device.saved.sleep_mode == 0


def test_a_stream_left_running_by_a_crash_is_not_recorded(emulator, port):
    with serial.Serial(str(port)) as crashed:
        crashed.write(b"ECHO 1\rDATAMODE 1|RATE X 400\rSTREAM\r")
        wait_for(lambda: crashed.in_waiting > 1000)
    with Driver(port=port, address=address().lower()) as driver:
        driver.wait_for_more(10)
    assert_replays(driver, motion(), emulator.clocks[1])


def test_corrupt_frames_cost_only_themselves(emulator, port):
    with Driver(port=port, rate_hz=200) as driver:
        driver.wait_for_more(5)
        whole = (1, 0)
        emulator.conditions.damage.extend([(1, 0x10), whole, (3, 0x02), whole, (4, 0x20), whole, (8, 0x10)])
        wait_for(lambda: not emulator.conditions.damage and driver.rows["counter"][-1] > 60)
        taken = emulator.clocks[0].taken_by(time.monotonic_ns())
        wait_for(lambda: driver.rows["counter"][-1] > taken)
    assert len(driver.links) == 1
    assert sorted(np.diff(driver.rows["counter"]))[-5:] == [1, 2, 2, 2, 2]


def test_a_counter_that_begins_again_is_a_new_link(emulator, port):
    with Driver(port=port) as driver:
        driver.wait_for_more(10)
        line = os.open(port, os.O_WRONLY | os.O_NOCTTY)
        os.write(line, b"STREAM\r")
        os.close(line)
        wait_for(lambda: len(driver.links) == 2)
    second = [rows for link, rows in driver.deliveries if link is driver.links[1]]
    assert list(second[0]["counter"][:2]) == [1, 2]


def test_heavy_loss_is_a_warning(port):
    lossy = Delivery(loss=0.4)
    with Wax9Emulator(port, motion(), delivery=lossy), Driver(port=port) as driver:
        (warning,) = wait_for(lambda: driver.feed.health().warnings)
    assert "wrist is losing" in warning
    assert len(driver.links) == 1


def test_silence_shows_in_the_status_and_then_fails(emulator, port):
    with Driver(port=port) as driver:
        driver.wait_for_more(3)
        emulator.conditions.stalled = True
        wait_for(lambda: driver.feed.health().state == "silent")
        assert "went silent" in driver.failure()


def test_it_comes_back_after_a_reboot_and_after_leaving_the_range(emulator, port):
    with Driver(port=port) as first:
        first.wait_for_more(3)
        emulator.conditions.in_range = False
        assert str(port) in first.failure()
    wait_for(lambda: not port.is_symlink())
    assert "rfcomm bind" in failure_of(port=port)
    emulator.conditions.in_range = True
    wait_for(port.exists)
    with Driver(port=port) as second:
        second.wait_for_more(3)
        emulator.conditions.crashed = True
        second.failure()
    assert first.links[0].id != second.links[0].id
    assert second.rows["counter"][0] == 1


def test_a_flat_battery_warns_and_is_then_named_as_the_cause(emulator, port):
    emulator.conditions.battery_mv = 3200
    with Driver(port=port) as driver:
        assert "its battery was flat" in driver.failure()
        assert "about to switch off" in driver.feed.health().warnings[0]


def test_a_neighbours_unit_is_left_as_it_was(emulator, port):
    assert f"is {address()}, but wrist is {address(1)}" in failure_of(port=port, address=address(1))
    assert (emulator.device.saved, emulator.clocks) == (Memory(), [])


def test_a_setting_that_does_not_stick_is_refused(emulator, port):
    emulator.conditions.stuck = frozenset({"accel_range_g"})
    assert "accel_range_g is 8, not 2" in failure_of(port=port, accel_range_g=2)
    assert not emulator.clocks


def test_a_port_in_use_is_left_alone(emulator, port):
    with Driver(port=port) as driver:
        driver.wait_for_more(3)
        assert "in use by another program" in failure_of(port=port)
        driver.wait_for_more(3)
    assert_replays(driver, motion(), emulator.clocks[0])


def test_another_kind_of_device_is_told_from_no_answer(port):
    with closing(Terminal(port)) as terminal:
        with Driver(port=port) as driver:
            assert terminal.read(30) == b"\rSETTINGS\r"
            terminal.write(b"ERROR016BC2\r")
            assert "wrong port" in driver.failure()
        silence = failure_of(port=port)
    assert all(cause in silence for cause in ("not found", "flat battery", "shipping mode", "charging"))


def test_a_plain_file_is_not_a_port(port):
    port.touch()
    assert "not a working serial port" in failure_of(port=port)


@pytest.mark.parametrize(
    ("code", "text"), [(errno.EHOSTDOWN, "out of range"), (errno.EHOSTUNREACH, "Bluetooth is")]
)
def test_a_failed_rfcomm_call_is_not_blamed_on_the_port(emulator, port, monkeypatch, code, text):
    def refuse(_):  # no pseudo-terminal fails this way
        raise serial.SerialException(code, os.strerror(code))

    monkeypatch.setattr(serial.Serial, "open", refuse)
    assert text in failure_of(port=port)


def test_a_call_that_ends_while_the_port_is_set_up_is_a_link_that_is_down(emulator, port, monkeypatch):
    def hang_up(*_):  # no pseudo-terminal does so at this very moment
        raise termios.error(errno.EIO, os.strerror(errno.EIO))

    monkeypatch.setattr(termios, "tcflush", hang_up)
    assert "is down" in failure_of(port=port)


FORBIDDEN = """
import os, sys
from halsted.devices.feed import Feed
from halsted.devices.wax9.driver import stream
from halsted.devices.wax9.settings import Wax9Settings
settings = Wax9Settings(name="wrist", port=sys.argv[1])
assert "bleak" not in sys.modules
if os.geteuid() == 0:
    os.seteuid(65534)
stream(settings, Feed(print))
"""


def test_a_missing_permission_is_named_and_serial_needs_no_bleak(emulator, port):
    port.chmod(0)
    run = subprocess.run([sys.executable, "-c", FORBIDDEN, port.resolve()], capture_output=True, text=True)
    assert "usermod -aG dialout" in run.stderr
