"""The `[aurora]` table of the station file."""

from halsted.settings import LocalPath, Name, Settings


class ToolSettings(Settings):
    port: int  # the socket on the control unit, from 1
    channel: int = 0  # 1 is the second sensor of a dual tool
    roles: tuple[Name, ...] = ()
    definition: LocalPath | None = None


class AuroraSettings(Settings):
    name: Name = "aurora"
    port: LocalPath
    tools: tuple[ToolSettings, ...] = ()

    def source(self, port: int, channel: int = 0) -> str:
        """A sensor's name. Handles change when a tool is replugged; its socket does not."""
        return f"{self.name}-{port}{'b' * channel}"
