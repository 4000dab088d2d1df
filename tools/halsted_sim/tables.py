"""Studies that are only tables of numbers, with a known effect or none, for testing the evaluation itself."""

import numpy as np

from halsted_lab.methods.auto import Auto
from halsted_lab.methods.base import Training
from halsted_lab.methods.neighbour import Neighbour, Table
from halsted_lab.methods.ridge import Ridge

MEASUREMENTS = 24
TELLING = 6
_NAMES = [
    "time_s",
    *(f"tool.m{index}" for index in range(1, MEASUREMENTS)),
    *(f"signature.s{index}" for index in range(40)),
]


def planted_study(seed: int, effect: float, people: int = 18) -> tuple[Auto, Training]:
    """Three levels, and two trials a person. Half of each feature's variance is the person's own style.

    From one level to the next, TELLING of the measurements, drawn at random, move by `effect` standard
    deviations. Everything else is noise.
    """
    random = np.random.default_rng(seed)
    rows = np.arange(2 * people)
    person = rows // 2
    levels = person % 3
    style = random.normal(size=(people, len(_NAMES)))
    values = (style[person] + random.normal(size=(len(rows), len(_NAMES)))) / np.sqrt(2)
    values[:, random.choice(MEASUREMENTS, TELLING, replace=False)] += effect * levels[:, None]
    table = Table(_NAMES[:MEASUREMENTS], values[:, :MEASUREMENTS])
    ridge = Ridge([dict(zip(_NAMES, row, strict=True)) for row in values])
    learner = Auto(ridge, [Neighbour("entropy", lambda _: table, lambda _: table)])
    return learner, Training(rows, levels, person, rows, classes=3, ordered=True)
