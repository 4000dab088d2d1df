import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from halsted.devices.wax9 import battery
from halsted.devices.wax9.continuity import Continuity
from halsted.devices.wax9.protocol import (
    Battery,
    PacketReader,
    Sample,
    Setup,
    parse_notification,
    parse_settings,
    setup_for,
)
from halsted.devices.wax9.radio import why_off
from halsted.devices.wax9.settings import Wax9Settings
from halsted.errors import InputError
from halsted.settings import read_settings
from halsted_sim.wax9.packets import Measurement

SENSORS = (100, -24, 4052), (12, -61, 37), (-2078, 187, 3698)
COUNTS = "64 00 e8 ff d4 0f 0c 00 c3 ff 25 00 e2 f7 bb 00 72 0e"
FRAME = bytes.fromhex(f"c0 39 01 db dc 00 00 db dd 01 00 {COUNTS} c0")
SAMPLE = Sample(7, 192, 0x1DB00, *SENSORS)
BLOCK = (
    b"WAX9, HW: 1.0, FW: 3.2, CS: CC2564\r\nID: 65535\r\nNAME: WAX9-0883, PIN: 0000\r\n"
    b"MAC: 00:17:E9:00:08:83\r\nACCEL: 1, 200, 8\r\nGYRO: 1, 200, 2000\r\nMAG: 1, 10\r\nRATEX: 50\r\n"
    b"DATA MODE: 0\r\nSLEEP MODE:1\r\nINACTIVE:300sec, 0sec\r\n"
)


def read(*pieces):
    reader = PacketReader()
    return [reading for piece in pieces for reading in reader.read(piece, 7)]


def test_a_frame_reads_whole_bytewise_and_amid_other_bytes():
    assert read(FRAME) == [SAMPLE]
    assert read(*(bytes([byte]) for byte in FRAME)) == [SAMPLE]
    assert read(BLOCK + FRAME[:11] + FRAME + FRAME[:20]) == [SAMPLE]


def test_a_long_packet_is_a_sample_too():
    frame = b"\xc0\x39\x02" + FRAME[3:-1] + struct.pack("<HhI", 3900, 243, 101_325) + b"\xc0"
    assert read(frame) == [SAMPLE, Battery(3900)]


@pytest.mark.parametrize(
    "broken",
    [
        FRAME[:15] + FRAME[16:],
        FRAME[:15] + b"\0" + FRAME[15:],
        FRAME[:15] + b"\xdb" + FRAME[16:],  # an escape of nothing
        b"\xc0\x39\x02" + FRAME[3:],
        b"\xc0\x38" + FRAME[2:],
        FRAME[:-1] + b"x" * 5000,
    ],
)
def test_a_broken_frame_is_dropped_and_the_next_is_kept(broken):
    assert read(broken, FRAME) == [SAMPLE]


ESCAPE_HEAVY = st.sampled_from([0xC0, 0xDB, -0x2325, -0x2225, -0x3F25]) | st.integers(-(2**15), 2**15 - 1)


@given(st.lists(ESCAPE_HEAVY, min_size=9, max_size=9), st.booleans(), st.binary(), st.integers(0, 70))
def test_any_values_survive_any_noise_before_them(counts, long, noise, cut):
    frame = Measurement(0xDBC0, 0xDCDBDDDB, counts, 4000, long).serial(1)
    sample = read(noise + frame[:cut], frame[cut:])[-1 - long]
    assert (sample.counter, sample.device_ticks) == (0xDBC0, 0xDCDBDDDB)
    assert [*sample.accel, *sample.gyro, *sample.mag] == counts


def test_notifications():
    assert parse_notification(bytes.fromhex(f"01 00 {COUNTS}"), 7) == [Sample(7, 1, 0, *SENSORS)]
    assert parse_notification(struct.pack("<IhH", 101_325, 243, 3900), 7) == [Battery(3900)]
    assert parse_notification(bytes(19), 7) == []


@pytest.mark.parametrize(
    "reply",
    [
        BLOCK,
        FRAME[:9] + BLOCK + b"THRESHOLD:0\r\n",
        BLOCK.replace(b"sec, 0sec", b"sec").replace(b"MODE: 0", b"MODE: 0!"),
        BLOCK.replace(b"RATEX: 50", b"RATEX: 9") + BLOCK,
    ],
)
def test_settings_blocks(reply):
    block = parse_settings(reply)
    assert (block.address, block.firmware, block.data_mode) == ("00:17:E9:00:08:83", "3.2", 0)
    assert block.setup == Setup(1, 50, 1, 200, 8, 1, 200, 2000, 1, 10)


def test_a_block_cut_short_is_not_a_block():
    assert not any(parse_settings(BLOCK[:length]) for length in range(BLOCK.index(b"INACTIVE")))


def test_every_rate_gives_valid_sensor_rates_and_short_lines():
    for rate_hz in range(10, 401):
        setup = setup_for(Wax9Settings(name="a", port="p", rate_hz=rate_hz), found_sleep_mode=3)
        assert {setup.accel_rate_hz, setup.gyro_rate_hz} <= {200, 400, 800}
        assert setup.mag_rate_hz in (10, 20, 40, 80)
        assert max(map(len, setup.commands())) <= 63


def runs(counters, indexes, timestamped):
    continuity, found = Continuity(50, timestamped=timestamped), {}
    for counter, index in zip(counters, indexes, strict=True):
        ticks = (2 * (index * 32768 // 50) - 3000) % 2**32 if timestamped else 0  # wraps at the fourth
        for sample in continuity.admit(Sample(index * 20_000_000, counter, ticks, *SENSORS)):
            found.setdefault(continuity.run, []).append(sample.counter)
    return list(found.values())


@pytest.mark.parametrize("timestamped", [True, False])
@pytest.mark.parametrize(
    ("counters", "indexes", "wanted"),
    [
        ([65534, 65535, 0, 1], range(4), [[65534, 65535, 0, 1]]),
        ([0, 1, 90, 91], [0, 1, 90, 91], [[0, 1, 90, 91]]),
        ([1, 2, 2, 3], [0, 1, 1, 2], [[1, 2, 3]]),
        ([1, 2, 4099, 4, 5], range(5), [[1, 2, 4, 5]]),
        ([4097, 2, 3], range(3), [[2, 3]]),
        ([700, 701, 1, 2, 3], range(5), [[700, 701], [1, 2, 3]]),
    ],
    ids=["wrap", "gap", "repeat", "corrupt", "corrupt first", "restart"],
)
def test_continuity(counters, indexes, wanted, timestamped):
    assert runs(counters, indexes, timestamped) == wanted


def test_a_timestamp_shows_up_even_one_wrong_bit_and_a_restart_near_the_wrap():
    assert runs([0, 1, 3, 3, 4], range(5), timestamped=True) == [[0, 1, 3, 4]]
    assert runs([65530, 65531, 1, 2], range(4), timestamped=True) == [[65530, 65531], [1, 2]]


def test_battery():
    assert [battery.percent(mv) for mv in (3000, 3300, 4200, 4300)] == [0, 0, 100, 100]
    assert battery.warning("left", 60) is None
    assert "low (15%)" in battery.warning("left", 15)
    assert "flat" in battery.warning("left", 0)


@pytest.mark.parametrize(
    ("kind", "hard", "soft", "fix"),
    [("bluetooth", 0, 1, "rfkill unblock"), ("bluetooth", 1, 1, "switch"), ("wlan", 0, 1, "power on")],
)
def test_blocked_bluetooth_is_told_from_powered_off(tmp_path, kind, hard, soft, fix):
    (tmp_path / "rfkill0").mkdir()
    for key, value in {"type": kind, "hard": hard, "soft": soft}.items():
        (tmp_path / "rfkill0" / key).write_text(f"{value}\n")
    assert fix in why_off(tmp_path)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("", "add the key 'address'"),
        ('address = "WAX9-0883"', "address: should look like"),
        ('address = ""', "address: should look like"),
        ('address = "00:17:e9:00:08:83"\nrate_hz = 201', "BLE carries at most 200 Hz"),
        ('port = "p"\nrate_hz = 401', "rate_hz: should be less than or equal to 400"),
        ('port = "p"\nrate_hz = 0', "rate_hz: should be greater"),
        ('port = "p"\naccel_range_g = 16', "accel_range_g: should be 2, 4 or 8"),
    ],
)
def test_a_mistake_in_the_settings_names_its_key(tmp_path, lines, message):
    (tmp_path / "s.toml").write_text(f'name = "left"\n{lines}')
    with pytest.raises(InputError, match=message):
        read_settings(tmp_path / "s.toml", Wax9Settings)
