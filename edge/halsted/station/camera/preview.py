"""Small JPEGs for whoever is watching, made on a thread of their own, which capture never waits for."""

import queue
import threading
import time
from collections.abc import Callable
from fractions import Fraction

import av
from av.video.reformatter import ColorRange, VideoReformatter

from halsted.devices.camera.source import Frame
from halsted.station.camera.messages import WATCH_FOR_NS, Previewed

RATE_HZ = 5
MAX_WIDTH = 480
_QUANTISER = "6"  # of 2 to 31


class Preview:
    def __init__(self, send: Callable[[Previewed], None]) -> None:
        self._send = send
        self._watched_until_ns = 0
        self._due_ns = 0
        self._waiting: queue.SimpleQueue[tuple[int, av.VideoFrame]] = queue.SimpleQueue()
        threading.Thread(target=self._run, name="preview", daemon=True).start()

    @property
    def watched(self) -> bool:
        return time.monotonic_ns() < self._watched_until_ns

    def watch(self) -> None:
        self._watched_until_ns = time.monotonic_ns() + WATCH_FOR_NS

    def offer(self, frame: Frame) -> None:
        """Call it last: converting a picture changes its colour tags for a moment."""
        if frame.picture and frame.host_ns >= self._due_ns and self.watched and self._waiting.empty():
            self._due_ns = frame.host_ns + 10**9 // RATE_HZ
            self._waiting.put((frame.host_ns, frame.picture))

    def _run(self) -> None:
        reformatter = VideoReformatter()
        while True:
            host_ns, picture = self._waiting.get()
            width = min(picture.width, MAX_WIDTH)
            small = reformatter.reformat(
                picture,
                width,
                picture.height * width // picture.width // 2 * 2,
                "yuvj420p",
                src_color_range=picture.color_range,
                dst_color_range=ColorRange.JPEG,
                threads=1,
            )
            self._send(Previewed(host_ns, _jpeg(small)))


def _jpeg(picture: av.VideoFrame) -> bytes:
    encoder = av.CodecContext.create("mjpeg", "w")
    encoder.width, encoder.height, encoder.pix_fmt = picture.width, picture.height, picture.format.name
    encoder.time_base, encoder.thread_count = Fraction(1, RATE_HZ), 1
    encoder.options = {"qmin": _QUANTISER, "qmax": _QUANTISER}
    return b"".join(map(bytes, [*encoder.encode(picture), *encoder.encode(None)]))
