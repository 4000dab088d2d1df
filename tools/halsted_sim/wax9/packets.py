"""The forms in which a WAX9 sends a sample."""

import struct
from dataclasses import dataclass

TEMPERATURE = 243  # 0.1 C
PRESSURE_PA = 101_325


@dataclass(frozen=True)
class Measurement:
    counter: int
    ticks: int
    counts: list[int]
    battery_mv: int
    long: bool  # once a second, battery, temperature and pressure come too

    def notification(self) -> bytes:
        return struct.pack("<H9h", self.counter, *self.counts)

    def metadata(self) -> bytes:
        return struct.pack("<IhH", PRESSURE_PA, TEMPERATURE, self.battery_mv)

    def serial(self, data_mode: int) -> bytes:
        if data_mode == 1:
            return self._binary()
        if data_mode in (0, 128):
            return self.text(long=self.long or data_mode == 128).encode()
        return b""  # even in mode 129, whatever the guide says

    def text(self, *, long: bool) -> str:
        signed_counter = (self.counter + 0x8000) % 0x10000 - 0x8000
        extras = [self.battery_mv, TEMPERATURE, PRESSURE_PA, 0] if long else []
        return ",".join(map(str, [signed_counter, *self.counts, *extras])) + "\r\n"

    def _binary(self) -> bytes:
        packet = struct.pack("<BBHI9h", 0x39, 2 if self.long else 1, self.counter, self.ticks, *self.counts)
        if self.long:
            packet += struct.pack("<HhI", self.battery_mv, TEMPERATURE, PRESSURE_PA)
        return b"\xc0" + packet.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc") + b"\xc0"
