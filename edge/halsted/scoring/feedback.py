"""Two or three sentences that set a trainee beside the experts whom the model learnt from."""

from collections.abc import Mapping

from halsted.scoring.verdict import Reference
from halsted.trial import Measurement

_MOST = 3


def feedback(measurements: Mapping[str, Measurement], references: Mapping[str, Reference]) -> list[str]:
    """The two furthest from the experts, then the best. Only measurements that separate the levels count."""
    shortfalls = {
        key: _shortfall(measurements[key].value, reference)
        for key, reference in references.items()
        if reference.better
    }
    # The same measurement on another sensor would say the same thing again.
    worst_of_kind = {key.rpartition(".")[2]: key for key in sorted(shortfalls, key=shortfalls.__getitem__)}
    ranked = sorted(worst_of_kind.values(), key=shortfalls.__getitem__, reverse=True)
    chosen = ranked[: _MOST - 1] + ranked[_MOST - 1 :][-1:]
    return [_sentence(measurements[key], references[key]) for key in chosen]


def rounded(value: float) -> float:
    return float(f"{value:.3g}")


def _shortfall(value: float, reference: Reference) -> float:
    towards_beginners = value - reference.median if reference.better == "lower" else reference.median - value
    return towards_beginners / (reference.high - reference.low or 1)


def _sentence(measurement: Measurement, reference: Reference) -> str:
    value, unit = rounded(measurement.value), f" {measurement.unit}".replace(" %", "%").rstrip()
    side = "above" if value > reference.high else "below" if value < reference.low else "within"
    advice = ""
    if (side, reference.better) in (("above", "lower"), ("below", "higher")):
        advice = ", as in less skilled trials"
    experts = f"the experts' range of {reference.low:g} to {reference.high:g}{unit}"
    return f"{measurement.name}: {value:g}{unit} is {side} {experts}{advice}."
