"""Running values and warnings for a recording that is still being made, from the end of its files."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from halsted.features.measurements import measure
from halsted.features.septoplasty import NoCalibration, Pivot, Tally, Unscorable, analyse
from halsted.features.septoplasty.setups import Setup
from halsted.recording.read import load, load_tail
from halsted.scoring.guidance import judge, pivot_during
from halsted.scoring.live import Glance, Live
from halsted.scoring.parts import is_operation
from halsted.scoring.quality import trial_faults
from halsted.scoring.stroke_measurements import stroke_measurements
from halsted.tasks import COTTLE, HEAD
from halsted.trial import PoseStream, Trial

_GRAPH_STROKES = 200


@dataclass
class _Operation:
    """What is kept between glances, so that each costs the same however long the case has run."""

    folder: Path
    marks: object
    pivots: dict[str, Pivot]
    setup: Setup | None  # the latest, without its hours of head poses
    problem: str | None
    tallies: dict[str | None, Tally]


class Watcher:
    def __init__(self) -> None:
        self._operation: _Operation | None = None

    def glance(self, asked: Glance) -> Live:
        tail = load_tail(asked.folder, asked.from_byte)
        live = Live(
            recording=tail.name,
            participant=tail.participant,
            task=tail.task,
            elapsed_s=round(asked.elapsed_s, 1),
        )
        if is_operation(tail):
            self._follow_operation(asked, tail, live)
        else:
            live.measurements = measure(tail)
        # The first second may not have reached the disk yet, and the status shows a silent device anyway.
        live.warnings += trial_faults(tail, fewest_samples=2)
        return live

    def _follow_operation(self, asked: Glance, tail: Trial, live: Live) -> None:
        marks = [mark for mark in tail.marks if mark.kind in ("pivot", "registration")]
        known = self._operation
        if known is None or (known.folder, known.marks) != (asked.folder, marks):
            known = self._operation = _catch_up(asked.folder, marks)
        poses = tail.streams_of(PoseStream)
        tool, head = poses[COTTLE], poses.get(HEAD)
        if asked.step:
            live.guidance = judge(asked.step, asked.step_since_s, tool, head, known.pivots)

        turns = [mark for mark in tail.marks if mark.kind == "surgeon" and mark.value]
        live.participant = turns[-1].value if turns else tail.participant
        tally = known.tallies[live.participant]
        if known.setup and not asked.step:
            tally.skip_to(max([mark.end_s for mark in marks] + [turn.start_s for turn in turns]))
            tally.update(tool, head, known.setup.tips, known.setup.registration)
        elif known.problem and not asked.step:
            live.warnings.append(known.problem)
        live.measurements = stroke_measurements({"strokes": tally.strokes, "area_mm2": tally.area_mm2})
        live.graph_mm = [(round(x, 1), round(y, 1)) for x, y in tally.starts_mm[-_GRAPH_STROKES:]]


def _catch_up(folder: Path, marks: object) -> _Operation:
    trial = load(folder)
    pivots = {}
    for mark in (mark for mark in trial.marks if mark.kind == "pivot"):
        with suppress(NoCalibration):
            pivots[mark.value] = pivot_during(trial.streams_of(PoseStream)[COTTLE], mark.start_s, mark.end_s)
    try:
        case = analyse(trial, trial.tips_mm)
    except Unscorable as refusal:
        return _Operation(folder, marks, pivots, None, str(refusal), defaultdict(Tally))
    tallies = defaultdict(Tally, {name: Tally.of(part) for name, part in case.parts.items()})
    return _Operation(folder, marks, pivots, replace(case.setups[-1], head=None), None, tallies)
