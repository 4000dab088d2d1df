"""One camera's files in one recording. They stay open while the camera's process comes and goes."""

import threading
import time
from pathlib import Path

from halsted.features.vision.spec import POINT_ROW, SETTINGS, STATS_ROW
from halsted.recording.manifest import video_file, vision_file
from halsted.recording.video_writer import VideoWriter
from halsted.recording.vision import VisionWriter
from halsted.station.camera.messages import Analysed, Begin, Captured, Finished

# A few seconds' wait for the last frames' vision is shorter than doing all of it again.
VISION_ENDS_WITHIN_S = 5.0


class Take:
    def __init__(self, folder: Path, source: str, store_video: bool) -> None:
        self._source = source
        self._video = VideoWriter(folder / video_file(source), source) if store_video else None
        self._vision = VisionWriter(folder / vision_file(source), SETTINGS, (POINT_ROW, STATS_ROW))
        self._dropped = 0
        self._all_analysed = True
        self._settled = threading.Event()  # clear while the camera's process owes vision
        self._settled.set()
        self._finished = False
        self._was_paused = self._needs_keyframe = self.paused = False
        self.faults: list[str] = []
        self.begin = Begin(time.monotonic_ns(), store_video)

    @property
    def problem(self) -> str | None:
        return (self._video and self._video.problem) or self._vision.problem

    def pause(self) -> None:
        self.paused = self._was_paused = True
        self.faults = []

    def resume(self) -> None:
        """Under a new name, so that no frame from the pause can pass for one of its own."""
        self.begin = Begin(time.monotonic_ns(), self.begin.store_video)
        self.paused = self._finished = False
        self._needs_keyframe = self.begin.store_video

    def store_frame(self, frame: Captured) -> bool:
        """Whether the frame is now part of the recording."""
        if frame.take != self.begin.from_ns or self._finished or self.paused:
            return False
        if self._needs_keyframe and not frame.keyframe:
            return False
        self._needs_keyframe = False
        self._settled.clear()
        if self._video and not self._video.write(frame.host_ns, frame.packet or b"", frame.keyframe):
            self._dropped += 1
            return False
        return True

    def store_vision(self, report: Analysed | Finished) -> None:
        if report.take != self.begin.from_ns:
            return
        if isinstance(report, Analysed):
            self._vision.write(report.points, report.stats)
            self.faults = [] if self.paused else report.faults
        else:
            self._finished = True
            self._settle(report.complete)

    def process_ended(self) -> None:
        if not self._settled.is_set():
            self._settle(complete=False)

    def await_vision(self) -> None:
        if not self._settled.wait(VISION_ENDS_WITHIN_S):
            self._all_analysed = False

    def close(self) -> list[str]:
        """Notes for the manifest. If there is a `problem` afterwards, it can be called again."""
        notes = []
        if self._all_analysed and not self._was_paused:
            self._vision.seal()
        elif not self._was_paused:
            notes.append(f"Not every frame of {self._source} could be analysed while recording.")
        self._vision.close()
        if self._video:
            self._video.close()
        if self._dropped:
            notes.append(f"The disk fell behind, and {self._dropped} frames of {self._source} were dropped.")
        return notes

    def _settle(self, complete: bool) -> None:
        self._all_analysed &= complete
        self._settled.set()
