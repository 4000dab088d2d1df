"""What the result view shows. It is small however long the recording is."""

import math
from typing import Any

import numpy as np

from halsted.features import septoplasty
from halsted.library import Library
from halsted.recording.marks import StoredMark
from halsted.scoring.parts import is_operation
from halsted.trial import AccelStream, Floats, PoseStream, Trial, VideoStream

_EARLIER_TRIALS = 8
_MOST_BINS = 20_000  # half a second each in a 3-hour case
_SPEED_OVER_S = 0.1  # from one sample to the next, a tracker's noise would pass for speed


def results_of(library: Library, uid: str) -> dict[str, Any]:
    """Each participant's result, with the measurements of the trials that they made before it."""
    entries = library.entries_of(uid)
    parts = []
    for result in [] if entries[0].discarded else library.results(uid):
        attempts = library.history(result.participant or "", result.task or "")
        place = next((n for n, attempt in enumerate(attempts) if attempt.entry.uid == uid), 0)
        earlier = [attempt.measurements for attempt in attempts[:place][-_EARLIER_TRIALS:]]
        parts.append({"result": result, "earlier": earlier})
    return {"entry": entries[0], "parts": parts}


def detail_of(trial: Trial) -> dict[str, Any]:
    streams = {name: stream for name, stream in trial.streams.items() if len(stream)}
    try:
        case = septoplasty.analyse(trial, trial.tips_mm) if is_operation(trial) else None
    except septoplasty.Unscorable:
        case = None  # the result says why
    parts = case.parts if case else {}
    return {
        "duration_s": max((s.time_s[-1] + 1 / s.rate_hz for s in streams.values()), default=0),
        "is_operation": is_operation(trial),
        "cameras": list(filmed(trial)),
        "traces": [_trace(n, s) for n, s in streams.items() if isinstance(s, AccelStream | PoseStream)],
        "marks": [StoredMark.of(mark) for mark in trial.marks],
        "detected": [StoredMark.of(mark) for mark in (case.marks if case else ())],
        "surgeons": [{"name": name, "strokes": _strokes(part)} for name, part in parts.items()],
    }


def filmed(trial: Trial) -> dict[str, VideoStream]:
    return {
        name: video for name, video in trial.streams_of(VideoStream).items() if video.packets and len(video)
    }


def _trace(name: str, stream: AccelStream | PoseStream) -> dict[str, Any]:
    """The least and the greatest value in each step from zero on, so that no peak is lost. NaN in a gap."""
    if isinstance(stream, AccelStream):
        time_s, values, what = stream.time_s, np.linalg.norm(stream.accel_g, axis=1), "acceleration, g"
    else:
        apart = math.ceil(_SPEED_OVER_S * stream.rate_hz)
        time_s, what = stream.time_s[apart:], "speed, mm/s"
        moved_mm = np.linalg.norm(stream.position_mm[apart:] - stream.position_mm[:-apart], axis=1)
        values = moved_mm / (time_s - stream.time_s[:-apart])
    step_s = max(2 / stream.rate_hz, float(stream.time_s[-1]) / _MOST_BINS)
    bins, first = np.unique((time_s.clip(0) / step_s).astype(int), return_index=True)
    low, high = np.full((2, bins.max(initial=0) + 1), np.nan)
    low[bins], high[bins] = np.fmin.reduceat(values, first), np.fmax.reduceat(values, first)
    return {"name": name, "what": what, "step_s": step_s, "low": _short(low), "high": _short(high)}


def _strokes(part: septoplasty.Part) -> dict[str, list[Any]]:
    return {
        "start_s": _short(part.strokes.start_s),
        "end_s": _short(part.strokes.end_s),
        "x_mm": _short(part.graph.vertex_mm[:, 0]),
        "y_mm": _short(part.graph.vertex_mm[:, 1]),
        "height_mm": _short(part.strokes.height_mm),
        "joined": np.isfinite(part.graph.arc_length_mm).tolist(),
    }


def _short(values: Floats) -> list[float]:
    return list(values.round(2).tolist())
