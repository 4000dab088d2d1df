"""How often `beats_baseline` is true with nothing to learn, and with a moderate effect.

Each study has 18 people at three levels, with two trials each. The moderate effect moves 6 of 24 measurements
by 0.8 standard deviations from one level to the next.
"""

from dataclasses import replace

import numpy as np

from benchmarks.targets import Targets
from halsted_lab.evaluation import ALPHA, cross_validate, permutation_test, shuffled
from halsted_sim.tables import planted_study

SEEDS = 100
MODERATE = 0.8


def passes(effect: float, *, shuffle: bool = False) -> tuple[int, float]:
    """How many studies beat the baseline, and their mean balanced accuracy."""
    passed, merits = 0, []
    for seed in range(SEEDS):
        learner, everything = planted_study(seed, effect)
        if shuffle:
            everything = replace(everything, labels=shuffled(everything, np.random.default_rng([seed, 1])))
        unseen = cross_validate(learner, everything)
        passed += permutation_test(learner, unseen) <= ALPHA
        merits.append(unseen.merit)
    return passed, float(np.mean(merits))


def main() -> None:
    targets = Targets()
    targets.at_most("Of 100 studies with noise for features", passes(0)[0], 10)
    targets.at_most("Of 100 with labels shuffled among people", passes(MODERATE, shuffle=True)[0], 10)
    passed, merit = passes(MODERATE)
    targets.at_least("Of 100 with a moderate effect", passed, 80)
    targets.show("Their mean balanced accuracy, where chance is 0.33", merit)
    targets.finish()


if __name__ == "__main__":
    main()
