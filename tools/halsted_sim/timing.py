"""When an emulated device samples, and when each sample reaches the host.

The emulators run on these, and so does the measurement of the clock fit, at lengths no emulator could play.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Times = NDArray[np.int64]

_BLE_RETRIES = 0.03  # the share of packets that are spoilt on the air and sent again at the next event
_BLE_PACKET_NS = 676_000  # a 20-byte notification at 1 Mbit/s, its acknowledgement, and the two pauses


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
    """A serial link: a fixed delay, a long-tailed jitter, and loss. Samples never overtake each other.

    With `stall_every_s`, the host now and then reads nothing for up to a few seconds, then all at once.
    """

    def __init__(
        self,
        seed: int = 0,
        *,
        delay_ms: float = 0,
        jitter_ms: float = 0,
        loss: float = 0,
        stall_every_s: float = math.inf,
    ) -> None:
        self.delay_ms = delay_ms
        self._jitter_ms = jitter_ms
        self._loss = loss
        self._stall_every_s = stall_every_s
        self._random = np.random.default_rng(seed)
        self._latest_ns = 0
        self._previous_ns: int | None = None

    def carry(self, sample_ns: Times) -> tuple[Times, NDArray[np.bool_]]:
        """Each sample's arrival time, and whether it arrives. Call it with the samples in order."""
        jitter_ns = self._random.exponential(self._jitter_ms * 1e6, len(sample_ns)).astype(np.int64)
        sent_ns = self._sent_ns(sample_ns + round(self.delay_ms * 1e6))
        arrival_ns = np.maximum(sent_ns + jitter_ns + self._stall_ns(sample_ns), self._latest_ns)
        arrival_ns = np.maximum.accumulate(arrival_ns)
        self._latest_ns = int(arrival_ns.max(initial=self._latest_ns))
        return arrival_ns, self._random.random(len(sample_ns)) >= self._loss

    def _sent_ns(self, ready_ns: Times) -> Times:
        return ready_ns

    def _stall_ns(self, sample_ns: Times) -> Times:
        if not len(sample_ns):
            return sample_ns
        since_s = np.diff(sample_ns, prepend=self._previous_ns or sample_ns[0]) * 1e-9
        self._previous_ns = int(sample_ns[-1])
        stalls = self._random.random(len(sample_ns)) < since_s / self._stall_every_s
        stall_ns = np.zeros_like(sample_ns)
        stall_ns[stalls] = self._random.lognormal(math.log(150e6), 1, stalls.sum())
        return stall_ns


class BleDelivery(Delivery):
    """Samples wait for the next connection event, so they come in bursts, and some miss an event or two.

    With `jitter_ms=0` the radio is perfect: a whole burst arrives at the instant of its event.
    """

    def __init__(
        self,
        seed: int = 0,
        *,
        delay_ms: float = 0,
        jitter_ms: float = 0.5,
        loss: float = 0,
        stall_every_s: float = math.inf,
    ) -> None:
        super().__init__(seed, delay_ms=delay_ms, jitter_ms=jitter_ms, loss=loss, stall_every_s=stall_every_s)
        # Linux picks an interval of 30 to 50 ms, in steps of 1.25 ms.
        self.interval_ns = int(self._random.integers(24, 41)) * 1_250_000
        self._phase_ns = int(self._random.integers(self.interval_ns))
        # The adapter times the events by a crystal of its own.
        self._event_ns = self.interval_ns * (1 + self._random.uniform(-20e-6, 20e-6))
        self._free_ns = 0

    def _sent_ns(self, ready_ns: Times) -> Times:
        events = np.ceil((ready_ns - self._phase_ns) / self._event_ns)
        retries, packet_ns = (_BLE_RETRIES, _BLE_PACKET_NS) if self._jitter_ms else (0, 0)
        events += self._random.geometric(1 - retries, len(ready_ns)) - 1
        event_ns = self._phase_ns + np.ceil(events * self._event_ns).astype(np.int64)
        # Packets take turns on the air.
        queue_ns = packet_ns * np.arange(len(ready_ns))
        sent_ns = np.maximum.accumulate(np.maximum(event_ns - queue_ns, self._free_ns)) + queue_ns
        if len(sent_ns):
            self._free_ns = int(sent_ns[-1]) + packet_ns
        return np.asarray(sent_ns)
