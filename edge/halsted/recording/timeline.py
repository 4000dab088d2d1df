"""Joins a sensor's links into one run of sample times, and counts what is missing from it."""

from bisect import bisect_right
from dataclasses import dataclass, replace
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
        if runs:
            # Fits overlap within their error, and a spare may bring a backlog. Only those samples give way.
            earliest_ns = runs[-1].sample_ns[-1] + 1000 * np.arange(1, len(run.sample_ns) + 1)
            runs.append(replace(run, sample_ns=np.maximum(run.sample_ns, earliest_ns)))
        else:
            runs.append(run)
    return runs


def without_stray_frames(links: list[tuple[Link, Rows]]) -> list[tuple[Link, Rows]]:
    """No fit can mend a time that a camera stamped wrongly. As few go as leave the rest in order."""
    if not links or any(link.transport != "camera" for link, _ in links):
        return links
    times_ns = np.concatenate([_mid_exposure_ns(rows) for _, rows in links])
    if (np.diff(times_ns) >= 0).all():
        return links
    keeps = np.split(_longest_rising(times_ns), np.cumsum([len(rows) for _, rows in links])[:-1])
    return [(link, rows[keep]) for (link, rows), keep in zip(links, keeps, strict=True) if keep.any()]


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
        # The camera stamps its own frames, but a picture shows the whole of its exposure.
        error_ms = float(rows["exposure_us"].max()) / 2000
        lost = _skipped(np.diff(rows["host_ns"]), link.rate_hz)
        return Run(link, rows, _mid_exposure_ns(rows), lost, error_ms)
    fit = fit_clock(link, rows)
    return Run(link, rows[fit.keep], fit.sample_ns, fit.lost, fit.error_ms)


def _mid_exposure_ns(rows: Rows) -> NDArray[np.int64]:
    return np.asarray(rows["host_ns"] - rows["exposure_us"].astype(np.int64) * 500)


def _longest_rising(values: NDArray[np.int64]) -> NDArray[np.bool_]:
    """The longest subsequence that never falls, by patience sorting."""
    least_ends: list[int] = []  # of the subsequences of each length
    places = []
    for value in values.tolist():
        places.append(place := bisect_right(least_ends, value))
        least_ends[place : place + 1] = [value]
    keep, wanted = np.zeros(len(values), bool), len(least_ends) - 1
    for index in reversed(range(len(values))):
        if places[index] == wanted:
            keep[index], wanted = True, wanted - 1
    return keep


def _skipped(steps_ns: NDArray[np.int64], rate_hz: float) -> int:
    periods = steps_ns * (rate_hz / 1e9)
    return int(np.sum(np.rint(periods[periods > GAP_PERIODS]) - 1))
