"""The station file's [mqtt] table."""

import ipaddress
from typing import Literal

from pydantic import Field

from halsted.settings import LocalPath, Settings


class MqttSettings(Settings):
    host: str = Field("localhost", min_length=1)
    port: int | None = Field(None, ge=1, le=65535)
    protocol: Literal["5", "3.1.1"] = "5"
    tls: bool | None = None
    ca_file: LocalPath | None = None
    certificate_file: LocalPath | None = None
    key_file: LocalPath | None = None
    username: str | None = None
    password_file: LocalPath | None = None
    remote_control: bool = False

    @property
    def uses_tls(self) -> bool:
        """Unless the file says otherwise, everything that leaves this machine is encrypted."""
        if self.tls is not None:
            return self.tls
        try:
            return bool(self.ca_file) or not ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return bool(self.ca_file) or self.host != "localhost"

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.uses_tls else 1883)
