import time

import pytest

from aurora_rig import Driver, poses
from halsted_sim.aurora.tools import Sensor, Tool
from halsted_sim.terminal import Terminal
from waiting import wait_for


def test_faults_while_tracking_are_named(emulate, running):
    """Side by side, since each takes the driver's 2 s of patience."""
    faults = {
        "stopped answering": lambda emulator: setattr(emulator, "silent", True),
        "and its power": lambda emulator: emulator.power_cycle(),
        "repeats one frame": lambda emulator: setattr(emulator.firmware, "frozen", True),
        "generator is disconnected": lambda emulator: setattr(emulator.firmware, "has_generator", False),
        "replies arrive damaged": lambda emulator: emulator.damage_replies(*[20] * 5000),
    }
    emulators = [emulate(name=f"aurora{n}") for n in range(len(faults))]
    drivers = [running(Driver(emulator.path)) for emulator in emulators]
    for fault, emulator, driver in zip(faults.values(), emulators, drivers, strict=True):
        driver.more_rows("aurora-1", 1)
        fault(emulator)
    for message, driver in zip(faults, drivers, strict=True):
        assert message in driver.failure()
    wait_for(lambda: all(emulator.firmware.mode != "tracking" for emulator in emulators[1:]))


def test_no_field_generator_at_the_start(emulate, drive):
    emulate().firmware.has_generator = False
    assert "the field generator is unplugged" in drive().failure()


def test_the_only_tool_needs_a_definition(emulate, drive):
    emulate({4: Tool([Sensor(poses())], has_memory=False)})
    assert "socket 4 cannot be used: it cannot initialise the tool" in drive().failure()


@pytest.fixture
def other_device(tmp_path):
    terminal = Terminal(tmp_path / "aurora")
    yield terminal
    terminal.close()


def test_a_port_that_chatters_is_not_an_aurora(other_device, drive):
    driver = drive()
    wait_for(lambda: other_device.write(b"$GPGGA,,,,,,0,00,,,M,,M,,*66\r\n" * 4) or driver.error)
    assert "is not an Aurora: it sends other data" in driver.error
    assert "`port`" in driver.error


def test_a_polaris_is_not_an_aurora(emulate, drive):
    emulate().firmware.product = "Polaris"
    assert "is not an Aurora: it calls itself 'Polaris Control Firmware'" in drive().failure()


def test_a_mute_port_is_shown_early_and_given_the_full_reset_time(other_device, drive):
    began_s, driver = time.monotonic(), drive()
    assert "Nothing answers" in wait_for(driver.warnings)
    assert driver.error is None
    assert "Nothing answers" in driver.failure()
    assert "`port`" in driver.error
    assert time.monotonic() - began_s > 12
    assert not driver.warnings()


@pytest.mark.parametrize(("slow", "last_heard"), [("reset_s", []), ("tool_setup_s", [b"PINIT"])])
def test_stop_does_not_wait_for_the_device(emulate, slow, last_heard):
    emulator = emulate(**{slow: 600})
    with Driver(emulator.path) as driver:
        wait_for(lambda: driver.warnings() or any(line[:5] == b"PINIT" for line in list(emulator.commands)))
    assert driver.error is None  # so it did not sit out its time limit
    assert [line[:5] for line in emulator.commands][-1:] == last_heard
