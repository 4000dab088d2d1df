"""The `[aurora]` table of the station file."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from halsted.devices.aurora.protocol import DEFINITION_BYTES
from halsted.errors import InputError
from halsted.settings import LocalPath, Name, Settings


def read_definition(path: Path) -> bytes:
    try:
        if path.is_file() and 0 < path.stat().st_size <= DEFINITION_BYTES:
            return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    raise InputError(
        f"{path} is not a tool definition; name the maker's .rom file, of 1 to {DEFINITION_BYTES} bytes"
    )


def _checked_definition(path: Path) -> Path:
    read_definition(path)
    return path


class ToolSettings(Settings):
    port: int = Field(ge=1, le=16)  # the socket on the control unit
    channel: int = Field(default=0, ge=0, le=1)  # 1 is the second sensor of a dual tool
    roles: tuple[Name, ...] = ()
    definition: Annotated[LocalPath, AfterValidator(_checked_definition)] | None = None


class AuroraSettings(Settings):
    name: Name = "aurora"
    port: LocalPath
    tools: tuple[ToolSettings, ...] = ()
    # A pose whose indicator is higher counts as distorted by metal. The device's scale ends at 9.9.
    max_indicator: float = Field(default=1.0, gt=0, le=9.9)

    @model_validator(mode="after")
    def _refuse_repeats(self) -> Self:
        for (port, channel), count in Counter((tool.port, tool.channel) for tool in self.tools).items():
            if count > 1:
                raise ValueError(
                    f"tools lists port {port}, channel {channel} more than once; keep one, "
                    "or give the second sensor of a dual tool `channel = 1`"
                )
        for tool in self.tools:
            if tool.definition not in (None, self.definition(tool.port)):
                raise ValueError(
                    f"tools gives port {tool.port} two definitions; one file covers both channels"
                )
        return self

    def source(self, port: int, channel: int = 0) -> str:
        """A sensor's name. Handles change when a tool is replugged; its socket does not."""
        return f"{self.name}-{port}{'b' * channel}"

    def definition(self, port: int) -> Path | None:
        return next((tool.definition for tool in self.tools if tool.port == port and tool.definition), None)
