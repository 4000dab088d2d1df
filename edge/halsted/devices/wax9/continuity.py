"""Tells a lost sample from a corrupt counter, and both from a counter that began again. No I/O.

A sample that follows from the last good one passes. Any other is held back: if a later one follows from it
instead, a new run began there; if the old run carries on, it was corrupt.
"""

from halsted.devices.wax9.protocol import TICKS_PER_S, Sample

# How much later than its successor a sample can plausibly have arrived, for links with no timestamp.
_BACKLOG_S = 3.0


class Continuity:
    def __init__(self, rate_hz: float, *, timestamped: bool) -> None:
        self.run = 0  # how many runs have begun
        self.lost = 0
        self._rate_hz = rate_hz
        self._timestamped = timestamped
        self._good: Sample | None = None
        self._doubted: Sample | None = None

    def admit(self, sample: Sample) -> list[Sample]:
        """The samples that are now known to belong to run number `self.run`."""
        if step := self._step(self._good, sample):
            admitted = [sample]
        elif self._doubted and (step := self._step(self._doubted, sample)):
            admitted = [self._doubted, sample]
            self.run += 1
        else:
            self._doubted = sample
            return []
        self._good, self._doubted = sample, None
        self.lost += step - 1
        return admitted

    def _step(self, before: Sample | None, after: Sample) -> int:
        """How far the counter moved, or 0 if the time that passed does not bear that out."""
        if before is None:
            return 0
        step = (after.counter - before.counter) % 2**16
        if self._timestamped:
            elapsed_s = (after.device_ticks - before.device_ticks) % 2**32 / TICKS_PER_S
            return step if abs(elapsed_s * self._rate_hz - step) < 0.75 else 0
        elapsed_s = (after.host_ns - before.host_ns) / 1e9
        return step if step <= (elapsed_s + _BACKLOG_S) * self._rate_hz else 0
