"""`python -m halsted_sim.demo_models FOLDER` rebuilds the demonstration bundles, through `halsted train`."""

import shutil
import sys
import tempfile
from pathlib import Path

from halsted.cli.main import main
from halsted.tasks import find_task
from halsted_sim.cohort import write_cohort
from halsted_sim.trainee import TASKS

PEOPLE = 30


def rebuild(out: Path) -> None:
    for task in map(find_task, TASKS):
        with tempfile.TemporaryDirectory() as folder:
            labels = write_cohort(task, Path(folder), PEOPLE, task.time_limit_s or 60)
            bundle = Path(folder) / f"{task.name}-simulated.halsted"
            options = "--labels", str(labels), "--method", "entropy", "--out", str(bundle)
            if status := main(["train", folder, *options]):
                sys.exit(status)
            shutil.copy(bundle, out)


if __name__ == "__main__":
    rebuild(Path(sys.argv[1]))
