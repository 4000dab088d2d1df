"""What gets one result and one row of labels: one participant's share of a recording."""

from dataclasses import dataclass
from functools import cached_property

from halsted.features.measurements import measure
from halsted.trial import Measurement, Trial


@dataclass(frozen=True, eq=False)
class Part:
    trial: Trial
    participant: str | None

    @cached_property
    def measurements(self) -> dict[str, Measurement]:
        return measure(self.trial.after_shake())


def parts_of(trial: Trial) -> list[Part]:
    return [Part(trial, trial.participant)]
