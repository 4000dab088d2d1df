"""A camera as the station sees it: a driver with a stall watchdog, which begins and ends recordings."""

import threading
import time
from pathlib import Path

import numpy as np

from halsted.devices.camera.settings import CameraSettings
from halsted.devices.feed import Feed
from halsted.errors import DeviceError
from halsted.raw import FRAME_ROW, Link
from halsted.station.camera.child import Child
from halsted.station.camera.messages import Captured, End, Failed, Opened
from halsted.station.camera.take import Take

OPENS_WITHIN_S = 30.0  # a Pi takes many seconds to import picamera2 from a cold card
STALLED_AFTER_S = 3.0
_POLL_S = 0.1


class Camera:
    """Between `begin` and `end`, a frame's row is delivered only if the frame is in the recording."""

    def __init__(self, settings: CameraSettings) -> None:
        self.settings = settings
        self._lock = threading.Lock()
        self._child: Child | None = None
        self._take: Take | None = None

    @property
    def writing_problem(self) -> str | None:
        take = self._take
        return take.problem if take else None

    def stream(self, feed: Feed) -> None:
        child = Child(self.settings)
        try:
            with self._lock:
                self._child = child
                if self._take:
                    child.send(self._take.begin)
            self._listen(child, feed)
        finally:
            with self._lock:
                self._child = None
            child.kill()

    def begin(self, folder: Path, store_video: bool) -> None:
        """Do not hold a lock that the feed's receiver takes: this waits for a delivery that is under way."""
        take = Take(folder, self.settings.name, store_video)
        with self._lock:
            self._take = take
            if self._child:
                self._child.send(take.begin)

    def end(self) -> list[str]:
        """Notes for the manifest."""
        with self._lock:
            take, self._take = self._take, None
            if self._child:
                self._child.send(End())
        return take.close() if take else []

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
                    waited_s = 0.0
                    self._deliver(feed, link, report)
                case Failed():
                    raise DeviceError(report.problem)
            if waited_s > (STALLED_AFTER_S if link else OPENS_WITHIN_S):
                raise DeviceError(
                    f"Camera '{self.settings.name}' sends no frames. {_stall_fix(self.settings)}"
                )

    def _deliver(self, feed: Feed, link: Link, frame: Captured) -> None:
        with self._lock:
            if self._take is None or self._take.store(frame):
                feed.deliver(link, np.array([(frame.host_ns, frame.exposure_us)], FRAME_ROW))


def _stall_fix(settings: CameraSettings) -> str:
    if settings.file:
        return f"Check that {settings.file} plays, and that the machine is not overloaded."
    if settings.usb:
        return "Plug it in again, into the Pi itself or a powered hub."
    return "Its ribbon cable may be loose: switch the Pi off and reseat both ends."
