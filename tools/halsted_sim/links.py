"""Whole runs of a sensor's link, with the true time of every row, for measuring the clock fit."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from halsted.raw import ACCEL_ROW, POSE_ROW, Link, Rows
from halsted.sync.clock import ClockFit
from halsted_sim.timing import BleDelivery, Delivery, SampleClock, Times

LinkKind = Literal["serial", "ble", "polled"]

_LOSS = 0.05
_STALL_EVERY_S = 60
_DRIFT_PPM = 100
_WANDER_PPM = 10  # a crystal that warms on a wrist and cools again


@dataclass(frozen=True)
class LinkRun:
    link: Link
    rows: Rows
    true_ns: Times  # of each row, with the link's fixed delay added
    reboot_row: int  # the first after the counter began again; 0 if it never did

    def error_ms(self, fit: ClockFit) -> float:
        """The 95th percentile."""
        return float(np.percentile(np.abs(fit.sample_ns - self.true_ns[fit.keep]), 95) / 1e6)


def simulate_link(kind: LinkKind, seed: int, seconds: float, *, reboot: bool = False) -> LinkRun:
    """A WAX9 on "serial" or "ble", or a "polled" Aurora. The counter wraps at least once."""
    random = np.random.default_rng([seed, 1])
    rate_hz, step, row = (40, 8, POSE_ROW) if kind == "polled" else (50, 1, ACCEL_ROW)
    index = np.arange(round(seconds * rate_hz))
    clock = SampleClock(int(random.integers(10**10, 10**15)), rate_hz, random.uniform(-1, 1) * _DRIFT_PPM)
    cycle_s = random.uniform(1800, 7200)
    phase = 2 * np.pi * (index / rate_hz / cycle_s + random.random())
    wander_ns = _WANDER_PPM * 1e3 * cycle_s / (2 * np.pi) * np.sin(phase)
    true_ns = clock.sample_ns(index) + wander_ns.astype(np.int64)

    restart = int(random.uniform(0.2, 0.8) * len(index)) if reboot else 0
    counter = step * (index - random.integers(1, restart or len(index)))
    if reboot:
        true_ns[restart:] += int(random.uniform(1e9, 10e9))
        counter[restart:] = 1 + step * index[: len(index) - restart]

    delay_ns = int(random.integers(20)) * 10**6
    true_ns += delay_ns
    ready_ns = true_ns
    if kind == "polled":
        polls_ns = true_ns[0] + np.cumsum(random.uniform(4e6, 8e6, int(np.ptp(true_ns) / 4e6) + 2))
        ready_ns = polls_ns[np.searchsorted(polls_ns, true_ns)].astype(np.int64)
    if kind == "ble":
        delivery: Delivery = BleDelivery(seed, loss=_LOSS, stall_every_s=_STALL_EVERY_S)
    else:
        delivery = Delivery(seed, jitter_ms=random.uniform(0.5, 5), loss=_LOSS, stall_every_s=_STALL_EVERY_S)
    host_ns, arrived = delivery.carry(ready_ns)

    rows = np.zeros(arrived.sum(), row)
    rows["host_ns"], rows["counter"] = host_ns[arrived], counter[arrived]
    link = Link(
        source=kind,
        kind="pose" if kind == "polled" else "accel",
        transport="ble" if kind == "ble" else "serial",
        rate_hz=rate_hz,
        counter_step=step,
    )
    return LinkRun(link, rows, true_ns[arrived], int(arrived[:restart].sum()))
