"""Puts a sensor's samples on the host's clock, from their counters and arrival times."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from halsted.raw import Link, Rows
from halsted.sync.counter import MAX_DRIFT, Ints, Run, unwrap
from halsted.sync.envelope import fit_envelope

# Bluetooth's connection intervals, from its shortest to twice the longest that Linux asks for.
_BLE_INTERVALS_NS = np.arange(6, 81) * 1_250_000
# The freshest sample of a burst goes on the air last, after as many as two others.
_BLE_QUEUE_S = 1.4e-3
# What a sample may have waited, for when there are too few to tell.
_USUAL_WAIT_S = {"ble": 0.05, "serial": 0.025}


@dataclass(frozen=True)
class ClockFit:
    sample_ns: Ints  # on the host's clock, strictly rising; the link's fixed delay is still in it
    keep: Ints  # the index of each sample's row; repeats and corrupt counters are left out
    lost: int  # samples that the counter skipped
    error_ms: float  # bounds the error of 95% of the samples, fixed delay excluded
    drift_ppm: float  # positive where the device samples faster than its nominal rate


def fit_clock(link: Link, rows: Rows) -> ClockFit:
    """`rows` are all the rows of one serial or BLE link, in the order in which they arrived."""
    if not len(rows):
        return ClockFit(np.empty(0, np.int64), np.empty(0, np.int64), 0, 0.0, 0.0)
    arrival_ns = np.maximum.accumulate(rows["host_ns"])
    runs = unwrap(
        rows["counter"].astype(np.int64),
        arrival_ns,
        bits=8 * rows.dtype["counter"].itemsize,
        step=link.counter_step,
        count_ns=1e9 / link.rate_hz / link.counter_step,
    )
    hidden_s = _hidden_wait_s(arrival_ns, link.rate_hz) if link.transport == "ble" else 0.0
    fits = [_fit_run(link, run, arrival_ns[run.rows], hidden_s) for run in runs]

    sample_ns = np.concatenate([fit.sample_ns for fit in fits])
    # Runs are fitted apart, so within their errors they can overlap at a restart.
    order = np.arange(len(sample_ns))
    sample_ns = np.maximum.accumulate(sample_ns - order) + order
    fits_by_error = sorted(fits, key=lambda fit: fit.error_ms)
    covered = np.cumsum([len(fit.keep) for fit in fits_by_error])
    return ClockFit(
        sample_ns=sample_ns,
        keep=np.concatenate([fit.keep for fit in fits]),
        lost=sum(fit.lost for fit in fits),
        error_ms=fits_by_error[np.searchsorted(covered, 0.99 * covered[-1])].error_ms,
        drift_ppm=max(fits, key=lambda fit: len(fit.keep)).drift_ppm,
    )


def _fit_run(link: Link, run: Run, arrival_ns: Ints, hidden_s: float) -> ClockFit:
    period_s = 1 / link.rate_hz
    device_s = (run.counts - run.counts[0]) * (period_s / link.counter_step)
    arrival_s = (arrival_ns - arrival_ns[0]) * 1e-9
    envelope = fit_envelope(device_s, arrival_s, period_s, hidden_s)
    sample_s = device_s + np.interp(device_s, envelope.device_s, envelope.offset_s)
    # The shortest of n waits is under 3/n of their range, 19 times in 20.
    error_s = envelope.error_s.max() + _USUAL_WAIT_S[link.transport] * min(1, 3 / len(device_s))
    error_s += MAX_DRIFT * min(device_s[-1], 2)

    # Only a corrupt counter puts a sample after its own arrival.
    possible = sample_s < arrival_s + (period_s / 2 + error_s)
    counts = run.counts[possible]
    slip = (envelope.offset_s[-1] - envelope.offset_s[0]) / max(device_s[-1], period_s)
    return ClockFit(
        sample_ns=arrival_ns[0] + (sample_s[possible] * 1e9).astype(np.int64),
        keep=run.rows[possible],
        lost=max(0, round((counts[-1] - counts[0]) / link.counter_step) + 1 - len(counts)),
        error_ms=float(1e3 * error_s),
        drift_ppm=float(-1e6 * slip / (1 + slip)),
    )


def _hidden_wait_s(arrival_ns: Ints, rate_hz: float) -> float:
    """The longest that even the promptest samples of a BLE link may have waited.

    With an interval of 40 ms and samples every 20 ms, each sample waits w or w + 20 ms, and nothing shows w.
    In general the waits are spaced by the greatest common divisor of the interval and the sample period.
    """
    length = min(64, len(arrival_ns))
    starts = np.linspace(0, len(arrival_ns) - length, 16).astype(np.int64)
    stretches_ns = arrival_ns[starts[:, None] + np.arange(length)] - arrival_ns[starts, None]
    phases = np.exp(2j * np.pi * stretches_ns / _BLE_INTERVALS_NS[:, None, None])
    regularity = np.abs(phases.mean(axis=2)).mean(axis=1)
    # Whatever keeps to an interval also keeps to its halves and thirds, so near ties go to the longest.
    interval_ns = int(_BLE_INTERVALS_NS[regularity >= 0.98 * regularity.max()][-1])
    samples_per_interval = Fraction(interval_ns * rate_hz / 1e9).limit_denominator(800)
    return interval_ns * 1e-9 / max(1, samples_per_interval.numerator) + _BLE_QUEUE_S
