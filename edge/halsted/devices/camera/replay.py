"""A video file, played in a loop as if it were a camera."""

import time
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path

import numpy as np

from halsted.devices.camera.source import Frame, SoftwareSource
from halsted.footage import Footage


class Replay(SoftwareSource):
    """The loop starts when the monotonic clock is a multiple of its length, so emulators can keep in step.

    A frame that is late is still given, with the time at which it was due.
    """

    def __init__(self, path: Path) -> None:
        self._footage = footage = Footage(path)
        self.width, self.height, self.rate_hz = footage.width, footage.height, footage.rate_hz
        self.model = "video file"
        self._loop, phase_ns = divmod(time.monotonic_ns(), footage.loop_ns)
        pictures = footage.frames(int(np.searchsorted(footage.time_s, phase_ns / 1e9, "right")) - 1)
        # Decoding up to here can take seconds, which must not look like a stall.
        first = next(pictures, None)
        self._pictures = chain([first] if first else [], pictures)

    def frames(self) -> Iterator[Frame]:
        for loop in count(self._loop):
            for index, picture in self._pictures:
                due_ns = loop * self._footage.loop_ns + round(self._footage.time_s[index] * 1e9)
                time.sleep(max(0, due_ns - time.monotonic_ns()) / 1e9)
                yield self._frame(due_ns, picture)
            self._pictures = chain(self._footage.frames())
