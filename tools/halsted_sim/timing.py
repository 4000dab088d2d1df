"""When an emulated device samples, and when each sample reaches the host.

The emulators run on these, and so does the measurement of the clock fit, at lengths no emulator could play.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Times = NDArray[np.int64]


@dataclass(frozen=True)
class SampleClock:
    start_ns: int
    rate_hz: float
    drift_ppm: float = 0.0

    @property
    def period_ns(self) -> float:
        return 1e9 / (self.rate_hz * (1 + self.drift_ppm * 1e-6))

    def sample_ns(self, index: ArrayLike) -> Times:
        """The true time of each sample, on the host's monotonic clock."""
        return np.asarray(self.start_ns + np.rint(np.asarray(index) * self.period_ns).astype(np.int64))

    def taken_by(self, host_ns: int) -> int:
        """How many samples have been taken."""
        return max(0, int((host_ns - self.start_ns) // self.period_ns) + 1)


class Delivery:
    """A serial link: a fixed delay, a long-tailed jitter, and loss. Samples never overtake each other."""

    def __init__(self, seed: int = 0, *, delay_ms: float = 0, jitter_ms: float = 0, loss: float = 0) -> None:
        self.delay_ms = delay_ms
        self._jitter_ms = jitter_ms
        self._loss = loss
        self._random = np.random.default_rng(seed)
        self._latest_ns = 0

    def carry(self, sample_ns: Times) -> tuple[Times, NDArray[np.bool_]]:
        """Each sample's arrival time, and whether it arrives. Call it with the samples in order."""
        jitter_ns = self._random.exponential(self._jitter_ms * 1e6, len(sample_ns)).astype(np.int64)
        arrival_ns = self._sent_ns(sample_ns + round(self.delay_ms * 1e6)) + jitter_ns
        arrival_ns = np.maximum.accumulate(np.maximum(arrival_ns, self._latest_ns))
        self._latest_ns = int(arrival_ns.max(initial=self._latest_ns))
        return arrival_ns, self._random.random(len(sample_ns)) >= self._loss

    def _sent_ns(self, ready_ns: Times) -> Times:
        return ready_ns


class BleDelivery(Delivery):
    """Samples wait for the next connection event, so they come in bursts."""

    def __init__(
        self, seed: int = 0, *, delay_ms: float = 0, jitter_ms: float = 0.5, loss: float = 0
    ) -> None:
        super().__init__(seed, delay_ms=delay_ms, jitter_ms=jitter_ms, loss=loss)
        # Linux picks an interval of 30 to 50 ms, in steps of 1.25 ms.
        self.interval_ns = int(self._random.integers(24, 41)) * 1_250_000
        self._phase_ns = int(self._random.integers(self.interval_ns))

    def _sent_ns(self, ready_ns: Times) -> Times:
        return ready_ns + (self._phase_ns - ready_ns) % self.interval_ns
