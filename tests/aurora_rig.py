"""Runs the Aurora driver on a thread, as the station does, and keeps what it delivers."""

import threading

import numpy as np

from halsted.devices.aurora.driver import stream
from halsted.devices.aurora.settings import AuroraSettings
from halsted.devices.feed import Feed
from halsted.errors import DeviceError
from halsted.raw import POSE_ROW
from halsted.trial import PoseStream
from waiting import wait_for


def poses(seed=0, rows=80):
    """A 40 Hz stream in which no two rows are alike."""
    random = np.random.default_rng(seed)
    quaternion = random.normal(size=(rows, 4))
    return PoseStream(
        time_s=np.arange(rows) / 40,
        rate_hz=40,
        position_mm=random.uniform(-250, 250, (rows, 3)),
        quaternion=quaternion / np.linalg.norm(quaternion, axis=1, keepdims=True),
        indicator=random.uniform(0, 0.3, rows),
    )


class Driver:
    def __init__(self, port, **settings):
        self.feed = Feed(lambda link, rows: self._delivered.append((link, rows)))
        self.error = None
        self._delivered = []
        self._thread = threading.Thread(target=self._run, args=[AuroraSettings(port=port, **settings)])

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.feed.stop.set()
        self._thread.join()

    def _run(self, settings):
        try:
            stream(settings, self.feed)
        except DeviceError as error:
            self.error = str(error)

    def links(self, source):
        return list({link.id: link for link, _ in self._delivered[:] if link.source == source}.values())

    def rows(self, source):
        parts = [rows for link, rows in self._delivered[:] if link.source == source]
        return np.concatenate([np.empty(0, POSE_ROW), *parts])

    def more_rows(self, source, count=5):
        """Waits for that many new rows, and returns them."""
        had = len(self.rows(source))
        wait_for(lambda: self.error or len(self.rows(source)) >= had + count)
        assert self.error is None
        return self.rows(source)[had:]

    def warnings(self):
        return " ".join(self.feed.health().warnings)

    def failure(self):
        return wait_for(lambda: self.error)
