"""Turns a device's wrapping, restarting and sometimes corrupt counter into runs that only rise."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]

# No crystal in working order is further from its nominal rate than this.
MAX_DRIFT = 200e-6
# A step of up to this many samples is ordinary loss. A longer one is checked against the arrival times.
_ORDINARY_STEP = 8
_REBOOT_NS = 250e6  # no device starts again sooner, so a longer silence is checked too
_CHECKED_NS = 10 * 10**9
_TOLERANCE_NS = 60e6  # a little over the longest BLE interval


@dataclass(frozen=True)
class Run:
    """Rows between two restarts of the counter."""

    rows: Ints
    counts: Ints  # unwrapped and strictly rising


def unwrap(counter: Ints, arrival_ns: Ints, *, bits: int, step: int, count_ns: float) -> list[Run]:
    """`step` is the counter's rise per sample, and `count_ns` the nominal length of one count."""
    wrap = 1 << bits
    rows = np.flatnonzero(np.diff(counter, prepend=-1))
    rows = rows[~_out_of_order(counter[rows], wrap)]
    counter, arrival_ns = counter[rows], arrival_ns[rows] - arrival_ns[0]
    ordinary = _ORDINARY_STEP * step
    steps = np.diff(counter, prepend=counter[0]) & (wrap - 1)
    counts = np.cumsum(steps)

    runs: list[list[Run]] = []
    floor_ns, last = 0.0, 0  # the least lateness of the latest rows, and the last of those rows
    for start, stop in _pieces(steps, arrival_ns, ordinary, count_ns):
        piece, piece_ns = counts[start:stop], arrival_ns[start:stop]
        silence_ns = piece_ns[0] - arrival_ns[last]
        behind = runs[-1][-1].counts[-1] if runs else 0
        # Only the time that passed can tell how often the counter wrapped during a silence.
        piece = piece + wrap * round((silence_ns / count_ns - (piece[0] - behind)) / wrap)
        late_ns = piece_ns - piece * count_ns

        shift_ns = late_ns[: piece_ns.searchsorted(piece_ns[0] + _CHECKED_NS)].min() - floor_ns
        tolerance_ns = _TOLERANCE_NS + MAX_DRIFT * silence_ns
        held_up = 2 * (piece_ns[-1] - piece_ns[0]) <= (piece[-1] - piece[0]) * count_ns
        too_late = shift_ns > tolerance_ns and not held_up
        too_early = shift_ns < -tolerance_ns and piece[0] - behind > ordinary
        # A reboot just before a wrap can pass for a stall, but the counter's new start gives it away.
        fresh = counter[start] <= ordinary and counter[start] < counter[last] and silence_ns > _REBOOT_NS
        if not runs or piece[0] <= behind or too_late or too_early or (fresh and not held_up):
            runs.append([])
            floor_ns = np.inf
        runs[-1].append(Run(rows[start:stop], piece))
        floor_ns += MAX_DRIFT * (piece_ns[-1] - arrival_ns[last])
        floor_ns = min(floor_ns, late_ns[piece_ns.searchsorted(piece_ns[-1] - _CHECKED_NS) :].min())
        last = stop - 1
    return [
        Run(np.concatenate([part.rows for part in run]), np.concatenate([part.counts for part in run]))
        for run in runs
    ]


def _out_of_order(counter: Ints, wrap: int) -> NDArray[np.bool_]:
    """Rows whose counter does not lie between its neighbours', going forwards."""
    steps = np.diff(counter) & (wrap - 1)
    wrong = np.zeros(len(counter), dtype=bool)
    wrong[1:-1] = steps[:-1] + steps[1:] >= wrap
    return wrong


def _pieces(steps: Ints, arrival_ns: Ints, ordinary: int, count_ns: float) -> list[list[int]]:
    """The start and stop of each stretch with no jump and no silence. A lone row needs a neighbour's word."""
    steps = steps[1:]
    overdue_ns = np.diff(arrival_ns) - steps * count_ns
    cuts = np.flatnonzero((steps > ordinary) | (steps == 0) | (overdue_ns > _REBOOT_NS))
    follows = (steps[cuts] > 0) & ((steps[cuts] <= ordinary) | (np.abs(overdue_ns[cuts]) < _TOLERANCE_NS))
    pieces = np.column_stack([np.append(0, cuts + 1), np.append(cuts + 1, len(arrival_ns))])
    sound = (pieces[:, 1] - pieces[:, 0] > 1) | np.append(False, follows) | np.append(follows, False)
    kept: list[list[int]] = (pieces[sound] if sound.any() else pieces[:1]).tolist()
    return kept
