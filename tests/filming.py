"""Makes video files, and runs cameras as the station does."""

import os
import time
from contextlib import contextmanager
from fractions import Fraction

import av
import numpy as np
import psutil

from halsted.devices.camera.settings import CameraSettings
from halsted.devices.supervisor import Supervisor
from halsted.recording.manifest import SENSORS, Manifest, Sensor
from halsted.recording.read import load
from halsted.recording.rows import RowWriter
from halsted.station.camera.driver import Camera
from halsted_sim.camera import card
from waiting import wait_for


def write_clip(path, greys, times_ms=None, codec="libx264", pix_fmt="yuv420p", rotation=0, options=None):
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=30, options=options)
        stream.height, stream.width = greys[0].shape
        stream.pix_fmt = pix_fmt
        stream.codec_context.time_base = time_base = Fraction(1, 1000 if times_ms else 30)
        if rotation:
            stream.set_display_rotation(rotation)
        for number, grey in enumerate(greys):
            picture = av.VideoFrame.from_ndarray(grey, "gray").reformat(
                format=pix_fmt, src_color_range="JPEG", dst_color_range="JPEG" if "j" in pix_fmt else "MPEG"
            )
            picture.pts, picture.time_base = times_ms[number] if times_ms else number, time_base
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


def cards(count, width=160, height=120):
    return [card.draw(number, width, height) for number in range(count)]


def bouncing(count=60):
    """A square that turns sharply on a textured ground, which makes interest points."""
    ground = np.kron(np.random.default_rng(0).integers(60, 110, (30, 40)), np.ones((8, 8))).astype(np.uint8)
    greys = [ground.copy() for _ in range(count)]
    for number, grey in enumerate(greys):
        left = 100 + 5 * abs(number % 20 - 10)
        grey[100:130, left : left + 30] = 240
    return greys


def number_on(picture):
    return card.read(picture.to_ndarray(format="gray"))


class Filming:
    def __init__(self, **settings):
        self.camera = Camera(CameraSettings(**settings))
        self.name = self.camera.settings.name
        self.link = None
        self.frames = 0
        self._writer = None
        self.supervisor = Supervisor(self.name, self.camera.stream, self._on_rows)

    def __enter__(self):
        self.supervisor.wake()
        return self

    def __exit__(self, *_):
        self.supervisor.rest()
        self.supervisor.join()

    def _on_rows(self, link, rows):
        self.link = link
        if writer := self._writer:
            writer.write(link, rows)
        self.frames += len(rows)

    def wait_frames(self, count):
        enough = self.frames + count
        wait_for(lambda: self.frames >= enough)

    def wait_ready(self):
        self.wait_frames(1)
        assert self.camera.vision_ready.wait(200), self.supervisor.health()

    def problem(self):
        return wait_for(lambda: self.supervisor.health().problem)

    def process(self):
        return camera_processes(os.getpid(), self.name)[0]

    @contextmanager
    def recording(self, folder, store_video=True):
        folder.mkdir()
        sensors = {self.name: Sensor(stream=self.name, kind="video", rate_hz=30)}
        with RowWriter(folder / SENSORS) as writer:
            self.camera.begin(folder, store_video)
            manifest = Manifest(start_host_ns=time.monotonic_ns(), sensors=sensors)
            self._writer = writer
            yield
            self._writer = None
            manifest.stop_host_ns = time.monotonic_ns()
            manifest.notes = self.camera.end().close()
        manifest.save(folder)

    def record(self, folder, frames, store_video=True):
        with self.recording(folder, store_video):
            self.wait_frames(frames)
        return load(folder)


def camera_processes(parent_pid, name="camera"):
    children = psutil.Process(parent_pid).children()
    alive = [child for child in children if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in alive if f'"name":"{name}"' in " ".join(child.cmdline())]


def host_s(trial, name="camera"):
    """The frames' times on the monotonic clock."""
    manifest = Manifest.model_validate_json((trial.path / "manifest.json").read_bytes())
    return trial.streams[name].time_s + manifest.start_host_ns / 1e9
