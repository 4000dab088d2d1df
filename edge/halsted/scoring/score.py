"""From a trial to its result. It always has the measurements, and a grade only where one can be trusted."""

from halsted.features.measurements import measure
from halsted.scoring.bundle import Bundle
from halsted.scoring.quality import stream_faults
from halsted.scoring.recipe import Unfit, read_inputs
from halsted.scoring.result import Grade, Live, Result, Withheld, next_revision, summarise
from halsted.trial import Trial

LENGTH_FACTOR = 2.0  # entropy depends on the number of samples, so a model holds only near its own lengths
NO_MODEL = "There is no model for this task yet."


def score(trial: Trial, bundle: Bundle | None, why_no_model: str = NO_MODEL) -> Result:
    revision = next_revision(trial.path) if trial.path else 1
    result = Result(
        id="/".join([trial.uid, trial.participant or "", str(revision)]),
        recording=trial.name,
        participant=trial.participant,
        revision=revision,
        station=trial.station,
        task=trial.task,
        started_at=trial.started_at,
        clock_trusted=trial.clock_trusted,
        simulated=trial.simulated,
        path=trial.path,
        streams={name: summarise(stream) for name, stream in trial.streams.items()},
        measurements=measure(trial.after_shake()),
        grades={},
        withheld=[],
        feedback=[],
        notes=list(trial.notes),
        model=bundle.summary() if bundle else None,
    )
    try:
        if bundle is None:
            raise Unfit("no_model", why_no_model)
        _grade(trial, bundle, result)
    except Unfit as unfit:
        result.withheld = [Withheld(code=unfit.code, reason=reason) for reason in unfit.reasons]
    if not any(withheld.code == "quality" for withheld in result.withheld):
        result.notes += _faults(trial)  # in sensors that no grade depended on
    return result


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


def _grade(trial: Trial, bundle: Bundle, result: Result) -> None:
    model = bundle.manifest
    if model.simulated and not trial.simulated:
        raise Unfit("simulated_model", "The model was trained on simulated data, and this recording is real.")
    if model.task and trial.task and model.task != trial.task:
        raise Unfit("wrong_task", f"The model is for {model.task}, and this trial is {trial.task}.")
    inputs = read_inputs(trial, model.recipe)
    result.notes += inputs.notes
    if inputs.faults:
        raise Unfit("quality", *inputs.faults)
    shortest_s, longest_s = model.duration_s
    if not shortest_s / LENGTH_FACTOR <= inputs.duration_s <= longest_s * LENGTH_FACTOR:
        learnt = f"the model learnt from trials of {shortest_s:.0f} to {longest_s:.0f} s"
        raise Unfit("length", f"The trial lasted {inputs.duration_s:.0f} s, and {learnt}.")

    features = inputs.features(model.recipe.method, bundle.codebook)
    for name, target in model.targets.items():
        if target.card.beats_baseline:
            result.grades[name] = Grade(label=bundle.predict(name, features))
        else:
            reason = f"For {name}, the model did no better than guessing on people it had not seen."
            result.withheld.append(Withheld(code="unproven", reason=reason, target=name))
