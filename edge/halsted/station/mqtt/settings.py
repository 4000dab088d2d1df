"""The station file's [mqtt] table."""

import ipaddress
from typing import Literal, Self

from pydantic import Field, model_validator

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

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        for key, needed in (("password_file", "username"), ("key_file", "certificate_file")):
            if getattr(self, key) and not getattr(self, needed):
                raise ValueError(f"add the key '{needed}', to go with '{key}'")
        if self.tls is False and (self.ca_file or self.certificate_file):
            raise ValueError("certificates need TLS; remove `tls = false`")
        return self

    @property
    def uses_tls(self) -> bool:
        """Unless the file says otherwise, everything that leaves this machine is encrypted."""
        if self.tls is not None:
            return self.tls
        if self.ca_file or self.certificate_file:
            return True
        try:
            return not ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host != "localhost"

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.uses_tls else 1883)
