"""Brings decoded pictures to the one form that is stored, and to the one that is analysed."""

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter
from numpy.typing import NDArray

Grey = NDArray[np.uint8]


class Scaler:
    """Keeps FFmpeg's filter tables from one picture to the next."""

    def __init__(self, width: int, height: int) -> None:
        self._size = width, height
        self._reformatter = VideoReformatter()

    def yuv(self, picture: av.VideoFrame) -> av.VideoFrame:
        """yuv420p in video range."""
        if (picture.width, picture.height, picture.format.name) == (*self._size, "yuv420p") and (
            picture.color_range != ColorRange.JPEG
        ):
            return picture
        return self._convert(picture, "yuv420p", ColorRange.MPEG)

    def grey(self, picture: av.VideoFrame) -> Grey:
        """From black at 0 to white at 255."""
        return np.ascontiguousarray(self._convert(picture, "gray", ColorRange.JPEG).to_ndarray(), np.uint8)

    def _convert(self, picture: av.VideoFrame, layout: str, levels: ColorRange) -> av.VideoFrame:
        # FFmpeg widens its bilinear filter when it shrinks, so nothing aliases. AREA is far slower.
        return self._reformatter.reformat(
            picture,
            *self._size,
            layout,
            interpolation="BILINEAR",
            src_color_range=picture.color_range,
            dst_color_range=levels,
            threads=1,
        )


def turned(picture: av.VideoFrame, quarter_turns: int) -> av.VideoFrame:
    """A yuv420p picture, turned anticlockwise."""
    if not quarter_turns % 4:
        return picture
    planes = [
        np.rot90(np.asarray(plane).reshape(plane.height, -1)[:, : plane.width], quarter_turns)
        for plane in picture.planes
    ]
    packed = np.concatenate([plane.ravel() for plane in planes]).reshape(-1, planes[0].shape[1])
    return av.VideoFrame.from_ndarray(packed, "yuv420p")
