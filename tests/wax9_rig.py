"""Runs the WAX9 driver as the station does, and keeps what it delivers."""

import os
import threading

import numpy as np

from halsted.devices.feed import Feed
from halsted.devices.wax9.driver import stream
from halsted.devices.wax9.settings import Wax9Settings
from halsted.errors import DeviceError
from halsted.trial import AccelStream
from waiting import wait_for


def address(number=0):
    """Addresses are claimed machine-wide, so test runs side by side need their own."""
    return "00:17:" + (os.getpid() << 8 | number).to_bytes(4, "big").hex(":").upper()


def motion(rate_hz=50, seed=0, size=1.0):
    accel, gyro, mag = np.random.default_rng(seed).uniform(-size, size, (3, 499, 3))
    return AccelStream(
        time_s=np.arange(499) / rate_hz,
        rate_hz=rate_hz,
        accel_g=1.9 * accel,
        gyro_dps=240 * gyro,
        mag_ut=60 * mag,
    )


class Driver:
    def __init__(self, name="wrist", **settings):
        self.settings = Wax9Settings(name=name, **settings)
        self.feed = Feed(lambda link, rows: self.deliveries.append((link, rows)))
        self.deliveries = []
        self._error = None
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.feed.stop.set()
        wait_for(lambda: not self._thread.is_alive())
        if self._error:
            raise self._error

    def _run(self):
        try:
            stream(self.settings, self.feed)
        except Exception as error:
            self._error = error

    @property
    def links(self):
        return list({link.id: link for link, _ in self.deliveries}.values())

    @property
    def rows(self):
        return np.concatenate([rows for _, rows in self.deliveries])

    def wait_for_more(self, count):
        def delivered():
            return sum(len(rows) for _, rows in self.deliveries)

        wanted = delivered() + count
        wait_for(lambda: delivered() >= wanted or not self._thread.is_alive())
        assert self._error is None

    def failure(self):
        wait_for(lambda: not self._thread.is_alive())
        error, self._error = self._error, None
        assert isinstance(error, DeviceError), repr(error)
        return str(error)


def failure_of(**settings):
    with Driver(**settings) as driver:
        return driver.failure()


def assert_replays(driver, source, clock):
    """Each row is the source's row for its instant, to half a step, and arrived after it was taken."""
    (link,), rows = driver.links, driver.rows
    index = np.arange(len(rows))
    assert np.all(np.diff(rows["counter"]) == 1)
    assert np.all(rows["host_ns"] >= clock.sample_ns(index))
    wanted = (round(clock.start_ns / 1e9 * source.rate_hz) + index) % len(source)
    fields = {"accel": (source.accel_g, 4), "gyro": (source.gyro_dps, 1), "mag": (source.mag_ut, 1)}
    for name, (values, step) in fields.items():
        if name != "mag" or source.rate_hz <= 80:
            scale = np.array(link.scale[name])
            assert np.abs(rows[name] * scale - values[wanted]).max() <= 0.5001 * step * scale[0]
