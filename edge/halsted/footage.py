"""A video file on this machine: when each frame is shown, and its pictures, upright and of an even size."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from halsted.errors import InputError
from halsted.h264 import DECODER_LIMITS
from halsted.limits import DAY_S, MAX_SIDE_PX, timing_problem
from halsted.pictures import Scaler, turned
from halsted.trial import GAP_PERIODS

MAX_PIXELS = 4096 * 2304
# Playlists and image sequences are left out: they would make FFmpeg open other files, or the network.
_LOCAL_ONLY = {"protocol_whitelist": "file", "format_whitelist": "mov,matroska,avi,mpegts,mpeg,asf,flv"}
MAX_FRAMES = 3_000_000  # a day at 30 a second


class Footage:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        with self._open() as (container, stream):
            demuxed = islice(container.demux(stream), MAX_FRAMES + 1)
            packets = [(_stamp(p), p.is_keyframe, p.is_discard) for p in demuxed if p.size]
            if len(packets) > MAX_FRAMES:
                raise InputError(f"{path} has more than the limit of {MAX_FRAMES:,} frames. Split it.")
            shown = [stamp for stamp, _, hidden in packets if stamp is not None and not hidden]
            in_file_order = np.array(shown, np.int64)
            self._keyframes = [(n, at) for n, (at, key, _) in enumerate(packets) if key and at is not None]
            self._stamps = np.unique(in_file_order)
            if len(self._stamps) < 2 or not stream.time_base:
                raise InputError(f"{path} has fewer than two frames with a time.")
            # Some writers stamp B-frames in the order of decoding. Right times, on the wrong pictures.
            self._mislabelled = stream.codec_context.has_b_frames and np.all(np.diff(in_file_order) >= 0)
            self.time_s = (self._stamps - self._stamps[0]) * float(stream.time_base)
            self.rate_hz = _rate_hz(self.time_s, float(stream.guessed_rate or 0))
            if problem := timing_problem(self.time_s, self.rate_hz, DAY_S):
                raise InputError(f"{path} {problem}.")
            pixel_shape = float(stream.sample_aspect_ratio or 1)
        with self._open() as (container, stream):
            first = next(_decoded(container, stream, 0), None)
        if first is None:
            raise InputError(f"{path} has no frame that can be decoded.")
        self._quarter_turns = round(first.rotation / 90)
        self._size = _even(first.width * pixel_shape), _even(first.height)
        self._check_size(*self._size)
        self.width, self.height = self._size[::-1] if self._quarter_turns % 2 else self._size

    @property
    def loop_ns(self) -> int:
        """Its length, as a whole number of frame periods."""
        return round((round(float(self.time_s[-1]) * self.rate_hz) + 1) * 1e9 / self.rate_hz)

    def frames(self, first: int = 0) -> Iterator[tuple[int, av.VideoFrame]]:
        """(index into time_s, yuv420p picture) in order, without those that cannot be decoded."""
        scaler = Scaler(*self._size)
        index = latest = -1
        # Reading up to the keyframe is exact in every container, which seeking is not.
        skipped = max((n for n, stamp in self._keyframes if stamp <= self._stamps[first]), default=0)
        with self._open() as (container, stream):
            for picture in _decoded(container, stream, skipped):
                if picture.pts is None or (self._mislabelled and not picture.key_frame):
                    index += 1
                else:
                    index = int(np.searchsorted(self._stamps, picture.pts))
                if max(first, latest + 1) <= index < len(self._stamps):
                    latest = index
                    yield index, turned(scaler.yuv(picture), self._quarter_turns)

    @contextmanager
    def _open(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        if not self.path.is_file():
            raise InputError(f"{self.path} is not a file.")
        try:
            options = _LOCAL_ONLY | DECODER_LIMITS
            with av.open(f"file:{self.path}", options=options, metadata_errors="replace") as container:
                stream = container.streams.best("video")
                if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
                    raise InputError(f"{self.path} holds no video that can be decoded.")
                self._check_size(stream.width, stream.height)
                stream.codec_context.thread_count = 1
                stream.codec_context.options = dict(DECODER_LIMITS)
                yield container, stream
        except PermissionError:
            raise InputError(f"{self.path} may not be read by this user.") from None
        except av.FFmpegError:
            raise InputError(
                f"{self.path} is damaged, or is not a video in MP4, MOV, MKV, WebM, AVI, MPEG, WMV or FLV."
            ) from None

    def _check_size(self, width: int, height: int) -> None:
        if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE_PX:
            raise InputError(f"{self.path} is {width}x{height}. Scale it down to 4096x2304 or less.")


def _stamp(packet: "av.Packet[av.VideoStream]") -> int | None:
    return packet.dts if packet.pts is None else packet.pts  # AVI has no presentation times


def _decoded(container: InputContainer, stream: av.VideoStream, skipped: int) -> Iterator[av.VideoFrame]:
    """After damage, pictures are left out until the next keyframe, because they build on the damaged one."""
    sound = True
    packets = (packet for packet in container.demux(stream) if packet.size)  # an empty one ends the decoding
    for packet in chain(islice(packets, skipped, None), [None]):
        try:
            pictures = stream.decode(packet)
        except av.FFmpegError:
            sound = False
            continue
        for picture in pictures:
            sound = (sound or picture.key_frame) and not picture.is_corrupt
            if sound:
                yield picture


def _rate_hz(time_s: NDArray[np.float64], declared_hz: float) -> float:
    """The declared rate where the frames bear it out, since their times are often rounded to milliseconds."""
    steps_s = np.diff(time_s)
    measured_hz = float(1 / steps_s[steps_s <= GAP_PERIODS * np.median(steps_s)].mean())
    return declared_hz if abs(declared_hz / measured_hz - 1) < 0.005 else measured_hz


def _even(length: float) -> int:
    return max(2, round(length) // 2 * 2)
