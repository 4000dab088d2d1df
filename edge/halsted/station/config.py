"""The station file."""

import ipaddress
from collections import Counter
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from halsted.devices.aurora.settings import AuroraSettings
from halsted.devices.camera.settings import CameraSettings
from halsted.devices.wax9.settings import Wax9Settings
from halsted.settings import LocalPath, Name, Settings, read_settings
from halsted.station.web.settings import WebSettings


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


class StationConfig(Settings):
    name: Name
    data_dir: LocalPath = Field(Path("data"), validate_default=True)
    simulated: bool = False
    store_video: bool = True
    standby_after_s: float = Field(300, gt=0)
    tasks: tuple[LocalPath, ...] = ()
    models: dict[Name, LocalPath] = Field(default_factory=dict)  # by task
    mqtt: MqttSettings | None = None
    web: WebSettings = Field(default_factory=WebSettings)
    wax9: tuple[Wax9Settings, ...] = ()
    aurora: AuroraSettings | None = None
    camera: tuple[CameraSettings, ...] = ()

    @model_validator(mode="after")
    def _devices_differ(self) -> Self:
        serial = [device for device in (*self.wax9, self.aurora) if device]
        claims = {
            "name": [device.name for device in serial] + [camera.name for camera in self.camera],
            "port": [str(device.port) for device in serial if device.port],
            "address": [wax9.address.upper() for wax9 in self.wax9 if wax9.address],
            "role": [role for wax9 in self.wax9 for role in wax9.roles],
        }
        for key, values in claims.items():
            for value, count in Counter(values).items():
                if count > 1:
                    raise ValueError(f"two devices have the {key} '{value}'; give each its own")
        return self


def read_config(path: Path) -> StationConfig:
    return read_settings(path, StationConfig)
