"""From a trial to its results. Each always has the measurements, whether or not it has a grade."""

from halsted.scoring.bundle import Bundle
from halsted.scoring.grading import grade
from halsted.scoring.parts import Part, is_operation, parts_of
from halsted.scoring.quality import trial_faults
from halsted.scoring.result import Result, next_revision, result_id, summarise
from halsted.scoring.verdict import Verdict, Withheld
from halsted.trial import Trial

NO_MODEL = "There is no model for this task yet."


def score(trial: Trial, bundle: Bundle | None, why_no_model: str = NO_MODEL) -> list[Result]:
    """One result for each participant."""
    revision = next_revision(trial.path) if trial.path else 1
    return [_result(part, _verdict(part, bundle, why_no_model), revision) for part in parts_of(trial)]


def _verdict(part: Part, bundle: Bundle | None, why_no_model: str) -> Verdict:
    if part.problem:
        return Verdict(withheld=[Withheld(code="quality", reason=part.problem)])
    return (
        grade(part, bundle) if bundle else Verdict(withheld=[Withheld(code="no_model", reason=why_no_model)])
    )


def _result(part: Part, verdict: Verdict, revision: int) -> Result:
    trial = part.trial
    notes = [*trial.notes, *part.notes, *verdict.notes]
    if not any(withheld.code == "quality" for withheld in verdict.withheld):
        notes += [] if is_operation(trial) else trial_faults(trial)  # in sensors that no grade depended on
    return Result(
        id=result_id(trial.uid, part.participant, revision),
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
