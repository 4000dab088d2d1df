"""What gets one result and one row of labels: one participant's share of a recording."""

from dataclasses import dataclass
from functools import cached_property

from halsted.features import septoplasty
from halsted.scoring.stroke_measurements import stroke_measurements
from halsted.tasks import COTTLE
from halsted.trial import Mark, Measurement, Trial


@dataclass(frozen=True, eq=False)
class Part:
    trial: Trial
    participant: str | None
    surgeon: septoplasty.Part | None = None  # in an operation that could be analysed
    problem: str | None = None  # why no model may grade it
    notes: tuple[str, ...] = ()

    @cached_property
    def measurements(self) -> dict[str, Measurement]:
        if self.surgeon:
            return stroke_measurements(self.surgeon.features)
        if is_operation(self.trial):
            return {"time_s": Measurement("Time", self.trial.duration_s, "s")}
        from halsted.features.measurements import measure  # loads numba, which an operation may not need

        return measure(self.trial.after_shake())


def is_operation(trial: Trial) -> bool:
    return COTTLE in trial.streams


def parts_of(trial: Trial, *, paper: bool = False) -> list[Part]:
    """One for each surgeon of an operation, and otherwise just one."""
    if not is_operation(trial):
        return [Part(trial, trial.participant)]
    try:
        case = septoplasty.analyse(trial, trial.tips_mm, paper)
    except septoplasty.Unscorable as refusal:
        marked: list[str | None] = [
            mark.value for mark in trial.marks if mark.kind == "surgeon" and mark.value
        ]
        return [
            Part(trial, name, problem=str(refusal)) for name in dict.fromkeys(marked or [trial.participant])
        ]
    return [Part(trial, name, part, part.withheld, case.notes) for name, part in case.parts.items()]


def detected_marks(trial: Trial) -> list[Mark]:
    """The trial's marks, with the in-use spans, tips and sides that the analysis found."""
    try:
        found = septoplasty.analyse(trial, trial.tips_mm).marks if is_operation(trial) else ()
    except septoplasty.Unscorable:
        found = ()
    replaced = {mark.kind for mark in found}
    return sorted(
        [*(m for m in trial.marks if m.kind not in replaced), *found], key=lambda mark: mark.start_s
    )
