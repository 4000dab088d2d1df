"""Finds interest points on a thread of its own, which capture never waits for."""

import queue
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from halsted.devices.camera.source import Frame, Source
from halsted.features.vision.faults import LASTING_S, camera_faults
from halsted.features.vision.spec import POINT_ROW, RATE_HZ, STATS_ROW, analysis_size
from halsted.pictures import Grey, Scaler
from halsted.raw import Rows
from halsted.station.camera.messages import Analysed, Finished, Report, VisionState

MAX_WAITING_FRAMES = 600  # 46 MB; enough for a recording that starts while a Pi is still loading numba
_BEHIND = "Video analysis is not keeping up. It can be done afterwards only if the video is stored."
_GATHER_S = 0.2  # frames analysed back to back find the processor's caches warm, which saves a tenth
_REPORT_EVERY_FRAMES = 30
_RECENT_STATS = round(2 * LASTING_S * RATE_HZ)


@dataclass(eq=False)
class Job:
    """The analysis of one take."""

    take: int
    complete: bool = True
    finished: bool = False
    unreported: list[tuple[Rows, Rows]] = field(default_factory=list)
    recent: Rows = field(default_factory=lambda: np.empty(0, STATS_ROW))


class LiveVision:
    def __init__(self, source: Source, send: Callable[[Report], None]) -> None:
        self._rate_hz = source.rate_hz
        self._scaler = Scaler(*analysis_size(source.width, source.height))
        self._send = send
        self._waiting: queue.SimpleQueue[tuple[Job, int, Grey | None]] = queue.SimpleQueue()
        self._ending = threading.Event()
        self._broken = False
        threading.Thread(target=self._run, name="vision", daemon=True).start()

    def push(self, job: Job, frame: Frame) -> None:
        if frame.picture and not self._broken and self._waiting.qsize() < MAX_WAITING_FRAMES:
            mid_exposure_ns = frame.host_ns - 500 * frame.exposure_us
            self._waiting.put((job, mid_exposure_ns, self._scaler.grey(frame.picture)))
        elif job.complete:
            job.complete = False
            self._send(Analysed(job.take, np.empty(0, POINT_ROW), np.empty(0, STATS_ROW), [_BEHIND]))

    def finish(self, job: Job) -> None:
        if job.complete and not self._broken:
            self._waiting.put((job, 0, None))
            self._ending.set()
        else:  # it will all be done again, so the frames that are waiting are not worth the time
            job.finished = True
            self._send(Finished(job.take, complete=False))

    def _run(self) -> None:
        try:
            self._analyse()
        except Exception as error:  # the video must go on being recorded
            self._broken = True
            traceback.print_exc()
            self._send(VisionState(f"Video analysis has stopped ({error}). Restart the station."))

    def _analyse(self) -> None:
        from halsted.features.vision.analyser import Analyser, warm_up  # seconds, or a minute the first time

        warm_up()
        self._send(VisionState(None))
        current: Job | None = None
        while True:
            if current and not current.finished and self._waiting.empty():
                self._ending.wait(_GATHER_S)
                self._ending.clear()
            job, time_ns, grey = self._waiting.get()
            if job.finished:
                continue
            if job is not current:
                current, analyser = job, Analyser(self._rate_hz)
            job.unreported.append(analyser.finish() if grey is None else analyser.push(time_ns, grey))
            if grey is None or len(job.unreported) == _REPORT_EVERY_FRAMES:
                self._report(job)
            if grey is None:
                job.finished = True
                self._send(Finished(job.take, job.complete))

    def _report(self, job: Job) -> None:
        points, stats = map(np.concatenate, zip(*job.unreported, strict=True))
        job.unreported.clear()
        job.recent = np.concatenate([job.recent, stats])[-_RECENT_STATS:]
        # A shorter record would take a hand that passes the lens for a cover.
        faults = camera_faults(job.recent) if len(job.recent) >= LASTING_S * RATE_HZ else []
        self._send(Analysed(job.take, points, stats, faults if job.complete else [*faults, _BEHIND]))
