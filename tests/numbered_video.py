"""Small videos whose frames can be told apart."""

import av
import numpy as np

from halsted.trial import VideoStream


def picture(index):
    grey = np.random.default_rng(index).integers(0, 256, (48, 64), np.uint8)
    grey[:16] = 20 + 2 * (index % 100)
    return av.VideoFrame.from_ndarray(grey, "gray").reformat(format="yuv420p")


def numbered_video(time_s):
    def frames():
        return ((index, picture(index)) for index in range(len(time_s)))

    return VideoStream(time_s=time_s, rate_hz=30, width=64, height=48, frames=frames)


def write_video(path, frames):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", 30)
        stream.width, stream.height = 64, 48
        for index in range(frames):
            container.mux(stream.encode(picture(index)))
        container.mux(stream.encode(None))
    return path
