"""A simulated study of septoplasties: faculty and trainees, alone or sharing a case."""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from halsted.recording.save import save
from halsted_sim.septoplasty.operation import Operation, simulate
from halsted_sim.septoplasty.surgeon import Surgeon

TARGET = "level"
_SHORTEST_S = 40


def level(surgeon: Surgeon) -> str:
    return "expert" if surgeon.skill > 0.5 else "novice"


def operations(people: int, cases: int, longest_s: float, seed: int = 0) -> Iterator[Operation]:
    """Length, noise, the head sensor and where the tracker stands all vary apart from skill."""
    random = np.random.default_rng(seed)
    surgeons = [
        Surgeon(f"s{seed}-{person:02d}", random.uniform(0.65, 1) if person % 2 else random.uniform(0, 0.35))
        for person in range(people)
    ]
    # Most are short, because a handful of strokes varies far more than thousands do.
    lengths_s = _SHORTEST_S * (longest_s / _SHORTEST_S) ** (np.linspace(0, 1, cases) ** 3)
    for case, seconds in enumerate(random.permutation(lengths_s)):
        team = [surgeons[case % people]]
        if random.random() < 0.25 and seconds < lengths_s[-1]:  # handed over to someone of the other level
            team.append(surgeons[random.choice(range(1 - case % people % 2, people, 2))])
        turn_x, turn_y, turn_z = random.uniform(-90, 90, 3)
        yield Operation(
            surgeons=tuple(team),
            seconds=round(seconds),
            seed=10_000 * (seed + 1) + case,
            noise_mm=random.uniform(0.2, 0.7),
            head_sensor=random.random() < 0.7,
            generator_turn_deg=(turn_x, turn_y, turn_z),
        )


def write_cohort(folder: Path, people: int, cases: int, longest_s: float) -> Path:
    """Returns the labels file."""
    rows = [["recording", "participant", TARGET]]
    for case, operation in enumerate(operations(people, cases, longest_s)):
        name = f"case-{case + 1:03d}"
        save(simulate(operation)[0], folder / name)
        rows += [[name, surgeon.name, level(surgeon)] for surgeon in operation.surgeons]
    labels = folder / "labels.csv"
    with labels.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return labels
