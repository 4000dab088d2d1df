"""`python -m halsted_sim.demo_models FOLDER` rebuilds the demonstration bundles, through `halsted train`."""

import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from halsted.cli.main import main
from halsted.tasks import find_task
from halsted_sim.cohort import write_cohort
from halsted_sim.septoplasty import cohort as septoplasty
from halsted_sim.trainee import TASKS

PEOPLE = 30
MOTION_CLASSES = {"knot-tying": "14", "suturing": "8"}  # with which every criterion beats guessing


def rebuild(out: Path) -> None:
    for task in map(find_task, TASKS):
        cohort = partial(write_cohort, task, people=PEOPLE, longest_s=task.time_limit_s or 60)
        _train(task.name, cohort, out, "--method", "entropy", "--motion-classes", MOTION_CLASSES[task.name])
    cohort = partial(septoplasty.write_cohort, people=20, cases=100, longest_s=3 * 3600)
    _train("septoplasty", cohort, out, "--method", "strokes", "--target", septoplasty.TARGET)


def _train(task: str, write: Callable[[Path], Path], out: Path, *options: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        labels, bundle = write(Path(folder)), Path(folder) / f"{task}-simulated.halsted"
        if status := main(["train", folder, "--labels", str(labels), "--out", str(bundle), *options]):
            sys.exit(status)
        shutil.copy(bundle, out)


if __name__ == "__main__":
    rebuild(Path(sys.argv[1]))
