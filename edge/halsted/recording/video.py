"""The pictures of a recording's video file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from av import VideoFrame
from foxglove_schemas_protobuf.CompressedVideo_pb2 import CompressedVideo
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from halsted.errors import HalstedError
from halsted.h264 import Decoder, Encoder, is_keyframe
from halsted.pictures import Scaler
from halsted.recording.log_reader import LogReader
from halsted.recording.video_writer import VideoWriter
from halsted.trial import VideoStream


def read_frames(path: Path, host_ns: NDArray[np.int64]) -> Iterator[tuple[int, VideoFrame]]:
    """(index into host_ns, picture). Damage costs the frames in it and those up to the next keyframe."""
    for picture in _pictures(path):
        index = int(np.searchsorted(host_ns, picture.pts or 0))
        if index < len(host_ns) and host_ns[index] == picture.pts:
            yield index, picture


def read_packets(path: Path, host_ns: NDArray[np.int64]) -> Iterator[tuple[int, bytes]]:
    """(index into host_ns, H.264). After a frame that is damaged or has no time, the next is a keyframe."""
    sound = False
    for frame_ns, _, packet in sound_messages(path):
        index = int(np.searchsorted(host_ns, frame_ns))
        sound = index < len(host_ns) and host_ns[index] == frame_ns and (sound or is_keyframe(packet))
        if sound:
            yield index, packet


def sound_messages(path: Path) -> Iterator[tuple[int, bytes, bytes]]:
    """(host_ns, message, its H.264), without the frames between a hole and the next keyframe."""
    log, sound = LogReader(path), False
    for host_ns, data in log:
        try:
            packet = CompressedVideo.FromString(data).data
        except DecodeError:
            packet = b""
        sound = bool(packet) and host_ns < 2**63 and ((sound and log.intact) or is_keyframe(packet))
        log.intact = True  # so that the next hole shows too
        if sound:
            yield host_ns, data, packet


def _pictures(path: Path) -> Iterator[VideoFrame]:
    decoder = Decoder()
    for host_ns, _, packet in sound_messages(path):
        yield from decoder.decode(packet, host_ns)
    yield from decoder.restart()


def save_frames(path: Path, source: str, stream: VideoStream, host_ns: NDArray[np.int64]) -> dict[str, float]:
    """Stores the stream's pictures, if it has any, and returns the details that reading them needs."""
    if stream.frames is None:
        return {"width": stream.width, "height": stream.height}
    width, height = stream.width // 2 * 2, stream.height // 2 * 2
    scaler, encoder = Scaler(width, height), Encoder(width, height, stream.rate_hz)
    with VideoWriter(path, source, patient=True) as writer:
        for index, picture in stream.frames():
            frame_ns = int(host_ns[index])
            writer.write(frame_ns, *encoder.encode(scaler.yuv(picture), frame_ns))
    if writer.problem:
        raise HalstedError(writer.problem)
    return {"width": width, "height": height}
