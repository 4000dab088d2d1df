"""The emulator must be as awkward as the device, or the driver's tests prove little."""

import numpy as np
import pytest

from halsted.devices.wax9.protocol import Battery, PacketReader, Sample
from halsted.trial import AccelStream
from halsted_sim.timing import BleDelivery
from halsted_sim.wax9 import gatt
from halsted_sim.wax9.console import Console
from halsted_sim.wax9.device import Device
from halsted_sim.wax9.memory import Memory
from wax9_rig import motion

RATE = "0000000a-0008-a8ba-e311-f48c90364d99"


class Bench:
    """A device on a clock that the test moves."""

    def __init__(self, source=None, radio="classic", **options):
        self.device = Device(source or motion(), **options)
        self.device.radio = radio
        self.now_ns = 10**12
        self._console = Console(self.device)
        self.wait(0)

    def wait(self, seconds):
        self.now_ns += round(seconds * 1e9)
        return self.device.advance(self.now_ns)

    def say(self, text, seconds=0):
        self._console.receive(text.encode(), self.now_ns)
        return b"".join(packet.data for packet in self.wait(seconds))

    def write(self, uuid, data):
        gatt.write(self.device, uuid, data, self.now_ns)


def samples(data):
    return [reading for reading in PacketReader().read(data, 0) if isinstance(reading, Sample)]


def test_the_settings_block_is_exact():
    assert Bench().say("settings\r\n") == (
        b"WAX9, HW: 1.0, FW: 3.2, CS: CC2564\r\nID: 65535\r\nNAME: WAX9-0883, PIN: 0000\r\n"
        b"MAC: 00:17:E9:00:08:83\r\nACCEL: 1, 200, 8\r\nGYRO: 1, 200, 2000\r\nMAG: 1, 10\r\nRATEX: 50\r\n"
        b"DATA MODE: 0\r\nSLEEP MODE:1\r\nINACTIVE:300sec, 0sec\r\n"
    )
    assert Bench(firmware="3.3").say("SETTINGS\r").endswith(b"0sec\r\nTHRESHOLD:0\r\n")


@pytest.mark.parametrize(
    ("line", "reply"),
    [
        ("STOP", b"ERROR: Unknown command\r\n"),
        ("RATE  X 1", b"ERROR: Unknown command\r\n"),
        ("THRESHOLD 1", b"ERROR: Unknown command\r\n"),
        ("RATE X 0 0 75", b"RATEX: 75\r\n"),
        ("RATE X 400|DATAMODE 1", b"RATEX: 200\r\nDATA MODE: 1!\r\n"),
        ("DATAMODE 1|RATE X 900", b"RATEX: 400\r\n"),
        ("RATE A 1,7:16", b"ACCEL: 1, 7, 16\r\n"),
        ("RATE G 0|CLEAR", b"GYRO: 1, 200, 2000\r\n"),
        ("DEVICE=42", b"NAME: WAX9-00042,"),
        ("SETTINGS" + " " * 55 + "|RATE X 99", b"RATEX: 50\r\n"),
        ("NAME=Left", b"NAME: Left\r\n"),
        ("PIN", b"PIN: 0000\r\n"),
        ("LED 4", b"LED: 4\r\n"),
        ("ECHO 1\rHELP", b"ECHO: 1\r\nCOMMANDS:\r\n"),
        ("SAMPLE", b"PresPa,Ia\r\n0,"),
    ],
)
def test_commands(line, reply):
    assert reply in Bench().say(f"{line}\r")


def test_the_makers_start_up_string_gives_a_binary_stream():
    data = Bench().say("\r\nRATE X 1 50\r\nDATAMODE 1\r\nSTREAM\r\n", 1.99)
    assert data.startswith(b"WAX9, HW")
    assert [sample.counter for sample in samples(data)] == list(range(1, 101))
    assert set(np.diff([sample.device_ticks for sample in samples(data)])) == {1310, 1312}
    assert PacketReader().read(data, 0).count(Battery(4100)) == 2


def test_any_line_stops_a_stream_in_half_a_packet():
    bench = Bench(saved=Memory(data_mode=1))
    bench.say("STREAM=1\r", 1)
    tail = bench.say("\r", 1)
    assert tail.startswith(b"\xc0\x39")
    assert not samples(tail)


def test_text_modes():
    bench = Bench()
    bench.device.conditions.first_counter = 32767
    lines = bench.say("STREAM\r", 0.99).splitlines()
    assert [line.split(b",")[0] for line in lines[:2]] == [b"32767", b"-32768"]
    assert sorted(line.count(b",") for line in lines) == [9] * 49 + [13]
    long_lines = Bench(saved=Memory(data_mode=128)).say("STREAM\r", 1).splitlines()
    assert {line.count(b",") for line in long_lines} == {13}
    assert Bench(saved=Memory(data_mode=129)).say("STREAM\r", 1) == b""
    assert Bench(saved=Memory(rate_hz=0)).say("STREAM\r", 1) == b""


def test_a_stall_gives_a_late_burst_and_then_a_gap():
    bench = Bench(saved=Memory(data_mode=1))
    bench.device.conditions.stalled = True
    assert bench.say("STREAM\r", 2.99) == b""
    bench.device.conditions.stalled = False
    *burst, after = (sample.counter for sample in samples(bench.say("", 0.02)))
    assert burst == list(range(1, len(burst) + 1))
    assert 70 <= len(burst) <= 73
    assert after == 151


def test_counts_are_14_bit_clipped_and_a_slow_magnetometer_repeats():
    bench = Bench(motion(size=3), saved=Memory(data_mode=1, accel_range_g=2))
    found = samples(bench.say("STREAM\r", 1.99))
    accel = np.array([sample.accel for sample in found])
    assert (accel.min(), accel.max(), (accel % 4).max()) == (-32768, 32764, 0)
    assert len({sample.mag for sample in found}) == 20


def test_a_still_unit_hibernates_in_mid_stream():
    still = AccelStream(time_s=np.zeros(1), rate_hz=50, accel_g=np.array([[0, 0, 1.0]]))
    for source, sleep_mode, awake in [(still, 2, False), (still, 1, True), (motion(), 2, True)]:
        bench = Bench(source, saved=Memory(sleep_mode=sleep_mode, inactive_s=3))
        bench.say("STREAM\r", 4)
        assert bench.device.streaming == awake


def test_shipping_mode_ends_when_usb_is_plugged_and_unplugged():
    bench = Bench(saved=Memory(sleep_mode=4))
    reachable = []
    for on_usb in (False, True, False):
        bench.device.conditions.on_usb = on_usb
        bench.wait(0)
        reachable.append(bench.device.reachable(bench.now_ns + 10**9))
    assert reachable == [False, False, True]


def test_ble_writes_need_the_exact_width_and_last_only_once_saved():
    bench = Bench(radio="ble")
    with pytest.raises(gatt.AttError, match="13"):
        bench.write(RATE, bytes(3))
    bench.write(RATE, b"\x00\x01")
    bench.write(RATE, b"\x32")
    assert bench.device.memory.rate_hz == 0x132
    bench.write(gatt.COMMAND, b"\x05\x00")
    bench.write(RATE, b"\x0a\x00")
    bench.write(gatt.COMMAND, b"\x02\x00")
    bench.wait(1)
    assert (bench.device.radio, bench.device.memory.rate_hz) == (None, 200)


def test_the_counter_runs_on_during_a_pause():
    bench, counters = Bench(radio="ble"), []
    for command, seconds in [(1, 0.03), (6, 0.2), (7, 0.02), (3, 1)]:
        bench.write(gatt.COMMAND, bytes([command, 0]))
        counters += [packet.data[0] for packet in bench.wait(seconds)]
    assert counters == [1, 2, 13]


@pytest.mark.parametrize(("rate_hz", "fewest", "most"), [(50, 495, 501), (400, 1700, 3100)])
def test_ble_comes_in_bursts_and_has_a_ceiling(rate_hz, fewest, most):
    saved = Memory(data_mode=1, rate_hz=rate_hz)
    bench = Bench(radio="ble", saved=saved, delivery=BleDelivery(jitter_ms=0))
    bench.write(gatt.COMMAND, b"\x01\x00")
    arrivals = [packet.arrival_ns for packet in bench.wait(10) if packet.channel == "sample"]
    assert fewest <= len(arrivals) <= most
    assert np.mean(np.diff(arrivals) < 2e6) > 0.3
