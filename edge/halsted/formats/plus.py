"""Reads the PLUS toolkit's sequence files: a MetaImage whose header lists each frame's time and poses."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from halsted.errors import InputError
from halsted.formats.rotations import quaternions
from halsted.formats.stamps import rate_and_lost
from halsted.names import checked_name
from halsted.trial import PoseStream, Stream, Trial, VideoStream

if TYPE_CHECKING:
    from av import VideoFrame

MAX_HEADER_BYTES = 256 << 20  # about two hours of three tools at 40 Hz
MAX_SIDE_PX = 4096
MAX_TOOLS = 32

_MAX_LINE_BYTES = 1 << 16
_FRAME_KEY = re.compile(r"Seq_Frame(\d{1,9})_(Timestamp|ImageStatus|\w+Transform|\w+TransformStatus)")
_PIXEL_FORMATS = {"1": "gray", "3": "rgb24"}

Fields = dict[str, dict[int, str]]  # name -> frame number -> text


def read_plus(path: Path) -> Trial:
    """Times are the file's own, not counted from its start, so that files of one session share a clock."""
    try:
        with path.open("rb") as file:
            header, fields = _read_header(file)
            pixels_at = file.tell()
        return _trial(path, header, fields, pixels_at)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path} cannot be read as a PLUS sequence file (.mha): {error!s:.200}") from None


def _read_header(file: BinaryIO) -> tuple[dict[str, str], Fields]:
    header: dict[str, str] = {}
    fields: Fields = defaultdict(dict)
    size = 0
    while "ElementDataFile" not in header:
        line = file.readline(_MAX_LINE_BYTES)
        size += len(line)
        if size > MAX_HEADER_BYTES:
            raise ValueError(
                f"its header is over {MAX_HEADER_BYTES >> 20} MB; split it with EditSequenceFile"
            )
        key, equals, text = (part.strip() for part in line.decode("latin-1").partition("="))
        if not line or (key and not equals):
            raise ValueError("it has no whole MetaImage header, so it is cut short or of another kind")
        if frame_key := _FRAME_KEY.fullmatch(key):
            fields[frame_key[2]][int(frame_key[1])] = text
        elif not key.startswith("Seq_Frame"):
            header[key] = text
    return header, fields


def _trial(path: Path, header: dict[str, str], fields: Fields, pixels_at: int) -> Trial:
    numbers = np.array(sorted(fields["Timestamp"]))
    time_s = np.array([fields["Timestamp"][number] for number in numbers], dtype=np.float64)
    time_s[~np.isfinite(time_s)] = -np.inf
    rising = time_s > np.append(-np.inf, np.maximum.accumulate(time_s)[:-1])
    notes = () if rising.all() else (f"Left out {(~rising).sum()} frames whose timestamps do not rise",)
    times_s = dict(zip(numbers[rising].tolist(), time_s[rising].tolist(), strict=True))
    if len(times_s) < 2:
        raise ValueError("it has fewer than two frames with a Timestamp")

    tools = [name for name in fields if name.endswith("Transform")]
    if len(tools) > MAX_TOOLS:
        raise ValueError(f"it has {len(tools)} transforms, and the limit is {MAX_TOOLS}")
    streams: dict[str, Stream] = {
        checked_name(tool.removesuffix("Transform")): _poses(tool, fields, times_s) for tool in tools
    }
    if video := _video(path, header, fields, times_s, pixels_at):
        streams["video"] = video
    if not streams:
        raise ValueError("it has neither poses nor pictures")
    return Trial(streams=streams, name=path.stem.removesuffix(".igs"), path=path, notes=notes)


def _poses(tool: str, fields: Fields, times_s: dict[int, float]) -> PoseStream:
    matrices = np.full((len(times_s), 4, 4), np.nan)
    for row, number in enumerate(times_s):
        if number in fields[tool] and fields[f"{tool}Status"].get(number, "OK") == "OK":
            cells = fields[tool][number].split()
            if len(cells) != 16:
                raise ValueError(f"{tool} of frame {number} has {len(cells)} numbers, not 16")
            matrices[row].flat = [float(cell) for cell in cells]
    matrices[~np.isfinite(matrices).all(axis=(1, 2))] = np.nan
    quaternion = quaternions(matrices[:, :3, :3])
    matrices[np.isnan(quaternion[:, 0])] = np.nan
    time_s = np.array(list(times_s.values()))
    rate_hz, lost = rate_and_lost(time_s)
    position_mm = matrices[:, :3, 3].copy()
    return PoseStream(
        time_s=time_s, rate_hz=rate_hz, lost=lost, position_mm=position_mm, quaternion=quaternion
    )


def _video(
    path: Path, header: dict[str, str], fields: Fields, times_s: dict[int, float], pixels_at: int
) -> VideoStream | None:
    size = [int(side) for side in header.get("DimSize", "0 0 0").split()]
    numbers = [number for number in times_s if fields["ImageStatus"].get(number, "OK") == "OK"]
    # A file of poses alone has pictures of no pixels, or of one.
    if len(size) < 2 or min(size[:2]) <= 1 or len(numbers) < 2:
        return None
    width, height = size[:2]
    channels = header.get("ElementNumberOfChannels", "1")
    if len(size) != 3 or header.get("ElementType") != "MET_UCHAR" or channels not in _PIXEL_FORMATS:
        raise ValueError("its pictures are not flat, 8-bit, and grey or RGB")
    if max(width, height) > MAX_SIDE_PX:
        raise ValueError(f"its pictures are {width} x {height}, and the limit is {MAX_SIDE_PX} a side")
    if header["ElementDataFile"] != "LOCAL":
        raise ValueError("its pictures are in another file; save it as a single .mha with EditSequenceFile")
    time_s = np.array([times_s[number] for number in numbers])
    rate_hz, lost = rate_and_lost(time_s)
    compressed = header.get("CompressedData", "").lower() == "true"
    frames = partial(_frames, path, pixels_at, compressed, (height, width, int(channels)), numbers)
    return VideoStream(time_s=time_s, rate_hz=rate_hz, lost=lost, width=width, height=height, frames=frames)


def _frames(
    path: Path, pixels_at: int, compressed: bool, shape: tuple[int, int, int], numbers: list[int]
) -> Iterator[tuple[int, "VideoFrame"]]:
    from av import VideoFrame

    indices = {number: index for index, number in enumerate(numbers)}
    size = int(np.prod(shape))
    try:
        with path.open("rb") as file:
            file.seek(pixels_at)
            read = partial(_inflate, file, zlib.decompressobj()) if compressed else file.read
            for number in range(numbers[-1] + 1):
                pixels = read(size)
                if len(pixels) < size:
                    raise InputError(f"{path} is cut short at picture {number}; copy it again")
                if number in indices:
                    picture = np.frombuffer(pixels, np.uint8).reshape(shape).squeeze()
                    yield indices[number], VideoFrame.from_ndarray(picture, _PIXEL_FORMATS[str(shape[2])])
    except (OSError, zlib.error) as error:
        raise InputError(f"Cannot read the pictures in {path}: {error}") from None


def _inflate(file: BinaryIO, inflater: "zlib._Decompress", size: int) -> bytes:
    """The next `size` bytes, or fewer at the end. One picture at a time is all that is ever in memory."""
    pixels = bytearray()
    while len(pixels) < size and not inflater.eof:
        packed = inflater.unconsumed_tail or file.read(1 << 16)
        pixels += inflater.decompress(packed, size - len(pixels))
        if not packed:
            break
    return bytes(pixels)
