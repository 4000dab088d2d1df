"""A `[[camera]]` table of the station file."""

from typing import Literal, Self

from pydantic import Field, model_validator

from halsted.settings import LocalPath, Name, Settings


class CameraSettings(Settings):
    """With none of `pi`, `usb` and `file`, it is the first Pi camera."""

    name: Name = "camera"
    pi: int | None = Field(None, ge=0)  # a Pi camera's number
    usb: LocalPath | None = None  # a V4L2 device
    file: LocalPath | None = None  # a video, played in a loop at its own size and rate
    # The limits are those of a Pi 4's encoder.
    width: int = Field(640, ge=160, le=1920, multiple_of=2)
    height: int = Field(480, ge=120, le=1080, multiple_of=2)
    rate_hz: int = Field(30, ge=5, le=120)
    mains_hz: Literal[50, 60] | None = None  # keeps lamps from flickering in the picture

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        given = [f"'{key}'" for key in ("pi", "usb", "file") if getattr(self, key) is not None]
        if len(given) > 1:
            raise ValueError(f"a camera has one source; keep only one of {' and '.join(given)}")
        return self
