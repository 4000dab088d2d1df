"""H.264 as recordings hold it: Annex B, no B-frames, and each second a keyframe that carries its SPS."""

from fractions import Fraction

import av
from av.video.frame import PictureType

# A fixed quantiser takes less processor time than rate control, and its quality does not pump with the scene.
QUANTISER = 23
# A stream may change its size at any frame, whatever its container says.
DECODER_LIMITS = {"max_pixels": str(4096 * 4096)}
_KEYFRAME_EVERY_NS = 1_000_000_000


class Encoder:
    """One yuv420p picture in, its packet out at once. The first is a keyframe."""

    def __init__(self, width: int, height: int, rate_hz: float) -> None:
        self._codec = av.CodecContext.create("libx264", "w")
        assert isinstance(self._codec, av.VideoCodecContext)
        self._codec.width, self._codec.height, self._codec.pix_fmt = width, height, "yuv420p"
        self._codec.framerate = Fraction(rate_hz).limit_denominator(1001)
        self._codec.time_base = 1 / self._codec.framerate
        self._codec.thread_count = 1
        self._codec.options = {
            "preset": "ultrafast",
            "tune": "zerolatency",
            "qp": str(QUANTISER),
            "forced-idr": "1",
            "x264-params": "keyint=infinite",
        }
        self._half_frame_ns = round(5e8 / rate_hz)
        self._keyframe_due_ns = 0
        self._count = 0

    def encode(self, picture: av.VideoFrame, host_ns: int) -> tuple[bytes, bool]:
        """The packet, and whether it is a keyframe."""
        picture.pict_type = PictureType.NONE
        if host_ns >= self._keyframe_due_ns:
            picture.pict_type = PictureType.I
            self._keyframe_due_ns = host_ns + _KEYFRAME_EVERY_NS - self._half_frame_ns
        picture.pts, picture.time_base = self._count, self._codec.time_base
        self._count += 1
        (packet,) = self._codec.encode(picture)
        return bytes(packet), packet.is_keyframe


class Decoder:
    """Gives no picture before the first keyframe: it would be wrong. A picture's pts is its packet's."""

    def __init__(self) -> None:
        self._codec = av.CodecContext.create("h264", "r")
        self._codec.thread_count = 1
        self._codec.options = dict(DECODER_LIMITS)
        self._started = False

    def decode(self, data: bytes, pts: int) -> list[av.VideoFrame]:
        self._started = self._started or is_keyframe(data)
        if not self._started:
            return []
        packet = av.Packet(data)
        packet.pts = pts
        try:
            return self._codec.decode(packet)
        except av.FFmpegError:
            return self.restart()

    def restart(self) -> list[av.VideoFrame]:
        """Gives the pictures still held, and waits for a keyframe again."""
        try:
            pictures = self._codec.decode(None)
        except av.FFmpegError:
            pictures = []
        self._codec.flush_buffers()
        self._started = False
        return pictures


def is_keyframe(data: bytes) -> bool:
    idr_slice = 5
    return any(unit and unit[0] & 0x1F == idr_slice for unit in data.split(b"\0\0\1")[1:])
