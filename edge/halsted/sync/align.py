"""Puts files that were recorded on unrelated clocks onto one, by the shake with which they open."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from halsted.errors import InputError
from halsted.sync.footage import Footage, reduce_video
from halsted.sync.match import Lag, View, search
from halsted.sync.motion import OPENING_S, Motion, ShakeSpan, find_shakes, sensor_motion
from halsted.trial import AccelStream, Mark, PoseStream, Stream, Trial, VideoStream

# One shake gives the offset between two clocks but not their rates, which may differ by this much.
_DRIFT = 100e-6
_SETTLING_S = 0.5
_HOW = "Open each recording by shaking the sensors together, hard and unevenly, in the camera's view"


@dataclass(frozen=True)
class _Part:
    """One file. Its streams already share a clock."""

    trial: Trial
    footage: Footage | None
    shaken: list[tuple[Motion, ShakeSpan]]  # the strongest first

    @property
    def view(self) -> View:
        return self.footage or self.shaken[0][0]


def align_by_shake(parts: Sequence[Trial]) -> list[Trial]:
    """The same trials on one clock, whose zero is the earliest sample of all.

    Each gets the same Mark("shake"); analysis leaves out everything up to its end. The clock is that of the
    first part with video, or else of the first part.
    """
    prepared = [_prepare(trial) for trial in parts]
    if not any(part.shaken for part in prepared):
        raise InputError("Aligning by a shake needs an accelerometer or a tracker among the files")
    reference = next((part for part in prepared if part.footage), prepared[0])

    lags = {reference.trial: Lag(0, 1, 0)}
    for part in prepared:
        if part.shaken and part is not reference:
            lags[part.trial] = _lag(part, reference)
    anchor = next(part for part in prepared if part.shaken)
    for part in prepared:
        if part.trial not in lags:  # another camera, which only a sensor can be compared with
            back, onward = _lag(anchor, part), lags[anchor.trial]
            lags[part.trial] = Lag(onward.lag_ms - back.lag_ms, back.clarity, onward.error_ms + back.error_ms)

    lags_s = {trial: lag.lag_ms / 1e3 for trial, lag in lags.items()}
    zero_s = min(s.time_s[0] - lags_s[trial] for trial in parts for s in trial.streams.values() if len(s))
    shifts_s = {trial: -lag_s - zero_s for trial, lag_s in lags_s.items()}
    spans_s = [
        (shake.start_s + shifts_s[part.trial], shake.end_s + shifts_s[part.trial])
        for part in prepared
        for _, shake in part.shaken
    ]
    # A sensor that sat out the shake may have one of its own much later.
    start_s, end_s = spans_s[0]
    together = [span_s for span_s in spans_s if span_s[0] < end_s and span_s[1] > start_s]
    start_s, end_s = min(s for s, _ in together), max(e for _, e in together)
    mark = Mark("shake", float(max(0, start_s - _SETTLING_S)), float(end_s + _SETTLING_S))
    return [
        _shifted(trial, shifts_s[trial], None if trial is reference.trial else lags[trial].error_ms, mark)
        for trial in parts
    ]


def _prepare(trial: Trial) -> _Part:
    shaken = []
    for stream in trial.streams.values():
        try:
            motion = sensor_motion(stream) if isinstance(stream, AccelStream | PoseStream) else None
        except InputError:
            continue  # a sensor that was missing at first; the file's others may do
        if motion and (shakes := find_shakes(motion)):
            # Picking a sensor up and strapping it on can pass for a feeble shake.
            strongest_g = max(shake.strength_g for shake in shakes)
            shaken.append((motion, next(shake for shake in shakes if shake.strength_g > strongest_g / 2)))
    videos = [video for video in trial.streams_of(VideoStream).values() if video.frames]
    if not shaken and not videos:
        raise InputError(f"{trial.name or 'A file'} has no clear shake in its first {OPENING_S:g} s. {_HOW}")
    shaken.sort(key=lambda pair: -pair[1].strength_g)
    return _Part(trial, reduce_video(videos[0]) if videos else None, shaken)


def _lag(part: _Part, other: _Part) -> Lag:
    refusals = []
    for motion, shake in part.shaken:
        try:
            return search(other.view, motion, shake)
        except InputError as error:
            refusals.append(error)
    names = f"{part.trial.name or 'A file'} and {other.trial.name or 'another'}"
    raise InputError(f"{names} cannot be aligned: {refusals[0]}. {_HOW}")


def _shifted(trial: Trial, shift_s: float, error_ms: float | None, shake: Mark) -> Trial:
    def moved(stream: Stream) -> Stream:
        stream = replace(stream, time_s=stream.time_s + shift_s)
        if error_ms is None or not len(stream):
            return stream
        drift_ms = 1e3 * _DRIFT * max(0, stream.time_s[-1] - shake.start_s)
        return replace(stream, sync_error_ms=float((stream.sync_error_ms or 0) + error_ms + drift_ms))

    marks = [replace(m, start_s=m.start_s + shift_s, end_s=m.end_s + shift_s) for m in trial.marks]
    streams = {name: moved(stream) for name, stream in trial.streams.items()}
    return replace(trial, streams=streams, marks=(shake, *(m for m in marks if m.kind != "shake")))
