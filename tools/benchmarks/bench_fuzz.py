"""Every parser, on changed files. `python -m benchmarks.bench_fuzz NAME FIRST END` repeats some cases."""

import logging
import resource
import sys
import tempfile
from pathlib import Path

from benchmarks.fuzz.run import fuzz
from benchmarks.fuzz.subjects import SUBJECTS
from benchmarks.targets import Targets

_CPU_S = {"recording": 80, "bundle": 50, "sensor_table": 40, "video": 25, "wax9_bytes": 4, "aurora_bytes": 4}
_USUAL_CPU_S = 12


def main() -> None:
    logging.disable()  # `import` logs each file that it refuses
    targets = Targets()
    cases = range(*map(int, sys.argv[2:4])) if sys.argv[2:] else range(10**9)
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:2] or SUBJECTS:
            tally = fuzz(SUBJECTS[name], Path(scratch, "case"), cases, _CPU_S.get(name, _USUAL_CPU_S))
            counts = f"{tally.accepted:,} accepted, {tally.refused:,} refused"
            targets.at_most(f"{name}: {counts}; faults", len(tally.faults), 0)
            targets.at_most(f"{name}: slowest case, s", tally.slowest_s, 5)
            for fault in tally.faults:
                print(f"  {fault}")
    targets.show("Peak resident memory, MB", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3)
    targets.finish()


if __name__ == "__main__":
    main()
