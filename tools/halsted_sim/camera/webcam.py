"""A USB camera whose V4L2 requests webcam.c answers, so that FFmpeg's real input code runs."""

import struct
import subprocess
from fractions import Fraction
from pathlib import Path

import av

from halsted_sim.camera import card

BUFFERS = 32  # each holds the test card with its own number
WIDTH, HEIGHT, RATE_HZ = 352, 288, 25  # whatever is asked for
_PAGE = 65536
_BUFFER_SIZE = 4 * _PAGE
_SETUP = struct.Struct("=8s4s8I")
_CONTROLS = struct.Struct("=2i")


def build(folder: Path) -> Path:
    """The library to name in LD_PRELOAD."""
    library = folder / "webcam.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_suffix(".c")], check=True)
    return library


def plug_in(
    device: Path,
    *,
    mjpeg: bool = True,
    busy: bool = False,
    damage_every: int = 0,
    unplug_after: int = 0,
    wall_clock: bool = False,
) -> None:
    pictures = [av.VideoFrame.from_ndarray(card.draw(n, WIDTH, HEIGHT), "gray") for n in range(BUFFERS)]
    frames = [_jpeg(picture) if mjpeg else _yuyv(picture) for picture in pictures]
    quirks = busy, damage_every, unplug_after, wall_clock
    header = (
        _SETUP.pack(b"webcam", b"MJPG" if mjpeg else b"YUYV", WIDTH, HEIGHT, RATE_HZ, _BUFFER_SIZE, *quirks)
        + _CONTROLS.pack(0, 1)
        + struct.pack(f"={BUFFERS}I", *map(len, frames))
    )
    device.write_bytes(header.ljust(_PAGE) + b"".join(frame.ljust(_BUFFER_SIZE) for frame in frames))


def controls(device: Path) -> dict[str, int]:
    power_line, auto_priority = _CONTROLS.unpack_from(device.read_bytes(), _SETUP.size)
    return {"power_line": power_line, "auto_priority": auto_priority}


def _jpeg(picture: av.VideoFrame) -> bytes:
    codec = av.CodecContext.create("mjpeg", "w")
    assert isinstance(codec, av.VideoCodecContext)
    codec.width, codec.height, codec.pix_fmt, codec.time_base = (
        WIDTH,
        HEIGHT,
        "yuvj422p",
        Fraction(1, RATE_HZ),
    )
    return bytes([*codec.encode(picture), *codec.encode(None)][0])


def _yuyv(picture: av.VideoFrame) -> bytes:
    return (
        picture.reformat(format="yuyv422", src_color_range="JPEG", dst_color_range="MPEG")
        .to_ndarray()
        .tobytes()
    )
