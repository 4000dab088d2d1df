"""What a WAX9 sends and how to set it up, after the maker's developer guide and firmware 3.2. No I/O."""

import re
import struct
from dataclasses import dataclass
from typing import NamedTuple

from halsted.devices.wax9.settings import Wax9Settings

TICKS_PER_S = 65536
BINARY_MODE = 1
STOP = b"\r"  # there is no such command: any line stops a stream
ASK_SETTINGS = b"SETTINGS\r"
START = b"STREAM\r"
LED_COLOURS = {True: 7, False: 0, None: -1}  # white, off and automatic

_DPS_PER_COUNT = {250: 0.00875, 500: 0.0175, 2000: 0.07}
_UT_PER_COUNT = 0.1
_END, _ESCAPE = b"\xc0", b"\xdb"
_PACKETS = {b"9\x01": struct.Struct("<2xHI9h"), b"9\x02": struct.Struct("<2xHI9hH6x")}
_LONGEST_FRAME = 2 * 34
_NOTIFIED_SAMPLE = struct.Struct("<H9h")
_NOTIFIED_METADATA = struct.Struct("<6xH")


class Characteristic(NamedTuple):
    uuid: str
    width: int  # a shorter write would leave the old high byte in place


def _uuid(number: int) -> str:
    return f"{number:08x}-0008-a8ba-e311-f48c90364d99"


COMMAND, SAMPLE, METADATA, LED = _uuid(0x01), _uuid(0x02), _uuid(0x04), _uuid(0x07)
BLE_START, BLE_STOP = b"\x01\x00", b"\x05\x00"
VERSIONS = {"hardware": "2a27", "firmware": "2a26"}
SETTINGS = {  # by field of Setup
    "sleep_mode": Characteristic(_uuid(0x08), 1),
    "rate_hz": Characteristic(_uuid(0x0A), 2),
    "accel_on": Characteristic(_uuid(0x0B), 2),
    "accel_rate_hz": Characteristic(_uuid(0x0C), 2),
    "accel_range_g": Characteristic(_uuid(0x0D), 2),
    "gyro_on": Characteristic(_uuid(0x0E), 2),
    "gyro_rate_hz": Characteristic(_uuid(0x0F), 2),
    "gyro_range_dps": Characteristic(_uuid(0x10), 2),
    "mag_on": Characteristic(_uuid(0x11), 2),
    "mag_rate_hz": Characteristic(_uuid(0x12), 2),
}


class Sample(NamedTuple):
    """The fields of ACCEL_ROW, in its order."""

    host_ns: int
    counter: int
    device_ticks: int
    accel: tuple[int, ...]
    gyro: tuple[int, ...]
    mag: tuple[int, ...]


class Battery(NamedTuple):
    millivolts: int


Reading = Sample | Battery


class Setup(NamedTuple):
    """Everything that decides what a stream holds. It outlives a session, and no packet tells it."""

    sleep_mode: int
    rate_hz: int
    accel_on: int
    accel_rate_hz: int
    accel_range_g: int
    gyro_on: int
    gyro_rate_hz: int
    gyro_range_dps: int
    mag_on: int
    mag_rate_hz: int

    def scale(self) -> dict[str, tuple[float, ...]]:
        return {
            "accel": (self.accel_range_g / 32768,) * 3,
            "gyro": (_DPS_PER_COUNT[self.gyro_range_dps],) * 3,
            "mag": (_UT_PER_COUNT, _UT_PER_COUNT, -_UT_PER_COUNT),  # its z points the other way
        }

    def commands(self) -> list[bytes]:
        """Lines of under 64 characters, each answered with a settings block."""
        # The data mode goes first, as a text mode cuts the rate to 200 Hz.
        return [
            f"DATAMODE {BINARY_MODE}|SLEEPMODE {self.sleep_mode}|RATE X {self.rate_hz}\r".encode(),
            f"RATE A {self.accel_on} {self.accel_rate_hz} {self.accel_range_g}|"
            f"RATE G {self.gyro_on} {self.gyro_rate_hz} {self.gyro_range_dps}|"
            f"RATE M {self.mag_on} {self.mag_rate_hz}\r".encode(),
        ]


def setup_for(settings: Wax9Settings, found_sleep_mode: int) -> Setup:
    # A sample is each sensor's latest reading, so the sensors must outpace the output.
    inertial_hz = next(hz for hz in (200, 400, 800) if hz >= 2 * settings.rate_hz)
    return Setup(
        # Modes 2 and 3 hibernate in mid-stream. Mode 0 stays, as a unit on USB power needs it.
        sleep_mode=0 if found_sleep_mode == 0 else 1,
        rate_hz=settings.rate_hz,
        accel_on=1,
        accel_rate_hz=inertial_hz,
        accel_range_g=settings.accel_range_g,
        gyro_on=1,
        gyro_rate_hz=inertial_hz,
        gyro_range_dps=settings.gyro_range_dps,
        mag_on=1,
        mag_rate_hz=next((hz for hz in (10, 20, 40) if hz >= settings.rate_hz), 80),
    )


@dataclass(frozen=True)
class SettingsBlock:
    address: str
    hardware: str
    firmware: str
    data_mode: int
    setup: Setup


def parse_settings(reply: bytes) -> SettingsBlock | None:
    """None until the reply holds a whole block. Goes by key, since newer firmware adds lines."""
    text = reply.decode("latin-1")

    def values(pattern: str) -> tuple[str, ...]:
        return list(re.finditer(pattern + r".*\r\n", text))[-1].groups()

    try:
        hardware, firmware = values(r"WAX9, HW: *([^,]{1,64}), FW: *([^,\r]{1,64})")
        (address,) = values(r"\nMAC: *(\S{1,64})")
        (data_mode,) = values(r"\nDATA MODE: *(\d{1,9})")
        setup = (
            *values(r"\nSLEEP MODE: *(\d{1,9})"),
            *values(r"\nRATEX: *(\d{1,9})"),
            *values(r"\nACCEL: *(\d{1,9}), *(\d{1,9}), *(\d{1,9})"),
            *values(r"\nGYRO: *(\d{1,9}), *(\d{1,9}), *(\d{1,9})"),
            *values(r"\nMAG: *(\d{1,9}), *(\d{1,9})"),
        )
    except IndexError:
        return None
    return SettingsBlock(address.upper(), hardware, firmware, int(data_mode), Setup(*map(int, setup)))


class PacketReader:
    """Takes the binary stream apart. It has no checksum, so a frame must be exactly as long as its kind."""

    def __init__(self) -> None:
        self._partial = b""

    def read(self, data: bytes, host_ns: int) -> list[Reading]:
        *frames, partial = (self._partial + data).split(_END)
        self._partial = partial[: _LONGEST_FRAME + 1]
        readings: list[Reading] = []
        for frame in frames:
            packet = frame.replace(b"\xdb\xdc", _END).replace(b"\xdb\xdd", _ESCAPE)
            layout = _PACKETS.get(packet[:2])
            if layout and len(packet) == layout.size == len(frame) - frame.count(_ESCAPE):
                fields = layout.unpack(packet)
                readings.append(Sample(host_ns, fields[0], fields[1], fields[2:5], fields[5:8], fields[8:11]))
                readings.extend(map(Battery, fields[11:]))
        return readings


def parse_notification(data: bytes | bytearray, host_ns: int) -> list[Reading]:
    """A BLE sample or metadata record, which differ in length."""
    if len(data) == _NOTIFIED_SAMPLE.size:
        fields = _NOTIFIED_SAMPLE.unpack(data)
        return [Sample(host_ns, fields[0], 0, fields[1:4], fields[4:7], fields[7:10])]
    if len(data) == _NOTIFIED_METADATA.size:
        return [Battery(*_NOTIFIED_METADATA.unpack(data))]
    return []
