"""A `[[wax9]]` table of the station file."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from halsted.settings import LocalPath, Name, Settings

# The maker's ceiling for notifications. It is also the most that a unit in a text data mode, the default,
# will keep, and BLE has no setting for that mode.
MAX_BLE_RATE_HZ = 200


class Wax9Settings(Settings):
    name: Name
    roles: tuple[Name, ...] = ()
    port: LocalPath | None = None  # Bluetooth Classic, bound with rfcomm
    address: str | None = None  # BLE; beside a port, the unit that must answer there
    # The device goes down to 1 Hz, but so slow a stream cannot be told from a silent one.
    rate_hz: Annotated[int, Field(ge=10, le=400)] = 50
    accel_range_g: Literal[2, 4, 8] = 8
    gyro_range_dps: Literal[250, 500, 2000] = 2000

    @field_validator("address")
    @classmethod
    def _check_address(cls, address: str | None) -> str | None:
        if address is not None and not re.fullmatch(r"[0-9A-Fa-f]{2}(:[0-9A-Fa-f]{2}){5}", address):
            raise ValueError(
                f"should look like 00:17:E9:00:08:83, not {address!r:.60}; "
                "`halsted doctor` lists the sensors in range"
            )
        return address and address.upper()

    @model_validator(mode="after")
    def _check_transport(self) -> Self:
        if self.port is None and self.address is None:
            raise ValueError("add the key 'address' (BLE) or 'port' (Bluetooth Classic)")
        if self.port is None and self.rate_hz > MAX_BLE_RATE_HZ:
            raise ValueError(f"BLE carries at most {MAX_BLE_RATE_HZ} Hz; lower 'rate_hz', or use a 'port'")
        return self
