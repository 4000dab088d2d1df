"""A camera as the station sees it: a driver with a stall watchdog, which begins and ends recordings."""

import errno
import threading
import time
from pathlib import Path

import numpy as np

from halsted.devices.camera.problems import stalled
from halsted.devices.camera.settings import CameraSettings
from halsted.devices.camera.v4l2 import explain
from halsted.devices.feed import Feed
from halsted.errors import DeviceError
from halsted.raw import FRAME_ROW, Link
from halsted.station.camera.child import Child
from halsted.station.camera.messages import (
    WATCH_FOR_NS,
    Analysed,
    Captured,
    End,
    Failed,
    Finished,
    Opened,
    Previewed,
    VisionState,
    Watch,
)
from halsted.station.camera.take import Take

OPENS_WITHIN_S = 30.0  # a Pi takes many seconds to import picamera2 from a cold card
STALLED_AFTER_S = 3.0
_LONGEST_REST_S = 5.0  # between failed starts, each of which takes a second or more of processor time
_POLL_S = 0.1


class Camera:
    """Between `begin` and `end`, a frame's row is delivered only if the frame is in the recording."""

    def __init__(self, settings: CameraSettings) -> None:
        self.settings = settings
        self.vision_ready = threading.Event()
        self._lock = threading.Lock()
        self._child: Child | None = None
        self._take: Take | None = None
        self._ending = False
        self._rest_s = 0.0
        self._preview = Previewed(0, b"")
        self._watched_ns = 0
        self._previews_from_ns = 0

    def stream(self, feed: Feed) -> None:
        if self.settings.usb and not self.settings.usb.exists():
            raise explain(self.settings.usb, errno.ENOENT, None)
        if feed.stop.wait(self._rest_s):
            return
        self._rest_s = min(2 * self._rest_s + 0.5, _LONGEST_REST_S)
        child = Child(self.settings)
        try:
            with self._lock:
                self._child = child
                if self._take and not self._ending and not self._take.paused:
                    child.send(self._take.begin)
            self._listen(child, feed)
        finally:
            self.vision_ready.clear()
            for key in ("vision", "view"):
                feed.warn(key, None)
            with self._lock:
                self._child = None
                if self._take:
                    self._take.process_ended()
            child.kill()

    def begin(self, folder: Path, store_video: bool, *, paused: bool = False) -> None:
        """Do not hold a lock that the feed's receiver takes: this waits for a delivery that is under way."""
        take = Take(folder, self.settings.name, store_video)
        with self._lock:
            self._take, self._ending = take, False
            if paused:
                take.pause()
            elif self._child:
                self._child.send(take.begin)

    def pause(self, paused: bool) -> None:
        """Once this returns, no frame is stored until it is called again with False."""
        with self._lock:
            if (take := self._take) and take.paused != paused:
                (take.pause if paused else take.resume)()
                self.forget_preview()
                if self._child:
                    self._child.send(End() if paused else take.begin)

    def preview(self) -> bytes | None:
        now_ns, latest = time.monotonic_ns(), self._preview
        if now_ns - self._watched_ns > WATCH_FOR_NS / 2:
            self._watched_ns = now_ns
            with self._lock:
                if self._child:
                    self._child.send(Watch())
        return latest.jpeg if latest.host_ns > max(self._previews_from_ns, now_ns - WATCH_FOR_NS) else None

    def forget_preview(self) -> None:
        """Nothing that was seen until now is shown."""
        self._previews_from_ns = time.monotonic_ns()

    def end(self) -> Take | None:
        """Its files are still to be closed."""
        with self._lock:
            take, self._ending = self._take, True
            if self._child:
                self._child.send(End())
        if take:
            take.await_vision()
            with self._lock:
                self._take = None
        return take

    def _listen(self, child: Child, feed: Feed) -> None:
        link: Link | None = None
        waited_s = 0.0
        while not feed.stop.is_set():
            asked_s = time.monotonic()
            report = child.receive(_POLL_S)
            # Time for which the station itself was held up does not count against the camera.
            waited_s += min(time.monotonic() - asked_s, _POLL_S)
            match report:
                case Opened():
                    link, waited_s = report.link, 0.0
                case Captured() if link:
                    waited_s = self._rest_s = 0.0
                    self._deliver(feed, link, report)
                case Previewed():
                    self._preview = report
                case Analysed() | Finished():
                    with self._lock:
                        if self._take:
                            self._take.store_vision(report)
                case VisionState():
                    feed.warn("vision", report.problem)
                    (self.vision_ready.clear if report.problem else self.vision_ready.set)()
                case Failed():
                    raise DeviceError(report.problem)
            if waited_s > (STALLED_AFTER_S if link else OPENS_WITHIN_S):
                raise stalled(self.settings)

    def _deliver(self, feed: Feed, link: Link, frame: Captured) -> None:
        with self._lock:
            take = self._take
            if take is None or take.store_frame(frame) or self._ending:
                feed.deliver(link, np.array([(frame.host_ns, frame.exposure_us)], FRAME_ROW))
            elif take.paused:
                feed.deliver(link, np.empty(0, FRAME_ROW))  # the camera is well
        feed.warn("disk", take.problem if take else None)
        feed.warn("view", " ".join(take.faults) if take and take.faults else None)
