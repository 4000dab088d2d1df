"""Timelines and MP4 files, made when they are first asked for and kept beside the index."""

import hashlib
import shutil
import threading
from collections.abc import Callable
from pathlib import Path

from pydantic_core import to_json

from halsted.durable import make_folder
from halsted.errors import HalstedError, InputError
from halsted.recording.manifest import MANIFEST, video_file
from halsted.recording.marks import MARKS
from halsted.recording.read import load
from halsted.station.web.detail import detail_of, filmed

_KEPT = {".json": 100, ".mp4": 6}
_LEAVE_FREE_BYTES = 10**9  # for recording


class Cache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # One of each kind at a time bounds the memory, and a long video does not hold up a timeline.
        self._making = {suffix: threading.Lock() for suffix in _KEPT}

    def detail(self, recording: Path) -> Path:
        def make(path: Path) -> None:
            path.write_bytes(to_json(detail_of(load(recording)), inf_nan_mode="null"))

        return self._file([recording / MANIFEST, recording / MARKS], "", ".json", make)

    def video(self, recording: Path, camera: str = "") -> Path:
        """Of the first camera, unless one is named. Nothing in the file says whose it is."""
        sources = sorted(recording.rglob(video_file("*")))

        def make(path: Path) -> None:
            from halsted.formats.mp4 import write_mp4  # PyAV is slow to import

            needed_bytes = sum(source.stat().st_size for source in sources) + _LEAVE_FREE_BYTES
            if shutil.disk_usage(self._folder).free < needed_bytes:
                raise HalstedError("The disk is too full to play video.")
            videos = [video for name, video in filmed(load(recording)).items() if camera in ("", name)]
            if not videos:
                raise InputError("No such video is stored.")
            write_mp4(videos[0], path)

        return self._file([recording / MANIFEST, *sources], camera, ".mp4", make)

    def clear(self) -> None:
        """After an erasure, of which nothing may stay behind here."""
        with self._making[".json"], self._making[".mp4"]:
            for path in self._folder.glob("*"):
                path.unlink()

    def _file(self, sources: list[Path], variant: str, suffix: str, make: Callable[[Path], None]) -> Path:
        stamps = [(str(source), source.stat().st_ctime_ns) for source in sources if source.exists()]
        path = self._folder / (hashlib.sha256(repr((stamps, variant)).encode()).hexdigest()[:32] + suffix)
        if not path.exists():
            with self._making[suffix]:
                if not path.exists():
                    make_folder(self._folder)
                    by_age = sorted(self._folder.glob(f"*{suffix}"), key=lambda old: old.stat().st_mtime_ns)
                    for old in by_age[: 1 - _KEPT[suffix]]:
                        old.unlink()
                    make(draft := self._folder / f"draft{suffix}.tmp")
                    draft.rename(path)
        return path
