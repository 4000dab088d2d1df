"""The station file."""

import math
from collections import Counter
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from halsted.devices.aurora.settings import AuroraSettings
from halsted.devices.camera.settings import CameraSettings
from halsted.devices.wax9.settings import Wax9Settings
from halsted.settings import LocalPath, Name, Settings, read_settings
from halsted.station.mqtt.settings import MqttSettings
from halsted.station.web.settings import WebSettings


class RetentionSettings(Settings):
    recordings_days: float = Field(math.inf, ge=1)
    video_days: float = Field(math.inf, ge=1)


class StationConfig(Settings):
    name: Name
    data_dir: LocalPath = Field(Path("data"), validate_default=True)
    simulated: bool = False
    store_video: bool = True
    standby_after_s: float = Field(300, gt=0)
    tasks: tuple[LocalPath, ...] = ()
    models: dict[Name, LocalPath] = Field(default_factory=dict)  # by task
    retention: RetentionSettings | None = None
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
