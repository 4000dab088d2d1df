"""The poses of a stream that can be believed, at the times wanted."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from halsted.features.septoplasty.rigid import Pose, continuous, dot, length, unit
from halsted.sync.resample import on_grid
from halsted.trial import GAP_PERIODS, Floats, PoseStream

Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

RATE_HZ = 40.0  # of every grid, whatever the tracker's rate, so that one model fits them all
TOOL_BRIDGE_S = 0.16  # half of a quick stroke; a longer loss is a gap
HEAD_BRIDGE_S = 0.5

_WILD_MM = 4.0  # beyond the reach of noise; a smaller spike is smoothed to far less than a stroke
_WILD_CHORD = math.radians(1.5) / 2  # between the quaternions of rotations 1.5 degrees apart


@dataclass(frozen=True, eq=False)
class Sightings:
    """The rows of a stream that are neither missing nor wild."""

    stream: PoseStream
    rows: Indices
    time_s: Floats

    @classmethod
    def of(cls, stream: PoseStream, start_s: float = -math.inf, end_s: float = math.inf) -> "Sightings":
        first, end = np.searchsorted(stream.time_s, [start_s, end_s])
        known = np.isfinite(stream.position_mm[first:end, 0] + stream.quaternion[first:end, 0])
        rows = first + np.flatnonzero(known)
        rows = np.delete(rows, _wild(stream, rows))
        return cls(stream, rows, stream.time_s[rows])

    def __len__(self) -> int:
        return len(self.rows)

    def during(self, start_s: float, end_s: float) -> "Sightings":
        part = slice(*np.searchsorted(self.time_s, [start_s, end_s]))
        return Sightings(self.stream, self.rows[part], self.time_s[part])

    def grid_s(self) -> Floats:
        """From the first sighting to the last."""
        steps = math.floor((self.time_s[-1] - self.time_s[0]) * RATE_HZ + 0.01)
        return np.asarray(self.time_s[0] + np.arange(steps + 1) / RATE_HZ)

    def seen(self, at_s: Floats, bridge_s: float) -> Flags:
        """Whether each of these rising times has a sighting, or lies between two within `bridge_s`."""
        slack_s = 0.5 / self.stream.rate_hz
        first, end = np.searchsorted(self.time_s, at_s[[0, -1]])
        time_s = self.time_s[max(first - 1, 0) : end + 1]
        gaps = np.flatnonzero(np.diff(time_s) > max(bridge_s, GAP_PERIODS / self.stream.rate_hz))
        starts_s, ends_s = time_s[np.append(0, gaps + 1)] - slack_s, time_s[np.append(gaps, -1)] + slack_s
        run = np.searchsorted(starts_s, at_s) - 1
        return np.asarray((run >= 0) & (at_s <= ends_s[run]))

    def latest(self, at_s: Floats) -> Pose:
        """The last pose up to each time, and the first pose before that."""
        rows = self.rows.take(np.searchsorted(self.time_s, at_s, "right") - 1, mode="clip")
        return Pose(self.stream.position_mm[rows], unit(self.stream.quaternion[rows]))

    def regular(self, grid_s: Floats) -> Pose:
        """Every gap is bridged, however long."""
        first, last = np.searchsorted(self.time_s, grid_s[[0, -1]])
        near = slice(max(first - 1, 0), last + 1)
        rows = self.rows[near]
        position_mm, quaternion = (
            a.take(rows, axis=0) for a in (self.stream.position_mm, self.stream.quaternion)
        )
        values = np.hstack([position_mm, continuous(quaternion)])
        # Stored by columns, which is how all later arithmetic reads them.
        values = np.asfortranarray(on_grid(self.time_s[near], values, self.stream.rate_hz, grid_s, RATE_HZ))
        return Pose(values[:, :3], unit(values[:, 3:]))


def runs(flags: Flags) -> Indices:
    """(R, 2): the first index of each run of true flags, and the one after its last."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _wild(stream: PoseStream, rows: Indices) -> Indices:
    """A wild frame is much further from both of its neighbours than they are from each other."""
    position_mm = stream.position_mm.take(rows, axis=0)
    step_mm, skip_mm = (length(position_mm[k:] - position_mm[:-k]) for k in (1, 2))
    wild = _stands_out(step_mm, skip_mm, _WILD_MM)
    q = stream.quaternion.take(rows, axis=0)
    squares = dot(q, q)
    step, skip = (np.abs(squares[k:] + squares[:-k] - 2 * np.abs(dot(q[k:], q[:-k]))) for k in (1, 2))
    return 1 + np.flatnonzero(wild | _stands_out(np.sqrt(step), np.sqrt(skip), _WILD_CHORD))


def _stands_out(step: Floats, skip: Floats, limit: float) -> Flags:
    return np.asarray(np.minimum(step[:-1], step[1:]) > skip + limit)
