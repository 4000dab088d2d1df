"""The Aurora's wire format, after NDI's Aurora API Guide, revision 8. Nothing here does I/O.

The device speaks only when asked. A reply is text that ends in a CRC and CR, except BX's, which is binary
and states its length.
"""

import math
import re
import struct
from dataclasses import dataclass
from typing import NamedTuple

from halsted.devices.aurora.codes import FAULT_BITS, OUT_OF_VOLUME_BITS, Garbled, Refused
from halsted.raw import PoseQuality

RATE_HZ = 40
COUNTER_STEP = 8
DEFINITION_BYTES = 1024
RESET = b"RESETBE6F\r"
POLL = b"BX:080100EC\r"  # poses, those out of the volume included

_BINARY = b"\xc4\xa5"
_HEADER_BYTES = 6
_PIECE_BYTES = 64
_TEXT = re.compile(rb"[^\x00-\x09\x0b-\x1f]{0,4096}")
_VALID, _MISSING, _DISABLED = 1, 2, 4
_POSE = struct.Struct("<8f")
_STATUS = struct.Struct("<II")
_NO_POSE = (math.nan,) * 8
_ABSENT = 3e28  # NDI writes -3.697314e28 for a number that it does not have


def _crc_of_byte(crc: int) -> int:
    for _ in range(8):
        crc = (crc >> 1) ^ (0xA001 * (crc & 1))
    return crc


_CRC_TABLE = [_crc_of_byte(byte) for byte in range(256)]


def crc16(data: bytes) -> int:
    """CRC-16/ARC. Over data that ends in its own little-endian CRC it is 0."""
    crc = 0
    for byte in data:
        crc = (crc >> 8) ^ _CRC_TABLE[(crc & 0xFF) ^ byte]
    return crc


def encode(text: str) -> bytes:
    data = text.encode("ascii")
    return b"%s%04X\r" % (data, crc16(data))


def definition_commands(handle: int, definition: bytes) -> list[str]:
    padded = definition.ljust(DEFINITION_BYTES, b"\0")
    return [
        f"PVWR:{handle:02X}{address:04X}{padded[address : address + _PIECE_BYTES].hex().upper()}"
        for address in range(0, DEFINITION_BYTES, _PIECE_BYTES)
    ]


def poll_bytes(sensors: int) -> int:
    """What one poll and its reply put on the wire."""
    return len(POLL) + 11 + 42 * sensors


def bytes_wanted(received: bytes) -> int:
    """How many more bytes the reply that starts here needs, at least. 0 once it is whole."""
    if received[:1] == _BINARY[:1]:
        if len(received) < _HEADER_BYTES:
            return _HEADER_BYTES - len(received)
        if not received.startswith(_BINARY) or crc16(received[:_HEADER_BYTES]):
            raise Garbled
        return max(0, _binary_length(received) - len(received))
    text, end, _ = received.partition(b"\r")
    if not _TEXT.fullmatch(text):
        raise Garbled
    return 0 if end else 1


def _binary_length(reply: bytes) -> int:
    return _HEADER_BYTES + int.from_bytes(reply[2:4], "little") + 2


def parse_text(reply: bytes) -> str:
    line = reply.partition(b"\r")[0]
    body = line[:-4]
    if line[-4:] != b"%04X" % crc16(body):
        raise Garbled
    if re.fullmatch(rb"ERROR[0-9A-F]{2}", body):
        raise Refused(int(body[5:], 16))
    return body.decode("latin-1")


class Reading(NamedTuple):
    counter: int
    quality: PoseQuality
    port_status: int
    quaternion: tuple[float, ...]
    position_mm: tuple[float, ...]
    indicator: float


class Frame(NamedTuple):
    readings: dict[int, Reading]  # by handle; a disabled handle has none
    system_status: int


def parse_frame(reply: bytes) -> Frame:
    if not reply.startswith(_BINARY):
        parse_text(reply)  # a failure comes as text
        raise Garbled
    body = reply[_HEADER_BYTES : _binary_length(reply)]
    if crc16(body):
        raise Garbled
    readings, at = {}, 1
    try:
        for _ in range(body[0]):
            handle, state = body[at], body[at + 1]
            at += 2
            if state == _DISABLED:
                continue
            pose = _NO_POSE
            if state == _VALID:
                pose = _POSE.unpack_from(body, at)
                at += _POSE.size
            elif state != _MISSING:
                raise Garbled
            status, counter = _STATUS.unpack_from(body, at)
            at += _STATUS.size
            quality = _quality(pose, status)
            readings[handle] = Reading(counter, quality, status, pose[:4], pose[4:7], pose[7])
        system_status, _crc = struct.unpack("<HH", body[at:])
    except (IndexError, struct.error):
        raise Garbled from None
    return Frame(readings, system_status)


def _quality(pose: tuple[float, ...], port_status: int) -> PoseQuality:
    if port_status & FAULT_BITS:
        return PoseQuality.FAULTY
    if port_status & OUT_OF_VOLUME_BITS:  # such a pose is marked valid, though its accuracy is unknown
        return PoseQuality.OUT_OF_VOLUME
    if pose is _NO_POSE:
        return PoseQuality.MISSING
    return PoseQuality.GOOD if sum(map(abs, pose)) < _ABSENT else PoseQuality.FAULTY


def parse_handles(text: str) -> list[int]:
    """PHSR's reply."""
    if not re.fullmatch("[0-9A-F]{2}([0-9A-F]{5})*", text) or len(text) != 2 + 5 * int(text[:2], 16):
        raise Garbled
    return [int(text[at : at + 2], 16) for at in range(2, len(text), 5)]


@dataclass(frozen=True)
class ToolInfo:
    port: int
    channel: int
    maker: str
    serial_number: str
    part: str


TOOL_INFO = "0025"  # the tool, its part number and its socket: the oldest firmware knows these too
_TOOL_INFO = re.compile(r".{8}(.{12}).{3}(.{8})..(.{20}).{10}([0-9A-F]{2})(0[01])", re.DOTALL)


def parse_tool_info(text: str) -> ToolInfo | None:
    """PHINF's reply to the option TOOL_INFO. None if the tool has been pulled out."""
    if text == "UNOCCUPIED":
        return None
    if not (fields := _TOOL_INFO.fullmatch(text)):
        raise Garbled
    maker, serial_number, part, port, channel = (field.strip(" \0") for field in fields.groups())
    return ToolInfo(int(port, 16), int(channel), maker, serial_number, part)


@dataclass(frozen=True)
class Version:
    product: str
    serial_number: str
    firmware: str


def parse_version(text: str) -> Version:
    """The reply to VER 0."""
    product, *lines = text.split("\n")
    fields = {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
    return Version(product, fields.get("NDI S/N", ""), fields.get("Freeze Tag", ""))
