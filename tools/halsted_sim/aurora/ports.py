"""The sockets of an emulated Aurora, and the handles that it gives to their tools."""

from dataclasses import dataclass, field

from halsted.devices.aurora.codes import Refused
from halsted.devices.aurora.protocol import DEFINITION_BYTES
from halsted_sim.aurora.tools import Tool

UNIT_SERIAL_NUMBER = "D4-00000"
PLUGGED_IN, UNPLUGGED = 1 << 6, 1 << 7


@dataclass
class Handle:
    port: int
    channel: int
    tool: Tool
    occupied: bool = True
    initialisations: int = 0
    enabled: bool = False
    definition: bytearray = field(default_factory=lambda: bytearray(DEFINITION_BYTES))

    @property
    def status(self) -> int:
        return self.occupied * (1 | bool(self.initialisations) << 4 | self.enabled << 5)


class Ports:
    def __init__(self, tools: dict[int, Tool]) -> None:
        self.tools = tools
        self.forget()

    def forget(self) -> None:
        self.handles: dict[int, Handle] = {}
        self.changes = 0  # system status bits
        self._next_handle = 0x0A

    def plug(self, port: int, tool: Tool) -> None:
        self.tools[port] = tool
        self.changes |= PLUGGED_IN

    def unplug(self, port: int) -> Tool:
        for handle in self._on(port):
            handle.occupied = handle.enabled = False
        self.changes |= UNPLUGGED
        return self.tools.pop(port)

    def search(self, option: str) -> str:
        """PHSR. It also gives handles to new tools, and to the second sensor of an initialised dual tool."""
        wanted = {"": None, "00": None, "01": 0x00, "02": 0x01, "03": 0x11, "04": 0x31}
        if option not in wanted:
            raise Refused(0x23)
        self.changes = 0
        for port, tool in sorted(self.tools.items()):
            handles = self._on(port)
            if not handles:
                self._allocate(Handle(port, 0, tool))
            elif len(handles) < len(tool.sensors) and handles[0].initialisations:
                self._allocate(Handle(port, 1, tool, initialisations=handles[0].initialisations))
        listed = [
            f"{n:02X}{h.status:03X}" for n, h in self.handles.items() if wanted[option] in (None, h.status)
        ]
        return f"{len(listed):02X}{''.join(listed)}"

    def free(self, arguments: str) -> None:
        self._allocated(arguments)
        del self.handles[int(arguments, 16)]

    def write_definition(self, arguments: str) -> None:
        handle, address, piece = self._occupied(arguments), int(arguments[2:6], 16), arguments[6:]
        if address not in range(0, DEFINITION_BYTES, 64):
            raise Refused(0x23)
        handle.definition[address : address + 64] = bytes.fromhex(piece)

    def assume_definition(self, arguments: str) -> None:
        self._occupied(arguments).definition[0] = 1

    def initialise(self, arguments: str) -> None:
        handle = self._occupied(arguments)
        if not handle.tool.has_memory and not any(handle.definition):
            raise Refused(0x13)
        handle.initialisations += 1
        for partner in self._on(handle.port):
            if partner.channel > handle.channel:
                partner.occupied = partner.enabled = False

    def enable(self, arguments: str) -> None:
        handle = self._occupied(arguments)
        if arguments[2] not in "DSB":
            raise Refused(0x09)
        if not handle.initialisations:
            raise Refused(0x0E)
        handle.enabled = True

    def disable(self, arguments: str) -> None:
        self._occupied(arguments).enabled = False

    def describe(self, arguments: str, known_options: int) -> str:
        """PHINF. Until a tool is initialised, only its socket is known."""
        handle, options = self._allocated(arguments), int(arguments[2:] or "1", 16)
        if options & ~known_options:
            raise Refused(0x23)
        if not handle.occupied:
            return "UNOCCUPIED"
        known = bool(handle.initialisations)
        serial_number = (0x3A000000 + handle.port) * (
            handle.initialisations > handle.tool.unread_serial_number
        )
        socket = f"{handle.port:02X}{handle.channel:02X}"
        parts = {
            0x01: f"{2 * known:02X}000000{'Halsted' * known:12}000{serial_number:08X}{handle.status:02X}",
            0x04: f"{f'Emulated {handle.tool.dof}-DOF' * known:20}",
            0x08: "00",
            0x20: f"{UNIT_SERIAL_NUMBER}10{socket}",
            0x40: "0000",
            0x80: f"{handle.tool.dof * known:02X}010101{socket}",
        }
        return "".join(part for option, part in parts.items() if options & option)

    def _on(self, port: int) -> list[Handle]:
        return [handle for handle in self.handles.values() if handle.occupied and handle.port == port]

    def _allocate(self, handle: Handle) -> None:
        if self._next_handle > 0xFF:
            raise Refused(0x2D)
        self.handles[self._next_handle] = handle
        self._next_handle += 1

    def _allocated(self, arguments: str) -> Handle:
        number = int(arguments[:2], 16)
        if number not in self.handles:
            raise Refused(0x08 if number < 0x0A else 0x2B)
        return self.handles[number]

    def _occupied(self, arguments: str) -> Handle:
        handle = self._allocated(arguments)
        if not handle.occupied:
            raise Refused(0x2C)
        return handle
