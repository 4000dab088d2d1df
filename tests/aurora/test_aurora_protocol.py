import ast
import re
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from halsted.devices.aurora import protocol
from halsted.devices.aurora.codes import Garbled, Refused
from halsted.raw import PoseQuality

GUIDE_FRAME = bytes.fromhex(
    "c4a557001323 02"
    "0101 caf33a3f 09725bbe 71071cbf 9255633e 1f839ec3 73293343 135100c5 9fbda53d 31000000 cc020000"
    "0201 d0b5a13e 217d133d 677c78bd 4a39723f cbb68642 f46e6043 c16804c5 41e7d43e 31000000 cd020000"
    "0000 c959"
)


def framed(body):
    header = struct.pack("<HH", 0xA5C4, len(body))
    return b"".join(part + struct.pack("<H", protocol.crc16(part)) for part in (header, body))


def assert_ends_where_it_should(reply):
    for length in range(1, len(reply)):
        assert 0 < protocol.bytes_wanted(reply[:length]) <= len(reply) - length
    assert protocol.bytes_wanted(reply) == protocol.bytes_wanted(reply + b"\xc4\x00more") == 0


@pytest.mark.parametrize(
    "line",
    [
        "123456789BB3D",
        "INIT:E3A5",
        "COMM:500000048",
        "BX:080100EC",
        "RESETBE6F",
        "040A01F0B01F0C01F0D01F2DDB",
    ],
)
def test_published_lines(line):
    assert protocol.encode(line[:-4]) == f"{line}\r".encode()
    assert protocol.parse_text(f"{line}\rmore".encode()) == line[:-4]


def test_the_guides_frame():
    assert_ends_where_it_should(GUIDE_FRAME)
    frame = protocol.parse_frame(GUIDE_FRAME + b"more")
    first = frame.readings[1]
    assert first.quaternion == pytest.approx((0.73028, -0.21430, -0.60949, 0.22201), abs=1e-5)
    assert first.position_mm == pytest.approx((-317.024, 179.162, -2053.067), abs=1e-3)
    assert first.indicator == pytest.approx(0.08093, abs=1e-5)
    assert (first.counter, frame.readings[2].counter, first.quality) == (716, 717, PoseQuality.GOOD)
    assert protocol.poll_bytes(2) == 12 + len(GUIDE_FRAME)


def test_every_flipped_bit_is_caught():
    for bit in range(8 * len(GUIDE_FRAME)):
        damaged = bytearray(GUIDE_FRAME)
        damaged[bit // 8] ^= 1 << bit % 8
        with pytest.raises(Garbled):  # noqa: PT012
            protocol.bytes_wanted(bytes(damaged))
            protocol.parse_frame(bytes(damaged))


@pytest.mark.parametrize(
    ("x_mm", "status", "quality"),
    [
        (1, 0x31, PoseQuality.GOOD),
        (1, 0x3F, PoseQuality.GOOD),  # switches closed
        (1, 0x71, PoseQuality.OUT_OF_VOLUME),
        (1, 0xB1, PoseQuality.OUT_OF_VOLUME),
        *[(1, 0x31 | 1 << bit, PoseQuality.FAULTY) for bit in (8, 10, 11, 12)],
        (-3.697314e28, 0x31, PoseQuality.FAULTY),
        (float("nan"), 0x31, PoseQuality.FAULTY),
        (None, 0x31, PoseQuality.MISSING),
        (None, 0x131, PoseQuality.FAULTY),
    ],
)
def test_only_a_sound_pose_is_good(x_mm, status, quality):
    pose = b"\x02" if x_mm is None else struct.pack("<B8f", 1, 1, 0, 0, 0, x_mm, 0, 0, 0)
    frame = protocol.parse_frame(framed(b"\x02\x0b\x04\x0a" + pose + struct.pack("<IIH", status, 13, 0x40)))
    assert list(frame.readings) == [0x0A]
    assert frame.readings[0x0A][:3] == (13, quality, status)
    assert frame.system_status == 0x40


def test_errors_come_in_plain_words():
    with pytest.raises(Refused, match="error 0C: it has restarted"):
        protocol.parse_frame(b"ERROR0C4E42\r")
    with pytest.raises(Refused, match="error 77: the cause is unknown"):
        protocol.parse_text(protocol.encode("ERROR77"))


@given(st.binary(max_size=120), st.text("0123456789ABCDEF \n", max_size=70))
def test_nonsense_is_garbled_or_parsed_and_never_crashes(body, text):
    for parse, reply in [
        (protocol.parse_frame, framed(body)),
        (protocol.parse_frame, body),
        (protocol.parse_handles, text),
        (protocol.parse_tool_info, text),
    ]:
        try:
            parsed = parse(reply)
        except Garbled:
            continue
        assert isinstance(parsed, protocol.Frame | list | protocol.ToolInfo)


def exchanges(path):
    """(command, reply) pairs. A reset has no command, and a binary reply is logged in two parts."""
    pairs = []
    for kind, length, text in re.findall(r"(command|receive)\[(\d+)\] (.*)", path.read_text()):
        data = ast.literal_eval("b'" + text.replace("'", "\\'") + "'")
        assert len(data) == int(length)
        if kind == "command":
            pairs.append([data, b""])
        elif data == protocol.RESET:
            pairs.append([b"", data])
        else:
            pairs[-1][1] += data
    return pairs


@pytest.fixture(scope="module")
def transcripts(real_data):
    return {path.name: exchanges(path) for path in (real_data / "ndi-serial").glob("*_stream_*.txt")}


def test_every_real_reply(transcripts):
    binary, frames, refusals = 0, [], []
    for command, reply in (pair for pairs in transcripts.values() for pair in pairs):
        assert not command or protocol.encode(command[:-5].decode()) == command
        assert_ends_where_it_should(reply)
        if reply.startswith(b"\xc4"):
            binary += 1
            assert protocol.crc16(reply) == 0
            if command.startswith(b"BX:0001"):  # the others ask for a Polaris's markers
                frames.append(protocol.parse_frame(reply))
        elif reply.startswith(b"ERROR"):
            with pytest.raises(Refused) as refusal:
                protocol.parse_text(reply)
            refusals.append(refusal.value.code)
        else:
            text = protocol.parse_text(reply)
            if command.startswith(b"PHSR"):
                assert len(protocol.parse_handles(text)) == int(text[:2])
    assert (len(transcripts), binary, len(frames), refusals) == (4, 151, 50, [0x13])
    assert all(list(frame.readings) == [1, 2] for frame in frames)


def test_a_real_dual_tool(transcripts):
    pairs = transcripts["aurora_stream_multichan_11_11_2005.txt"]
    tools = [
        protocol.parse_tool_info(protocol.parse_text(reply))
        for command, reply in pairs
        if re.match(b"PHINF:..0025", command)
    ]
    assert tools == [
        protocol.ToolInfo(1, 0, "NDI", "3318FC10", "Generic Twin 5D"),
        protocol.ToolInfo(1, 1, "NDI", "3318FC10", "Generic Twin 5D"),
        protocol.ToolInfo(1, 0, "", "00000000", ""),  # without its definition
    ]
    version = protocol.parse_version(protocol.parse_text(dict(pairs)[b"VER:065EE\r"]))
    assert version == protocol.Version("Aurora Control Firmware", "A4-X0118", "AURORA Rev 006")

    written = [command for command, _ in pairs if command.startswith(b"PVWR")]
    definition = b"".join(bytes.fromhex(command[11:-5].decode()) for command in written).rstrip(b"\0")
    assert [protocol.encode(line) for line in protocol.definition_commands(0x0A, definition)] == written
