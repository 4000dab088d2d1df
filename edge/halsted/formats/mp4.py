"""A recording's H.264, put into MP4 as it is, so that the player's time is the trial's."""

import io
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np

from halsted.errors import InputError
from halsted.h264 import DECODER_LIMITS, is_keyframe
from halsted.trial import VideoStream

_TICKS_PER_S = 90_000
_TAG = "halsted.recording="


def write_mp4(video: VideoStream, path: Path, uid: str = "") -> None:
    """`uid` is the recording's. Through lost frames, the last picture stays up."""
    try:
        _remux(video, path, uid)
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        raise InputError(f"The stored video is damaged, and MP4 cannot hold it: {error.strerror}.") from None


def _remux(video: VideoStream, path: Path, uid: str) -> None:
    packets = video.packets() if video.packets else iter(())
    if not (first := next(packets, None)):
        raise InputError("No video is stored, or none of it is intact.")
    # Players disagree about a video that starts late, so the picture that shows at zero is stamped zero.
    ticks = np.rint(video.time_s * _TICKS_PER_S).astype(np.int64)
    ticks[max(first[0], int(np.searchsorted(ticks, 0, "right")) - 1)] = 0
    with (
        av.open(io.BytesIO(first[1]), format="h264", options=DECODER_LIMITS) as sample,
        av.open(f"file:{path.absolute()}", "w", "mp4", {"movflags": "+faststart"}) as container,
    ):
        container.metadata["comment"] = _TAG + uid
        stream = container.add_stream_from_template(sample.streams.video[0])
        stream.time_base = time_base = Fraction(1, _TICKS_PER_S)
        for index, data in chain([first], packets):
            packet = av.Packet(data)
            packet.stream, packet.time_base = stream, time_base
            packet.pts = packet.dts = int(ticks[index])
            packet.duration = round(_TICKS_PER_S / video.rate_hz)
            packet.is_keyframe = is_keyframe(data)
            container.mux(packet)


def exported_from(path: Path) -> str | None:
    """The uid that `write_mp4` was given; None for any other file."""
    try:
        with av.open(
            f"file:{path.absolute()}", format="mp4", options=DECODER_LIMITS, metadata_errors="replace"
        ) as container:
            comment = container.metadata.get("comment", "")
    except av.FFmpegError:
        return None
    return comment.removeprefix(_TAG) if comment.startswith(_TAG) else None
