"""Takes each plugged-in tool through its states, in Setup mode.

    PHSR 01 lists handles whose tool is gone      -> PHF frees them
    PHSR 02 lists new tools, giving them handles  -> PVWR loads a definition, PINIT initialises
    PHSR 03 lists initialised sensors             -> PENA enables them
    PHSR 04 lists enabled sensors                 -> PHINF says which socket each is in

The second sensor of a dual tool gets its handle only after the first is initialised, so the steps repeat
until nothing is new. An enabled tool is left alone: PINIT takes about 2 s, and nothing tracks meanwhile.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from halsted.devices.aurora import protocol
from halsted.devices.aurora.codes import TOOL_GONE, Refused
from halsted.devices.aurora.connection import Connection
from halsted.devices.aurora.settings import AuroraSettings, read_definition
from halsted.errors import InputError

_UNREAD_SERIAL_NUMBER = "00000000"
_REREAD_S = 0.5


@dataclass(frozen=True)
class Sensor:
    tool: protocol.ToolInfo
    dof: int | None  # old firmware does not say


class Handles:
    def __init__(self, connection: Connection, settings: AuroraSettings) -> None:
        self.sensors: dict[int, Sensor] = {}
        self.unusable: dict[int, tuple[int, str]] = {}  # by handle: the port, and why
        self._connection = connection
        self._settings = settings
        self._tried: set[int] = set()

    def refresh(self) -> None:
        self._tried = set(self.unusable)
        while True:
            while new := self._new_handles():
                self._tried.update(new)
                for handle in new:
                    with _unless_unplugged():
                        self._initialise(handle)
            self._enable()
            # Any PHSR may have noticed a tool plugged in just now, which tracking would then not flag.
            if not self._new_handles():
                return

    def _new_handles(self) -> list[int]:
        for handle in self._listed("01"):
            with _unless_unplugged():
                self._connection.ask(f"PHF:{handle:02X}")
            self.sensors.pop(handle, None)
            self.unusable.pop(handle, None)
            self._tried.discard(handle)
        return [handle for handle in self._listed("02") if handle not in self._tried]

    def _enable(self) -> None:
        for handle in self._listed("03"):
            with _unless_unplugged():
                self._connection.ask(f"PENA:{handle:02X}D")
        known, self.sensors = self.sensors, {}
        for handle in self._listed("04"):
            with _unless_unplugged():
                self.sensors[handle] = known.get(handle) or Sensor(self._tool(handle), self._dof(handle))

    def _listed(self, option: str) -> list[int]:
        return protocol.parse_handles(self._connection.ask(f"PHSR:{option}"))

    def _initialise(self, handle: int) -> None:
        port = self._tool(handle).port
        try:
            if definition := self._settings.definition(port):
                for command in protocol.definition_commands(handle, read_definition(definition)):
                    self._connection.ask(command)
            self._connection.ask(f"PINIT:{handle:02X}")
            # Over USB the tool's memory chip may not have been read yet.
            if not definition and self._tool(handle).serial_number == _UNREAD_SERIAL_NUMBER:
                self._connection.pause(_REREAD_S)
                self._connection.ask(f"PINIT:{handle:02X}")
        except (Refused, InputError) as error:  # one bad tool must not cost the others
            self.unusable[handle] = port, error.reason if isinstance(error, Refused) else str(error)

    def _tool(self, handle: int) -> protocol.ToolInfo:
        tool = protocol.parse_tool_info(self._connection.ask(f"PHINF:{handle:02X}{protocol.TOOL_INFO}"))
        if tool is None:
            raise Refused(TOOL_GONE[0])
        return tool

    def _dof(self, handle: int) -> int | None:
        with suppress(Refused):
            return {"05": 5, "06": 6}.get(self._connection.ask(f"PHINF:{handle:02X}0080")[:2])
        return None


@contextmanager
def _unless_unplugged() -> Iterator[None]:
    try:
        yield
    except Refused as error:
        if error.code not in TOOL_GONE:
            raise
