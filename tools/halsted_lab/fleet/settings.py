"""The fleet file."""

from pathlib import Path
from typing import Self

from pydantic import AnyUrl, Field, field_validator, model_validator

from halsted.settings import LocalPath, Name, Settings, read_settings
from halsted.station.mqtt.settings import MqttSettings


class Address(Settings):
    url: AnyUrl
    certificate_file: LocalPath | None = None  # the station's own, or its authority's
    username: str = "admin"
    password_file: LocalPath

    @field_validator("url")
    @classmethod
    def _is_https(cls, url: AnyUrl) -> AnyUrl:
        if url.scheme != "https" or not url.host or url.username or url.path not in (None, "/") or url.query:
            raise ValueError("write it as https://HOST:PORT")
        return url


class Fleet(Settings):
    mqtt: MqttSettings | None = None
    stations: dict[Name, Address] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if not (self.mqtt or self.stations):
            raise ValueError("add a [stations.NAME] table for each station, or an [mqtt] table")
        return self


def read_fleet(path: Path) -> Fleet:
    return read_settings(path, Fleet)
