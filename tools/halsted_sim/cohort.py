"""A simulated study: people of every level, their recordings, and a rater's scores."""

import csv
import math
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from halsted.recording.save import save
from halsted.tasks import Task
from halsted.trial import Hand, Stream, Trial
from halsted_sim.bench_video import film
from halsted_sim.trainee import Performance

ATTEMPTS = 2
SHORTEST_S = 4


def write_cohort(task: Task, folder: Path, people: int, longest_s: float, *, video: bool = True) -> Path:
    """Returns the labels file. Lengths vary apart from skill, so that a model holds for any of them."""
    random = np.random.default_rng(0)
    rows, jobs = [], []
    for person in range(1, people + 1):  # person 0 is the demo's, whom no model has seen
        skill = 0.1 + 0.4 * (person % 3) + random.uniform(-0.1, 0.1)
        hand: Hand = "left" if person % 7 == 0 else "right"
        for attempt in range(ATTEMPTS):
            seconds = round(math.exp(random.uniform(math.log(SHORTEST_S), math.log(longest_s))))
            name, participant = f"p{person:02d}-{attempt + 1}", f"p{person:02d}"
            performance = Performance(task.name, skill, seconds, person=person, attempt=attempt, hand=hand)
            jobs.append(delayed(_save)(performance, participant, folder / name, video))
            scores = np.rint(1 + 4 * skill + random.normal(0, 0.15, len(task.criteria))).clip(1, 5)
            rows.append([name, participant, *scores.astype(int)])
    Parallel(n_jobs=-1 if video else 1)(jobs)
    labels = folder / "labels.csv"
    with labels.open("w", newline="") as file:
        csv.writer(file).writerows([["recording", "participant", *task.criteria], *rows])
    return labels


def _save(performance: Performance, participant: str, folder: Path, video: bool) -> None:
    streams: dict[str, Stream] = {**performance.accel(), **({"camera": film(performance)} if video else {})}
    trial = Trial(
        streams=streams, task=performance.task, participant=participant, hand=performance.hand, simulated=True
    )
    save(trial, folder)
