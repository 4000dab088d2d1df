"""Writes simulated video to a file, which a station can then play as its camera."""

from fractions import Fraction
from pathlib import Path

import av

from halsted.trial import VideoStream


def write_mp4(video: VideoStream, path: Path) -> None:
    rate_hz = round(video.rate_hz)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            "libx264", rate_hz, {"preset": "ultrafast", "crf": "23", "bf": "0", "g": "30"}
        )
        stream.width, stream.height, stream.pix_fmt = video.width, video.height, "yuv420p"
        for index, frame in video.frames() if video.frames else ():
            frame.pts, frame.time_base = index, Fraction(1, rate_hz)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
