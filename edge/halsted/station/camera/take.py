"""One camera's files in one recording."""

import time
from pathlib import Path

from halsted.recording.manifest import video_file
from halsted.recording.video_writer import VideoWriter
from halsted.station.camera.messages import Begin, Captured


class Take:
    def __init__(self, folder: Path, source: str, store_video: bool) -> None:
        self._source = source
        self._video = VideoWriter(folder / video_file(source), source) if store_video else None
        self._dropped = 0
        self.begin = Begin(time.monotonic_ns(), store_video)

    @property
    def problem(self) -> str | None:
        return self._video.problem if self._video else None

    def store(self, frame: Captured) -> bool:
        """Whether the frame is now part of the recording."""
        if frame.take != self.begin.from_ns:
            return False
        if self._video and not (
            frame.packet and self._video.write(frame.host_ns, frame.packet, frame.keyframe)
        ):
            self._dropped += 1
            return False
        return True

    def close(self) -> list[str]:
        if self._video:
            self._video.close()
        notes = [self.problem] if self.problem else []
        if self._dropped:
            notes.append(
                f"{self._dropped} frames of '{self._source}' were dropped: the disk did not keep up."
            )
        return notes
