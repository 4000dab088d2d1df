"""From a trial to its results. Each always has the measurements, whether or not it has a grade."""

from halsted.features.measurements import measure
from halsted.scoring.bundle import Bundle
from halsted.scoring.grading import grade
from halsted.scoring.parts import Part, parts_of
from halsted.scoring.quality import stream_faults
from halsted.scoring.result import Live, Result, next_revision, summarise
from halsted.scoring.verdict import Verdict, Withheld
from halsted.trial import Trial

NO_MODEL = "There is no model for this task yet."


def score(trial: Trial, bundle: Bundle | None, why_no_model: str = NO_MODEL) -> list[Result]:
    """One result for each participant."""
    revision = next_revision(trial.path) if trial.path else 1
    no_model = Verdict(withheld=[Withheld(code="no_model", reason=why_no_model)])
    return [_result(part, grade(part, bundle) if bundle else no_model, revision) for part in parts_of(trial)]


def _result(part: Part, verdict: Verdict, revision: int) -> Result:
    trial = part.trial
    notes = [*trial.notes, *verdict.notes]
    if not any(withheld.code == "quality" for withheld in verdict.withheld):
        notes += _faults(trial)  # in sensors that no grade depended on
    return Result(
        id="/".join([trial.uid, part.participant or "", str(revision)]),
        recording=trial.name,
        participant=part.participant,
        revision=revision,
        station=trial.station,
        task=trial.task,
        started_at=trial.started_at,
        clock_trusted=trial.clock_trusted,
        simulated=trial.simulated,
        path=trial.path,
        streams={name: summarise(stream) for name, stream in trial.streams.items()},
        measurements=part.measurements,
        **dict(verdict.model_copy(update={"notes": notes})),
    )


def running_values(trial: Trial, elapsed_s: float) -> Live:
    return Live(
        recording=trial.name,
        participant=trial.participant,
        task=trial.task,
        elapsed_s=round(elapsed_s, 1),
        measurements=measure(trial),
        # The first second may not have reached the disk yet. A silent device is in the status already.
        warnings=_faults(trial, fewest_samples=2),
    )


def _faults(trial: Trial, fewest_samples: int = 0) -> list[str]:
    streams = {name: s for name, s in trial.after_shake().streams.items() if len(s) >= fewest_samples}
    return [f"{name} {fault}." for name, stream in streams.items() for fault in stream_faults(stream)]
