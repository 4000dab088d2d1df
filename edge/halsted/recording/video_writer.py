"""Stores H.264 packets as foxglove.CompressedVideo messages. This needs no codec."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from foxglove_schemas_protobuf.CompressedVideo_pb2 import CompressedVideo
from mcap_protobuf.schema import build_file_descriptor_set

from halsted.recording.log_writer import LogWriter, Message, Schema

SCHEMA = Schema(
    CompressedVideo.DESCRIPTOR.full_name,
    "protobuf",
    build_file_descriptor_set(CompressedVideo).SerializeToString(),
)


class VideoWriter(LogWriter[tuple[int, bytes]]):
    def __init__(self, path: Path, source: str, patient: bool = False) -> None:
        super().__init__(path, partial(_pack, source), "protobuf", SCHEMA, patient)
        self._unbroken = False

    def write(self, host_ns: int, packet: bytes, keyframe: bool) -> bool:
        """False if the frame was dropped. So are those after it, which build on it, until a keyframe."""
        self._unbroken = (self._unbroken or keyframe) and self.append((host_ns, packet), len(packet))
        return self._unbroken


def _pack(source: str, items: list[tuple[int, bytes]]) -> Iterator[Message]:
    for host_ns, packet in items:
        message = CompressedVideo(frame_id=source, data=packet, format="h264")
        message.timestamp.FromNanoseconds(host_ns)
        yield source, host_ns, message.SerializeToString()
