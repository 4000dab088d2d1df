"""Between ELAN's clock and a trial's.

An imported stream's details say which file it came from, and what that file's own clock read at its first
sample. With the file's TIME_ORIGIN, that ties the two clocks together.
"""

from collections.abc import Sequence
from dataclasses import replace

from halsted.errors import InputError
from halsted.formats.elan import Annotations, Link
from halsted.trial import Mark, Stream, Trial


def link_of(trial: Trial, elan: Annotations) -> Link | None:
    return next(filter(None, (_link_of(stream, elan) for stream in trial.streams.values())), None)


def as_elan_shows(parts: Sequence[Trial], elan: Annotations) -> list[Trial]:
    """Files that ELAN links, on its clock. What comes before a file's origin is kept, at times below zero."""
    placed = []
    for part in parts:
        link = link_of(part, elan)
        assert link
        first = min(part.streams.values(), key=lambda stream: stream.time_s[0])
        shift_s, streams = _zero_s(first, link), dict(part.streams)
        notes = [f"Placed as in {elan.path.name}, with an offset of {link.origin_s:g} s"]
        if _file_start_s(first) - link.origin_s > max(each.duration_s for each in parts):
            # ELAN was given the rate, not these times, or it would have shown nothing of the file.
            streams = {name: _counted_from(each, _file_start_s(first)) for name, each in streams.items()}
            shift_s = float(first.time_s[0]) + link.origin_s
            notes.append("Counted the offset from the first row, since the times start far from zero")
        streams = {name: replace(each, time_s=each.time_s - shift_s) for name, each in streams.items()}
        if all(each.time_s[-1] < 0 for each in streams.values()):
            raise InputError(f"{elan.path} gives {link.name} an offset of {link.origin_s:g} s, past its end.")
        placed.append(replace(part, streams=streams, notes=(*part.notes, *notes)))
    return placed


def marks_on(trial: Trial, elan: Annotations) -> tuple[list[Mark], list[str]]:
    """ELAN's marks on the trial's clock, and notes."""
    notes = list(elan.notes)
    linked = [(s, link) for s in trial.streams.values() if len(s) and (link := _link_of(s, elan))]
    if linked and elan.recording_uid != trial.uid:
        shift_s = _zero_s(*linked[0])
    else:  # the video, if any, is an exported one, whose clock is the trial's
        shift_s = next((link.origin_s for link in elan.links if link.is_video), 0.0)
        if elan.links and not elan.recording_uid:
            notes.append(f"Took the times in {elan.links[0].name} to be the recording's")
    marks = [replace(mark, start_s=mark.start_s + shift_s, end_s=mark.end_s + shift_s) for mark in elan.marks]
    ends_s = [stream.time_s[0] + stream.duration_s for stream in trial.streams.values() if len(stream)]
    if ends_s and (late := sum(mark.start_s > max(ends_s) for mark in marks)):
        if late == len(marks):
            raise InputError(f"Every mark in {elan.path} starts after the recording ends. Is it another's?")
        notes.append(f"{late} of the marks start after the recording ends")
    return marks, notes


def _link_of(stream: Stream, elan: Annotations) -> Link | None:
    return elan.link_to(str(stream.details["file"])) if "file" in stream.details else None


def _file_start_s(stream: Stream) -> float:
    return float(stream.details.get("file_start_s", 0))


def _zero_s(stream: Stream, link: Link) -> float:
    """The stream's time at which ELAN's clock reads zero."""
    return float(stream.time_s[0]) - _file_start_s(stream) + link.origin_s


def _counted_from(stream: Stream, start_s: float) -> Stream:
    return replace(stream, details={**stream.details, "file_start_s": _file_start_s(stream) - start_s})
