"""Each command as a user runs it, with warm kernels, on a simulated suturing trial and one ten times as long.

Times are the best of three on the wall clock, start-up included. The baseline is Python importing NumPy.
"""

import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import halsted
from benchmarks.recordings import write_trial
from benchmarks.targets import Targets, best_cpu_s
from halsted.scoring.bundle import read_bundle
from halsted.scoring.score import score
from halsted.shipped import MODELS
from halsted_sim.trainee import Performance

HALSTED = Path(sys.executable).with_name("halsted")
MODEL = MODELS / "suturing-simulated.halsted"
USUAL_S = 133


def best_s(command: Callable[[], list[str | Path]]) -> float:
    times_s = []
    for _ in range(3):
        words, start_s = command(), time.perf_counter()
        subprocess.run(words, check=True, capture_output=True)
        times_s.append(time.perf_counter() - start_s)
    return min(times_s)


def time_commands(trial: Path) -> dict[str, float]:
    fresh = (trial.with_name(f"{trial.name}-{number}") for number in itertools.count())
    subprocess.run(
        [HALSTED, "export", trial, "--to", "csv", "--out", tables := next(fresh)],
        check=True,
        capture_output=True,
    )
    table = next(tables.glob("*dominant_wrist*.csv"))
    commands: dict[str, Callable[[], list[str | Path]]] = {
        "inspect": lambda: [HALSTED, "inspect", trial],
        "score": lambda: [HALSTED, "score", trial, "--model", MODEL],
        "features": lambda: [HALSTED, "features", trial, "--model", MODEL],
        "report": lambda: [HALSTED, "report", trial, "--out", next(fresh).with_suffix(".html")],
        "export --to csv": lambda: [HALSTED, "export", trial, "--to", "csv", "--out", next(fresh)],
        "import, one sensor's CSV": lambda: [HALSTED, "import", table, "--out", next(fresh)],
    }
    bundle = read_bundle(MODEL)
    return {f"halsted {name}": best_s(command) for name, command in commands.items()} | {
        "Python: halsted.load": best_cpu_s(partial(halsted.load, trial)),
        "Python: load and score": best_cpu_s(lambda: score(halsted.load(trial), bundle)),
    }


def main() -> None:
    targets, random = Targets(), np.random.default_rng(7)
    targets.show(
        "Baseline: python -c 'import numpy', s", best_s(lambda: [sys.executable, "-c", "import numpy"])
    )
    targets.at_most("halsted --help, s", best_s(lambda: [HALSTED, "--help"]), 0.3)
    with tempfile.TemporaryDirectory() as folder:
        trials = {seconds: Path(folder, f"trial{seconds}") for seconds in (USUAL_S, 10 * USUAL_S)}
        for seconds, trial in trials.items():
            write_trial(trial, Performance("suturing", 0.7, seconds, person=77), seconds, random)
        usual, long = map(time_commands, trials.values())
    for name, usual_s in usual.items():
        if name == "halsted score":
            targets.at_most(f"{name}, s", usual_s, 1.5)
        else:
            targets.show(f"{name}, s", usual_s)
        targets.at_most(f"  ten times as long ({long[name]:.3g} s): times the time", long[name] / usual_s, 16)
    targets.finish()


if __name__ == "__main__":
    main()
