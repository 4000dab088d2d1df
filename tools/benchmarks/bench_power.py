"""200 kills of a simulated station while it records, closes and repairs. It takes about 20 minutes."""

import statistics
import tempfile
from pathlib import Path

from benchmarks.targets import Targets
from halsted_sim.faults.power_cuts import endure

CUTS = 200


def main() -> None:
    targets = Targets()
    with tempfile.TemporaryDirectory() as folder:
        cost = endure(Path(folder), CUTS, seed=1)
    targets.show(f"Recordings among {CUTS} cuts", len(cost.lost_s), f"{cost.samples} samples")
    targets.show("Lost at the end of a recording, median, s", statistics.median(cost.lost_s))
    targets.at_most("Lost at the end of a recording, worst, s", max(cost.lost_s), 2)
    targets.at_most("Wrong samples", cost.wrong_samples, 0)
    targets.at_most("Recordings with no result", len(cost.unpublished), 0)
    targets.at_most("Results that do not say that they were cut short", len(cost.unexplained), 0)
    targets.finish()


if __name__ == "__main__":
    main()
