"""A fully connected hidden Markov model whose states are mixtures of Gaussians with diagonal covariances."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from halsted.features.compiled import kernel
from halsted.features.septoplasty import RATE_HZ, Segment, smooth
from halsted.features.septoplasty.poses import Indices
from halsted.features.septoplasty_methods.paths import View
from halsted.trial import Floats

Motion = Literal["position", "velocity"]

_STRIDE = 4  # to 10 Hz: smoothing leaves nothing faster
_PIECE = 100  # frames
_MOST_PIECES = 20


class Sequences(NamedTuple):
    frames: Floats  # (N, D)
    ends: Indices  # of each sequence

    @classmethod
    def of(cls, pieces: Sequence[Floats]) -> "Sequences":
        return cls(np.ascontiguousarray(np.concatenate(pieces)), np.cumsum([len(piece) for piece in pieces]))

    def pieces(self) -> list[Floats]:
        return np.split(self.frames, self.ends[:-1])


def observe(segments: Sequence[Segment], view: View, motion: Motion, normalised: bool) -> Sequences:
    """The tip's position or velocity, and the way it points, in pieces of up to 10 s.

    A long case gives 20 pieces, evenly spread. They settle its likelihood per frame, and bound the cost.
    """
    span = _STRIDE * _PIECE
    starts = [(segment, first) for segment in segments for first in range(0, len(segment.time_s) - 1, span)]
    chosen = [starts[index] for index in spread(len(starts), _MOST_PIECES)]
    channels = {segment: _channels(segment, view, motion) for segment in dict(chosen)}
    frames, ends = Sequences.of([channels[one][first : first + span : _STRIDE] for one, first in chosen])
    if normalised:
        frames = (frames - frames.mean(axis=0)) / np.maximum(frames.std(axis=0), 1e-9)
    return Sequences(frames, ends)


def spread(count: int, most: int) -> Indices:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def _channels(segment: Segment, view: View, motion: Motion) -> Floats:
    tip = view.smooth_mm(segment)
    if motion == "velocity":
        tip = np.gradient(tip, 1 / RATE_HZ, axis=0)
    return np.hstack([tip, smooth(view.direction(segment), RATE_HZ)])


class Counts(NamedTuple):
    """What a model expects to have happened in some sequences. Those of several sets of sequences add up."""

    starts: Floats  # (S,)
    moves: Floats  # (S, S)
    frames: Floats  # (S, M)
    sums: Floats  # (S, M, D)
    squares: Floats


@dataclass(frozen=True, eq=False)
class Hmm:
    """S states of M Gaussians each, in D dimensions. No transition may have a probability of 0."""

    start: Floats  # (S,)
    transition: Floats  # (S, S), from a row to a column
    weight: Floats  # (S, M)
    mean: Floats  # (S, M, D)
    variance: Floats

    def likelihood_per_frame(self, sequences: Sequences) -> float:
        """Its logarithm."""
        return self._run(sequences, counting=False)[0] / len(sequences.frames)

    def expect(self, sequences: Sequences) -> tuple[float, Counts]:
        """The log-likelihood, with the first half of a step of Baum-Welch."""
        return self._run(sequences, counting=True)

    def _run(self, sequences: Sequences, counting: bool) -> tuple[float, Counts]:
        states, mixtures = self.weight.shape
        shape = states, mixtures, sequences.frames.shape[1]
        # The kernel checks no bounds. Reshaping does, for a model that came from a file.
        start, transition = self.start.reshape(states), self.transition.reshape(states, states)
        mean, variance = self.mean.reshape(shape), self.variance.reshape(shape)
        peak = np.log(self.weight) - 0.5 * np.log(2 * np.pi * variance).sum(axis=2)
        counts = Counts(*(np.zeros(each.shape) for each in (start, transition, peak, mean, variance)))
        return _passes(*sequences, start, transition, peak, mean, 0.5 / variance, counts, counting), counts


@kernel
def _passes(
    frames: Floats,
    ends: Indices,
    start: Floats,
    transition: Floats,
    peak: Floats,
    mean: Floats,
    steepness: Floats,
    counts: Counts,
    counting: bool,
) -> float:
    """Forward, and backward if `counting`. Each frame is rescaled, so nothing underflows."""
    states, mixtures, dimensions = mean.shape
    total, first = 0.0, 0
    for end in ends:
        seen, first = frames[first:end], end
        density = np.empty((len(seen), states, mixtures))
        emission, forward = np.zeros((len(seen), states)), np.empty((len(seen), states))
        for t in range(len(seen)):
            highest = -np.inf
            for s in range(states):
                for m in range(mixtures):
                    level = peak[s, m]
                    for d in range(dimensions):
                        level -= steepness[s, m, d] * (seen[t, d] - mean[s, m, d]) ** 2
                    density[t, s, m], highest = level, max(highest, level)
            scale = 0.0
            for s in range(states):
                for m in range(mixtures):
                    density[t, s, m] = np.exp(density[t, s, m] - highest)
                    emission[t, s] += density[t, s, m]
                reached = start[s] if t == 0 else 0.0
                for before in range(states if t else 0):
                    reached += forward[t - 1, before] * transition[before, s]
                forward[t, s] = reached * emission[t, s]
                scale += forward[t, s]
            for s in range(states):
                forward[t, s] /= scale
            total += highest + np.log(scale)
        if counting:
            _count(seen, transition, density, emission, forward, counts)
    return total


@kernel
def _count(
    seen: Floats, transition: Floats, density: Floats, emission: Floats, forward: Floats, counts: Counts
) -> None:
    """Turns `forward`, from the last frame back, into each state's probability given the whole sequence."""
    states, mixtures, dimensions = counts.sums.shape
    gain = np.empty(states)
    for t in range(len(seen) - 1, -1, -1):
        if t < len(seen) - 1:
            for after in range(states):
                reached = 0.0
                for s in range(states):
                    reached += forward[t, s] * transition[s, after]
                gain[after] = forward[t + 1, after] / reached
            for s in range(states):
                likely = 0.0
                for after in range(states):
                    move = forward[t, s] * transition[s, after] * gain[after]
                    counts.moves[s, after] += move
                    likely += move
                forward[t, s] = likely
        for s in range(states):
            for m in range(mixtures if forward[t, s] > 1e-12 else 0):
                share = forward[t, s] * density[t, s, m] / emission[t, s]
                counts.frames[s, m] += share
                for d in range(dimensions):
                    counts.sums[s, m, d] += share * seen[t, d]
                    counts.squares[s, m, d] += share * seen[t, d] ** 2
    for s in range(states):
        counts.starts[s] += forward[0, s]
