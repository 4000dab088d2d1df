"""A `[[wax9]]` table of the station file."""

from typing import Literal

from halsted.settings import LocalPath, Name, Settings


class Wax9Settings(Settings):
    name: Name
    roles: tuple[Name, ...] = ()
    port: LocalPath | None = None  # Bluetooth Classic, bound with rfcomm
    address: str | None = None  # BLE
    rate_hz: int = 50
    accel_range_g: Literal[2, 4, 8] = 8
    gyro_range_dps: Literal[250, 500, 2000] = 2000
