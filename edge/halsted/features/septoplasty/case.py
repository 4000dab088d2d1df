"""A whole operation, from its recording to each surgeon's strokes and features."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from halsted.features.septoplasty.graph import SearchGraph, distributions, stroke_features
from halsted.features.septoplasty.poses import RATE_HZ, Sightings
from halsted.features.septoplasty.refusals import OutOfRange, Unscorable
from halsted.features.septoplasty.segments import SIDES, Segment, follow
from halsted.features.septoplasty.setups import TIPS, Setup, find_setups
from halsted.features.septoplasty.strokes import Strokes
from halsted.features.septoplasty.timeline import Timeline
from halsted.features.septoplasty.usage import find_bouts
from halsted.trial import Floats, Mark, PoseStream, Trial

FEWEST_STROKES = 5

_LEAST_TRACKED = 0.5
_OUTAGE_S = 5.0
_VALUES = {"pivot": TIPS, "tip": TIPS, "side": tuple(SIDES)}
_KINDS = {*_VALUES, "registration", "surgeon", "in_use"}
_BRING_NEARER = "Bring the field generator nearer, keep metal away, and check the sensor's lead."


@dataclass(frozen=True, eq=False)
class Part:
    """One surgeon's share of a case."""

    surgeon: str | None
    segments: list[Segment]
    strokes: Strokes
    graph: SearchGraph
    features: dict[str, float]
    withheld: str | None  # why it must not be graded; otherwise it has every name in FAMILIES

    @property
    def distributions(self) -> dict[str, Floats]:
        return distributions(self.strokes, self.graph)

    @property
    def timeline(self) -> Timeline:
        return Timeline.of(self.strokes, self.graph)


@dataclass(frozen=True, eq=False)
class Case:
    parts: dict[str | None, Part]  # by surgeon; never empty
    marks: tuple[Mark, ...]  # "in_use", "tip" and "side" as they were used, whether detected or given
    setups: list[Setup]
    notes: tuple[str, ...]  # what had to be left out or assumed


@dataclass
class _Work:
    segments: list[Segment] = field(default_factory=list)
    strokes: list[Strokes] = field(default_factory=list)
    in_use_s: float = 0.0
    tracked_s: float = 0.0


def analyse(trial: Trial, tips: Mapping[str, ArrayLike] | None = None, paper: bool = False) -> Case:
    """`tips` outrank the marked pivots of the same tips. Raises `Unscorable` if no part can be measured."""
    streams, marks = trial.streams_of(PoseStream), _checked_marks(trial)
    if "cottle" not in streams:
        raise Unscorable("There are no poses of a tool named 'cottle'. Give its sensor that role.")
    cottle = streams["cottle"]
    if not (tool := Sightings.of(cottle)):
        raise OutOfRange(f"The tool's position and orientation were never tracked. {_BRING_NEARER}")
    notes: list[str] = []
    setups = find_setups(cottle, streams.get("head"), marks, tips or {}, notes)

    works: dict[str | None, _Work] = defaultdict(_Work)
    used: list[Mark] = []
    gaps_s = cottle.gaps_s()
    outages_s = gaps_s[np.ptp(gaps_s, axis=1) > _OUTAGE_S]
    for setup in setups:
        for bout in find_bouts(tool, setup, marks):
            work, span_s = works[bout.surgeon or trial.participant], (bout.start_s, bout.end_s)
            segments, strokes = follow(tool, setup, bout, paper, len(work.segments))
            work.segments += segments
            work.strokes.append(strokes)
            # While the station was down there are no frames at all, which says nothing about range.
            unrecorded_s = np.ptp(outages_s.clip(*span_s), axis=1).sum()
            work.in_use_s += max(1 / cottle.rate_hz, bout.end_s - bout.start_s - unrecorded_s)
            work.tracked_s += len(tool.during(*span_s)) / cottle.rate_hz
            used += [Mark("in_use", *span_s), Mark("tip", *span_s, bout.tip)]
            used += [Mark("side", *span_s, first.side) for first in segments[:1]]

    shares = [work.tracked_s / work.in_use_s for work in works.values()]
    share = max(shares, default=len(tool) / len(cottle))
    if share < _LEAST_TRACKED:
        raise OutOfRange(_out_of_range(share))
    surgeons = [*works, *(mark.value for mark in marks if mark.kind == "surgeon" and mark.value)]
    parts = {name: _part(name, works[name], paper) for name in dict.fromkeys(surgeons or [trial.participant])}
    return Case(parts, tuple(used), setups, tuple(notes))


def _checked_marks(trial: Trial) -> list[Mark]:
    marks = sorted((mark for mark in trial.marks if mark.kind in _KINDS), key=lambda mark: mark.start_s)
    for mark in marks:
        which = f"The {mark.kind} mark at {mark.start_s:g} s"
        if not mark.start_s <= mark.end_s:
            raise Unscorable(f"{which} ends before it starts. Correct its times.")
        if mark.value not in (allowed := _VALUES.get(mark.kind, (mark.value,))):
            raise Unscorable(f"{which} says {mark.value!r}. Change it to {' or '.join(allowed)}.")
    return marks


def _part(surgeon: str | None, work: _Work, paper: bool) -> Part:
    strokes = Strokes.joined(work.strokes)
    graph = SearchGraph.of(strokes, [segment.side for segment in work.segments], paper)
    followed_s = sum(len(segment.time_s) for segment in work.segments) / RATE_HZ
    features = stroke_features(strokes, graph, followed_s, paper)
    share = min(1.0, work.tracked_s / work.in_use_s) if work.in_use_s else 1.0
    withheld = None
    if share < _LEAST_TRACKED:
        withheld = _out_of_range(share)
    elif not len(strokes):
        withheld = "No strokes were found. Check the marks, and that the head sensor has not slipped."
    elif len(strokes) < FEWEST_STROKES or "relative_angle_rad" not in features:
        withheld = f"Too few strokes: {len(strokes)}, where a grade needs {FEWEST_STROKES}, with 3 in a row."
    return Part(surgeon, work.segments, strokes, graph, features, withheld)


def _out_of_range(share: float) -> str:
    return f"The tool was out of the tracker's range {1 - share:.0%} of the time. {_BRING_NEARER}"
