"""Joins a sensor's links into one run of sample times, and counts what is missing from it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from halsted.raw import Link, Rows
from halsted.sync.clock import fit_clock
from halsted.trial import GAP_PERIODS

# Samples still on their way when a recording starts or stops are not lost ones.
_IN_FLIGHT_NS = 500_000_000


@dataclass(frozen=True)
class Run:
    link: Link
    rows: Rows
    sample_ns: NDArray[np.int64]
    lost: int = 0
    error_ms: float | None = None


def timed_runs(links: list[tuple[Link, Rows]]) -> list[Run]:
    """In order of time, none overlapping the one before."""
    runs: list[Run] = []
    for run in sorted((_timed(link, rows) for link, rows in links), key=lambda run: run.sample_ns[0]):
        # Two short links' fits may overlap by less than their error. The later one gives way.
        overlap_ns = max(0, runs[-1].sample_ns[-1] + 1000 - run.sample_ns[0]) if runs else 0
        runs.append(Run(run.link, run.rows, run.sample_ns + overlap_ns, run.lost, run.error_ms))
    return runs


def count_lost(runs: list[Run], rate_hz: float, start_ns: int, stop_ns: int) -> int:
    """Within links, between them, before the first and after the last."""
    if not runs:
        return round((stop_ns - start_ns) * rate_hz / 1e9)
    edges_ns = (runs[0].sample_ns[0] - start_ns, stop_ns - runs[-1].sample_ns[-1])
    steps_ns = [after.sample_ns[0] - before.sample_ns[-1] for before, after in pairwise(runs)]
    outside = sum(int(edge_ns * rate_hz / 1e9) for edge_ns in edges_ns if edge_ns > _IN_FLIGHT_NS)
    return sum(run.lost for run in runs) + _skipped(np.array(steps_ns), rate_hz) + outside


def count_lost_frames(runs: list[Run], rate_hz: float, spans_ns: list[tuple[int, int]]) -> int:
    """In the spans for which a camera was meant to be recording."""
    lost = 0
    for start_ns, stop_ns in spans_ns:
        clipped = [(run, (start_ns <= run.sample_ns) & (run.sample_ns <= stop_ns)) for run in runs]
        inside = [_timed(run.link, run.rows[keep]) for run, keep in clipped if keep.any()]
        lost += count_lost(inside, rate_hz, start_ns, stop_ns)
    return lost


def _timed(link: Link, rows: Rows) -> Run:
    if link.transport in ("file", "camera") and (np.diff(rows["host_ns"]) < 0).any():
        rows = rows[rows["host_ns"] == np.maximum.accumulate(rows["host_ns"])]  # only a fit can mend a time
    if link.transport == "file":
        return Run(link, rows, rows["host_ns"])
    if link.transport == "camera":
        mid_exposure_ns = rows["host_ns"] - rows["exposure_us"].astype(np.int64) * 500
        # The camera stamps its own frames, but a picture shows the whole of its exposure.
        error_ms = float(rows["exposure_us"].max()) / 2000
        return Run(link, rows, mid_exposure_ns, _skipped(np.diff(rows["host_ns"]), link.rate_hz), error_ms)
    fit = fit_clock(link, rows)
    return Run(link, rows[fit.keep], fit.sample_ns, fit.lost, fit.error_ms)


def _skipped(steps_ns: NDArray[np.int64], rate_hz: float) -> int:
    periods = steps_ns * (rate_hz / 1e9)
    return int(np.sum(np.rint(periods[periods > GAP_PERIODS]) - 1))
