"""One recording, from its first sample to its closed files."""

import math
import secrets
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from halsted.durable import make_folder
from halsted.errors import HalstedError, InputError
from halsted.raw import Link, Rows
from halsted.recording.manifest import MAX_BREAKS, SENSORS, Manifest
from halsted.recording.marks import Marks, read_marks, write_marks
from halsted.recording.rows import RowWriter
from halsted.scoring.live import Glance, Live, Step
from halsted.station.camera.driver import Camera
from halsted.station.camera.take import Take
from halsted.station.guide import Guide
from halsted.station.saver import Saver
from halsted.trial import Mark

_BENCH_WINDOW_S = 180.0  # running values cover all of a usual trial, and a bounded part of a long one
_OPERATION_WINDOW_S = 20.0
_NO_ROOM = "The disk is full, so the video has been stopped. The sensors are still being recorded."
_UNSAVED = "The latest marks and pauses are in memory, and will be stored as soon as the disk allows."


class Session:
    """Writes the last of the manifest's pieces. Marks and pauses take effect whatever the disk is doing."""

    def __init__(
        self,
        folder: Path,
        manifest: Manifest,
        cameras: Mapping[str, Camera],
        *,
        store_video: bool,
        limit_s: float | None,
        is_operation: bool,
    ) -> None:
        self.folder = folder
        self.manifest = manifest
        self.limit_s = limit_s or math.inf
        self.is_operation = is_operation
        self.guide: Guide | None = None
        allowed = manifest.video_consent or not is_operation
        self._cameras = {name: c for name, c in cameras.items() if name in manifest.sensors and allowed}
        self._sources = {manifest.stand_ins.get(source, source): source for source in manifest.sensors}
        self._turns = {spare: secrets.token_hex(2) for spare in manifest.stand_ins.values()}
        self._dropped = 0
        self._takes: list[Take] = []
        self._out_of_room = False
        try:
            self._marks = [mark.until() for mark in read_marks(folder).marks]
        except InputError:
            manifest.notes.append("The marks and the calibration were destroyed. Calibrate again.")
            Marks().save(folder)
            self._marks = []
        self._saved_marks = self._marks
        self._lock = threading.RLock()  # never held while the disk is touched
        self._sizes = deque([(0.0, 1)])  # of the file, by time
        manifest.save(folder)
        piece, self._offset_ns = manifest.pieces(folder)[-1]
        make_folder(piece)
        self._writer = RowWriter(piece / SENSORS)
        try:
            for camera in self._cameras.values():
                camera.begin(piece, store_video, paused=manifest.video_paused)
        except OSError:  # or a camera would film on, with nothing to stop it
            for take in filter(None, [camera.end() for camera in self._cameras.values()]):
                take.close()
            self._writer.close()
            raise
        self._saver = Saver(self._write_changes)

    @property
    def worn(self) -> list[str]:
        """The sensors being recorded: the manifest's, or the spares that have taken over from them."""
        return list(self._sources)

    @property
    def video(self) -> Literal["off", "on", "paused", "stopped"]:
        if self._out_of_room:
            return "stopped"
        return "off" if not self._cameras else "paused" if self.manifest.video_paused else "on"

    def films(self, camera: str) -> bool:
        return camera in self._cameras and self.video == "on"

    @property
    def elapsed_s(self) -> float:
        return (time.monotonic_ns() + self._offset_ns - self.manifest.start_host_ns) / 1e9

    @property
    def problem(self) -> str | None:
        if self._saver.behind:
            return _UNSAVED
        return self._writer.problem or (_NO_ROOM if self._out_of_room else None)

    @property
    def writing(self) -> bool:
        return self._writer.running

    @property
    def guiding(self) -> bool:
        return bool(self.guide and self.guide.steps)

    @property
    def open_marks(self) -> dict[str, str]:
        return {mark.kind: mark.value for mark in self._marks if mark.end_s == math.inf}

    def write(self, link: Link, rows: Rows) -> None:
        # Every tracked tool is kept, even one plugged in late or given no role.
        source = self._sources.get(link.source)
        wanted = source or link.kind == "pose"
        if source and (turn := self._turns.get(link.source)):
            # A sensor that comes back has not lost what the spare recorded, so each turn is a new link.
            link = replace(link, source=source, id=f"{link.id}-{turn}")
        if wanted and not self._writer.write(link, rows) and self.manifest.stop_host_ns is None:
            self._dropped += len(rows)

    def stand_in(self, device: str, spare: str) -> None:
        source = self._sources[device]
        self._turns[spare] = secrets.token_hex(2)
        self._sources = {spare if name == device else name: to for name, to in self._sources.items()}
        self.manifest.stand_ins[source] = spare
        role = self.manifest.sensors[source].stream
        self.manifest.notes.append(f"{spare} took over {role} from {device} at {self.elapsed_s:.0f} s.")
        self.save()

    def pause_video(self, paused: bool) -> None:
        if not self.is_operation:
            raise InputError("Only an operation's video can be paused: raters need all of a trial's.")
        if self.video == "off":
            raise InputError("This case is not being filmed.")
        with self._changing():
            now_ns, pauses = time.monotonic_ns() + self._offset_ns, self.manifest.video_pauses_ns
            if not paused and self._out_of_room:  # a pause still counts: a restart may find room
                raise InputError(_NO_ROOM)
            if not paused and len(pauses) >= MAX_BREAKS:
                raise InputError(f"The video has been paused {MAX_BREAKS} times, which is the limit.")
            if paused != self.manifest.video_paused:
                for camera in self._cameras.values():
                    camera.pause(paused)
                if paused:
                    pauses.append((now_ns, None))
                else:
                    pauses[-1] = pauses[-1][0], now_ns

    def give_up_video(self) -> None:
        """For the rest of the recording, whose frames count as lost. It does not touch the disk."""
        with self._lock:
            if self._cameras and not self._out_of_room:
                self._out_of_room = True
                for camera in self._cameras.values():
                    camera.pause(True)
                self.manifest.notes.append(
                    f"The disk was full, so the video stops at {self.elapsed_s:.0f} s."
                )

    def mark(self, kind: str, value: str | None) -> None:
        """Ends the open mark of that kind now, and unless the value is None, opens another."""
        with self._changing():
            now_s = self.elapsed_s
            ended = [
                replace(m, end_s=now_s) if (m.kind, m.end_s) == (kind, math.inf) else m for m in self._marks
            ]
            self._marks = [*ended, *([] if value is None else [Mark(kind, now_s, math.inf, value)])]

    def calibrate(self, steps: Sequence[Step]) -> None:
        with self._lock:
            self.guide = Guide(steps, self.elapsed_s)

    def glance(self) -> Glance:
        """What to ask the scoring process for the running values. It may wait for the disk."""
        guide = self.guide if self.guiding else None
        if guide:
            self._writer.flush()  # a surgeon is waiting for the beep
        now_s, window_s = self.elapsed_s, _OPERATION_WINDOW_S if self.is_operation else _BENCH_WINDOW_S
        self._sizes.append((now_s, self._writer.stored_bytes))
        while len(self._sizes) > 1 and self._sizes[1][0] < now_s - window_s:
            self._sizes.popleft()
        step, since_s = (guide.steps[0], guide.since_s) if guide and guide.steps else (None, 0.0)
        return Glance(self.folder, self._sizes[0][1], now_s, step, since_s)

    def follow(self, live: Live) -> int:
        """Moves the calibration on, and returns how often to beep."""
        with self._lock:
            if not self.guide or self.manifest.stop_host_ns is not None:
                return 0
            mark, beeps = self.guide.follow(live.guidance, self.elapsed_s) if live.guidance else (None, 0)
            if mark:
                self._marks = [*self._marks, mark]
            live.warnings += [self.guide.refusal] if self.guide.refusal else []
        if mark:
            self.save()
        return beeps

    def save(self) -> None:
        """The manifest and the marks: now, or else as soon as the disk allows."""
        self._saver.ask()

    def end(self) -> None:
        """Takes no more samples. It does not touch the disk."""
        with self._lock:
            self.manifest.stop_host_ns = time.monotonic_ns() + self._offset_ns
        self._takes = [take for camera in self._cameras.values() if (take := camera.end())]
        if self._dropped:
            self.manifest.notes.append(f"The disk fell behind, and {self._dropped} samples were dropped.")

    def close(self) -> None:
        """After `end`. If it raises, what is not stored is still in memory, and it can be called again."""
        self._saver.close()
        self._writer.close()  # the sensors have the first claim on what room there is
        if self._writer.problem:
            raise HalstedError(self._writer.problem)
        notes = [note for take in self._takes for note in take.close()]
        self.manifest.notes += [note for note in notes if note not in self.manifest.notes]
        self._write_changes()
        if problem := next((take.problem for take in self._takes if take.problem), None):
            raise HalstedError(problem)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._lock:
            if self.manifest.stop_host_ns is not None:  # from another tablet, just now
                raise InputError("Nothing is being recorded.")
            yield
        self.save()

    def _write_changes(self) -> None:
        if (marks := self._marks) is not self._saved_marks:
            try:
                write_marks(self.folder, marks)
            except InputError:  # both copies are damaged, and memory has all but the tips from elsewhere
                Marks().save(self.folder)
                write_marks(self.folder, marks)
            self._saved_marks = marks
        self.manifest.save(self.folder)


def status_of(session: Session | None) -> dict[str, Any]:
    """The part of the station's status that is about the running recording."""
    labels = ("uid", "task", "participant", "hand")
    return {
        "state": "recording" if session else "idle",
        "recording": session and session.folder.name,
        **{label: session and getattr(session.manifest, label) for label in labels},
        "limit_s": session.limit_s if session and session.limit_s < math.inf else None,
        "video": session.video if session else "off",
        "resumed": bool(session and session.manifest.resumed_offsets_ns),
        "marks": session.open_marks if session else {},
        "calibrating": session.guide.steps.copy() if session and session.guide else [],
    }
