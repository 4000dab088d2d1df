"""Turns a device's wrapping, restarting and sometimes corrupt counter into runs that only rise."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]

# No crystal in working order is further from its nominal rate than this.
MAX_DRIFT = 200e-6
# A step of up to this many samples is ordinary loss. A longer one is checked against the arrival times.
_ORDINARY_STEP = 8
_CHECKED_ROWS = 500
_CHECK_TOLERANCE_NS = 60e6  # a little over the longest BLE interval


@dataclass(frozen=True)
class Run:
    """Rows between two restarts of the counter."""

    rows: Ints
    counts: Ints  # unwrapped and strictly rising


def unwrap(counter: Ints, arrival_ns: Ints, *, bits: int, step: int, count_ns: float) -> list[Run]:
    """`step` is the counter's rise per sample, and `count_ns` the nominal length of one count."""
    mask = (1 << bits) - 1
    rows = np.flatnonzero(np.diff(counter, prepend=-1))
    rows = rows[~_out_of_order(counter[rows], mask)]
    counter, arrival_ns = counter[rows], arrival_ns[rows]

    steps, elapsed_ns = np.diff(counter) & mask, np.diff(arrival_ns)
    wrap_ns = (mask + 1) * count_ns
    silent = np.flatnonzero(elapsed_ns > wrap_ns / 2)
    wraps = np.rint((elapsed_ns[silent] - steps[silent] * count_ns) / wrap_ns)
    steps[silent] += wraps.astype(np.int64) << bits
    counts = np.concatenate([[0], np.cumsum(steps)])

    jumps = np.flatnonzero((steps > _ORDINARY_STEP * step) | (steps == 0)) + 1
    pieces = _without_strays(jumps, counts, arrival_ns, count_ns)
    runs: list[list[Run]] = []
    floor_ns, last = 0.0, 0
    for start, stop in pieces:
        piece = counts[start:stop]
        if runs:
            # Strays between the pieces may have added whole wraps to the count.
            behind = runs[-1][-1].counts[-1]
            silence_ns = arrival_ns[start] - arrival_ns[last]
            excess_ns = (piece[0] - behind) * count_ns - silence_ns
            piece = piece - (round(excess_ns / wrap_ns) << bits)
        late_ns = arrival_ns[start:stop] - arrival_ns[0] - piece * count_ns
        newest_floor_ns = late_ns[-_CHECKED_ROWS:].min()
        if runs and piece[0] > behind:
            shift_ns = late_ns[:_CHECKED_ROWS].min() - floor_ns
            tolerance_ns = _CHECK_TOLERANCE_NS + MAX_DRIFT * silence_ns
            is_burst = 2 * (arrival_ns[stop - 1] - arrival_ns[start]) <= (piece[-1] - piece[0]) * count_ns
            continues = shift_ns > -tolerance_ns and (shift_ns < tolerance_ns or is_burst)
        else:
            continues = False
        if continues:
            runs[-1].append(Run(rows[start:stop], piece))
            floor_ns = min(newest_floor_ns, floor_ns + MAX_DRIFT * (arrival_ns[stop - 1] - arrival_ns[last]))
        else:
            runs.append([Run(rows[start:stop], piece)])
            floor_ns = newest_floor_ns
        last = stop - 1
    return [
        Run(np.concatenate([part.rows for part in run]), np.concatenate([part.counts for part in run]))
        for run in runs
    ]


def _out_of_order(counter: Ints, mask: int) -> NDArray[np.bool_]:
    """Rows whose counter does not lie between its neighbours', going forwards."""
    steps = np.diff(counter) & mask
    wrong = np.zeros(len(counter), dtype=bool)
    wrong[1:-1] = steps[:-1] + steps[1:] > mask
    return wrong


def _without_strays(jumps: Ints, counts: Ints, arrival_ns: Ints, count_ns: float) -> list[list[int]]:
    """The start and stop of each piece between jumps. A lone row needs a neighbour to vouch for it."""
    pieces = np.column_stack([np.append(0, jumps), np.append(jumps, len(counts))])
    mismatch_ns = (counts[jumps] - counts[jumps - 1]) * count_ns - (arrival_ns[jumps] - arrival_ns[jumps - 1])
    on_time = np.abs(mismatch_ns) < _CHECK_TOLERANCE_NS
    sound = (pieces[:, 1] - pieces[:, 0] > 1) | np.append(False, on_time) | np.append(on_time, False)
    kept: list[list[int]] = (pieces[sound] if sound.any() else pieces[:1]).tolist()
    return kept
