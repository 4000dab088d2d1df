"""Every feature that a trial's streams allow, for `halsted features`."""

from halsted.features.codebook import Codebook
from halsted.features.families import EVERY_FAMILY
from halsted.features.measurements import measure
from halsted.scoring.parts import Part, is_operation, parts_of
from halsted.scoring.recipe import Unfit, read_inputs, recipe_for, sensors_of
from halsted.trial import Trial


def every_feature(trial: Trial, codebook: Codebook | None) -> tuple[dict[str, float], list[str]]:
    """The features by name, and notes on the faults and on what could not be computed."""
    features = {key: measurement.value for key, measurement in measure(trial.after_shake()).items()}
    notes = list(trial.notes)
    parts = parts_of(trial) if is_operation(trial) else []
    for part in parts:
        whose = f"septoplasty.{part.participant}" if len(parts) > 1 else "septoplasty"
        if part.surgeon:
            features |= {f"{whose}.{name}": value for name, value in part.surgeon.features.items()}
        notes += [note for note in (*part.notes, part.problem) if note and note not in notes]
    # One kind at a time, so that a recording whose video is gone still gives its other features.
    for kind in ("accel", "video"):
        sensors = {name: sensor for name, sensor in sensors_of(trial).items() if sensor.kind == kind}
        if not sensors:
            continue
        try:
            inputs = read_inputs(Part(trial, None), recipe_for(sensors))
        except Unfit as unfit:
            notes += unfit.reasons
            continue
        notes += inputs.faults + inputs.notes
        for method in EVERY_FAMILY:
            features |= inputs.features(method, codebook)
    return features, notes
