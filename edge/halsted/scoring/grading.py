"""What a model says of one participant's part. No grade is better than a wrong one."""

import numpy as np

from halsted.scoring.bundle import Bundle
from halsted.scoring.bundle_manifest import Classes, Target
from halsted.scoring.familiar import traits, unfamiliar
from halsted.scoring.feedback import feedback, rounded
from halsted.scoring.moments import moments
from halsted.scoring.parts import Part
from halsted.scoring.recipe import Unfit, read_inputs
from halsted.scoring.stroke_measurements import AMOUNTS
from halsted.scoring.verdict import Grade, Verdict, Withheld
from halsted.trial import Floats

LENGTH_FACTOR = 2.0  # features depend on the number of samples, so a model holds only near its own lengths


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
    if oddities := unfamiliar(traits(inputs), model.familiar):
        raise Unfit("unfamiliar", *oddities)

    proven = [name for name, target in model.targets.items() if target.card.beats_baseline]
    scores = bundle.scores(inputs, proven)
    for name, target in model.targets.items():
        if name in proven:
            verdict.grades[name] = _grade_from(scores[name], target)
        else:
            reason = f"For {name}, the model did no better than guessing on people it had not seen."
            verdict.withheld.append(Withheld(code="unproven", reason=reason, target=name))

    for key in inputs.measurements:
        if key in model.references and not (part.surgeon and key in AMOUNTS):
            role, dot, rest = key.rpartition(".")
            verdict.references[inputs.names.get(role, role) + dot + rest] = model.references[key]
    verdict.feedback = feedback(part.measurements, verdict.references)
    if part.surgeon:
        verdict.moments = moments(part.surgeon, model.expert_timeline)


def chances(scores: Floats, scale: Classes) -> Floats:
    return softmax(scale.sharpness * scores) * (1 - scale.doubt) + scale.doubt / len(scale.names)


def softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def _grade_from(scores: Floats, target: Target) -> Grade:
    if isinstance(scale := target.scale, Classes):
        return Grade(
            label=scale.names[scores.argmax()],
            probabilities=dict(zip(scale.names, chances(scores, scale).round(3).tolist(), strict=True)),
        )
    middle = np.clip(scores[0], *scale.limits)
    low, value, high = map(rounded, np.clip(middle + scale.margin * np.array([-1, 0, 1]), *scale.limits))
    return Grade(label=f"{value:g}", value=value, interval=(low, high))
