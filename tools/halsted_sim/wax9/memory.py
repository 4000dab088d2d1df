"""The settings that a WAX9 keeps in its EEPROM."""

from dataclasses import dataclass

TEXT_MODES = (0, 128)
NO_ID = 65535


@dataclass
class Memory:
    """As from the factory. Any value is stored as written, even one that the sensors cannot use."""

    rate_hz: int = 50
    accel_on: int = 1
    accel_rate_hz: int = 200
    accel_range_g: int = 8
    gyro_on: int = 1
    gyro_rate_hz: int = 200
    gyro_range_dps: int = 2000
    mag_on: int = 1
    mag_rate_hz: int = 10
    data_mode: int = 0
    sleep_mode: int = 1
    inactive_s: int = 300
    device_id: int = NO_ID
    threshold: int = 0
    name: str = ""
    pin: str = "0000"
