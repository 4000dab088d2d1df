"""A video file, read into a Trial."""

from pathlib import Path

import numpy as np

from halsted.footage import Footage
from halsted.trial import GAP_PERIODS, Trial, VideoStream


def read_video(path: Path) -> Trial:
    footage = Footage(path)
    periods = np.diff(footage.time_s) * footage.rate_hz
    stream = VideoStream(
        time_s=footage.time_s,
        rate_hz=footage.rate_hz,
        lost=int(np.sum(np.rint(periods[periods > GAP_PERIODS]) - 1)),
        width=footage.width,
        height=footage.height,
        frames=footage.frames,
    )
    return Trial(streams={"camera": stream}, name=path.stem)
