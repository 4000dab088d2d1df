"""The Aurora's status bits and error codes, in plain words."""

from halsted.errors import DeviceError

# Port status
OUT_OF_VOLUME_BITS = 1 << 6 | 1 << 7  # wholly, partly
FAULTS = {
    1 << 8: "has a broken sensor or lead. Replace the tool",
    1 << 10: "has a shorted sensor. Replace the tool",
    1 << 11: "is too near the field generator. Move it further away",
    1 << 12: "gives a signal that the tracker cannot use. Move it away from metal and motors",
}
FAULT_BITS = sum(FAULTS)

# System status
NO_GENERATOR_BIT = 1 << 5
PLUGGED_IN_BITS = 1 << 6 | 1 << 10  # a tool, an interface unit

DAMAGED_COMMAND = 0x04
WRONG_MODE = 0x0C
TOOL_GONE = (0x0D, 0x2B, 0x2C)

_CABLE = "Check the cable to the control unit"
_RESTART = "Switch the control unit off and on"
_REPLUG = "Plug the tool in again"
_SERVICE = "If switching it off and on does not help, it needs NDI's service"
_FIRMWARE = "Ask NDI for newer firmware"
_ERRORS = {
    (0x01, 0x07, 0x23, 0x33, *range(0x34, 0x3B)): f"its firmware does not support the request. {_FIRMWARE}",
    (0x02, 0x03, 0x04): f"the command arrived damaged. {_CABLE}",
    (0x05,): f"it ran out of time. {_RESTART}",
    (0x06, 0xC5): f"it does not support the serial settings. {_FIRMWARE}",
    (0x08, 0x09, 0x0E, 0x0F): f"the tool is not set up. {_REPLUG}",
    (0x0A, 0x0B, 0x31): f"the tool has no such light or switch. {_REPLUG}",
    (0x0C, 0x10): "it has restarted, or another program is using it. Check its power, and stop that program",
    TOOL_GONE: f"the tool was unplugged. {_REPLUG}",
    (0x11,): f"it cannot stop tracking. {_RESTART}",
    (0x12,): f"it cannot start tracking. Check the field generator's cable. {_RESTART}",
    (0x13,): "it cannot initialise the tool. A tool with no memory chip needs its .rom file as `definition`",
    (0x14,): "the field generator is unplugged, faulty or of another generation. Check its cable",
    (0x15,): f"it cannot initialise. Check the field generator's cable. {_RESTART}",
    (0x19, 0x1A, 0x29, 0x2A, 0xF4, 0xF5, 0xF6): f"the control unit has an internal fault. {_SERVICE}",
    (0x1D, 0x1E, 0x1F, 0x20): f"the tool's memory chip cannot be read. {_REPLUG}, or replace it",
    (0x24,): "the field generator lacks that measurement volume. Check that it suits the control unit",
    (0x2D,): f"it has run out of tool handles. {_RESTART}",
    (0x2E,): "its parts run firmware that does not match. Ask NDI to update them together",
    (0x42,): "one of its parts is absent. Check the cables to the field generator and the interface units",
}


class Refused(DeviceError):
    """The device answered ERROR."""

    def __init__(self, code: int) -> None:
        self.code = code
        self.reason = next(
            (text for codes, text in _ERRORS.items() if code in codes), f"the cause is unknown. {_RESTART}"
        )
        super().__init__(f"The Aurora reports error {code:02X}: {self.reason}.")


class Garbled(DeviceError):
    """A reply failed its CRC, was cut short or made no sense."""

    def __init__(self) -> None:
        super().__init__(f"The Aurora's replies arrive damaged. {_CABLE}, and that no other program uses it.")


class Silent(DeviceError):
    def __init__(self) -> None:
        super().__init__(f"The Aurora has stopped answering. {_CABLE}, and its power.")
