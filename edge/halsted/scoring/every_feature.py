"""Every feature that a trial's streams allow, for `halsted features`."""

from halsted.features import septoplasty
from halsted.features.codebook import Codebook
from halsted.features.families import EVERY_FAMILY, family_features
from halsted.features.measurements import measure
from halsted.features.septoplasty_methods.overview import overview
from halsted.scoring.parts import Part, is_operation, parts_of
from halsted.scoring.recipe import Unfit, read_inputs, recipe_for, sensors_of
from halsted.scoring.summary import signatures
from halsted.trial import Trial

Features = dict[str, float]


def every_feature(trial: Trial, codebook: Codebook | None) -> tuple[dict[str | None, Features], list[str]]:
    """Each participant's features by name, and notes on the faults and on what could not be computed."""
    whole, notes = _of_streams(trial, codebook)
    parts = parts_of(trial)
    if len(parts) > 1:  # they are no one surgeon's
        whole = {f"case.{name}": value for name, value in whole.items()}
    notes += dict.fromkeys(note for part in parts for note in (*part.notes, part.problem) if note)
    return {part.participant: whole | _of_surgeon(part.surgeon) for part in parts}, notes


def _of_surgeon(surgeon: septoplasty.Part | None) -> Features:
    found = surgeon.features | overview(surgeon) if surgeon else {}
    return {f"septoplasty.{name}": value for name, value in found.items()}


def _of_streams(trial: Trial, codebook: Codebook | None) -> tuple[Features, list[str]]:
    features = {key: measurement.value for key, measurement in measure(trial.after_shake()).items()}
    notes = list(trial.notes)
    # One kind at a time, so that a recording whose video is gone still gives its other features.
    for kind in ("accel", "video") if is_operation(trial) else ("accel", "pose", "video"):
        sensors = {name: sensor for name, sensor in sensors_of(trial).items() if sensor.kind == kind}
        if not sensors:
            continue
        try:
            inputs = read_inputs(Part(trial, None), recipe_for(sensors))
        except Unfit as unfit:
            notes += unfit.reasons
            continue
        notes += inputs.faults + inputs.notes
        series = inputs.series(codebook)
        for method in EVERY_FAMILY:
            features |= family_features(method, series)
        features |= signatures(inputs)
    return features, notes
