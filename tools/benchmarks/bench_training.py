"""The nested evaluation of one target in a study the size of the first paper's, from a cold cache.

It has 74 simulated suturing trials of 133 s by 37 people, each with two accelerometers and stored interest
points. Filming them all would take an hour, so each trial's points are drawn at random from one short film's.
Times are processor seconds, which is what one core would take.
"""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.recordings import write_trial
from benchmarks.targets import Targets
from halsted_lab.dataset import read_dataset
from halsted_lab.evaluation import cross_validate, permutation_test
from halsted_lab.methods import METHODS
from halsted_lab.study import read_study
from halsted_sim.trainee import Performance

PEOPLE = 37
TRIAL_S = 133


def write_study(folder: Path) -> None:
    random = np.random.default_rng(0)
    rows = ["recording,participant,OP"]
    for trial in range(2 * PEOPLE):
        person, attempt = divmod(trial, 2)
        skill = person / (PEOPLE - 1)
        performance = Performance("suturing", skill, TRIAL_S, person=person, attempt=attempt)
        write_trial(folder / f"t{trial}", performance, TRIAL_S, random)
        rows.append(f"t{trial},p{person},{np.clip(round(random.normal(1 + 4 * skill, 0.5)), 1, 5)}")
    (folder / "labels.csv").write_text("\n".join(rows))


def measure(targets: Targets, folder: Path, method: str) -> None:
    os.environ["XDG_CACHE_HOME"] = str(folder / f".{method}")
    start_s = time.process_time()
    study = read_study(folder, folder / "labels.csv", ["OP"], None)
    dataset = read_dataset(study, METHODS[method].reads)
    learner = METHODS[method](dataset)
    unseen = cross_validate(learner, dataset.rated(study.targets[0]))
    targets.at_least(f"{method}: trials used", len(dataset.kept), 2 * PEOPLE)
    targets.at_most(f"{method}: features and nested evaluation, s", time.process_time() - start_s, 120)
    p_value = permutation_test(learner, unseen)
    targets.at_most(f"{method}: with the permutation test, s", time.process_time() - start_s, 600)
    targets.at_most(f"{method}: its p-value, which shows that it did not stop early", p_value, 0.05)


def main() -> None:
    targets = Targets()
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        write_study(Path(folder))
        for method in ("auto", "entropy"):
            measure(targets, Path(folder), method)
    targets.finish()


if __name__ == "__main__":
    main()
