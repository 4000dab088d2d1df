"""Timing, and comparing what was measured with a written target."""

import sys
import time
from collections.abc import Callable


def best_cpu_s(job: Callable[[], object], repeats: int = 5) -> float:
    """Processor time, so that other programs disturb the figure less."""
    times_s = []
    for _ in range(repeats):
        start_s = time.process_time()
        job()
        times_s.append(time.process_time() - start_s)
    return min(times_s)


class Targets:
    def __init__(self) -> None:
        self._missed = False

    def show(self, what: str, value: float, note: str = "") -> None:
        print(f"{what:<72}{value:>10.4g}  {note}".rstrip(), flush=True)

    def at_least(self, what: str, value: float, target: float) -> None:
        self._judge(what, value, f"at least {target:g}", value >= target)

    def at_most(self, what: str, value: float, target: float) -> None:
        self._judge(what, value, f"at most {target:g}", value <= target)

    def finish(self) -> None:
        sys.exit(int(self._missed))

    def _judge(self, what: str, value: float, target: str, met: bool) -> None:
        self._missed |= not met
        self.show(what, value, f"{target}: {'met' if met else 'MISSED'}")
