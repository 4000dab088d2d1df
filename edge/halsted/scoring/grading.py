"""What a model says of one participant's part. No grade is better than a wrong one."""

from halsted.scoring.bundle import Bundle
from halsted.scoring.parts import Part
from halsted.scoring.recipe import Unfit, read_inputs
from halsted.scoring.verdict import Grade, Verdict, Withheld

LENGTH_FACTOR = 2.0  # entropy depends on the number of samples, so a model holds only near its own lengths


def grade(part: Part, bundle: Bundle) -> Verdict:
    verdict = Verdict(model=bundle.summary())
    try:
        _grade(part, bundle, verdict)
    except Unfit as unfit:
        verdict.withheld = [Withheld(code=unfit.code, reason=reason) for reason in unfit.reasons]
    return verdict


def _grade(part: Part, bundle: Bundle, verdict: Verdict) -> None:
    trial, model = part.trial, bundle.manifest
    if model.simulated and not trial.simulated:
        raise Unfit("simulated_model", "The model was trained on simulated data, and this recording is real.")
    if model.task and trial.task and model.task != trial.task:
        raise Unfit("wrong_task", f"The model is for {model.task}, and this trial is {trial.task}.")
    inputs = read_inputs(part, model.recipe)
    verdict.notes += inputs.notes
    if inputs.faults:
        raise Unfit("quality", *inputs.faults)
    shortest_s, longest_s = model.duration_s
    if not shortest_s / LENGTH_FACTOR <= inputs.duration_s <= longest_s * LENGTH_FACTOR:
        learnt = f"the model learnt from trials of {shortest_s:.0f} to {longest_s:.0f} s"
        raise Unfit("length", f"The trial lasted {inputs.duration_s:.0f} s, and {learnt}.")

    features = inputs.features(model.recipe.method, bundle.codebook)
    for name, target in model.targets.items():
        if target.card.beats_baseline:
            verdict.grades[name] = Grade(label=bundle.predict(name, features))
        else:
            reason = f"For {name}, the model did no better than guessing on people it had not seen."
            verdict.withheld.append(Withheld(code="unproven", reason=reason, target=name))
