# mypy: disable-error-code="untyped-decorator, no-any-return"
"""Exact template matching without comparing samples in pairs.

Sort a channel once, and the samples within r of any value are one run of ranks: its *window*. Only
`find_windows` compares floats. A template then matches those stretches of the channel whose ranks lie in
a box with one window per side, so what remains is to count integer points in boxes. For m = 1 the boxes are
rectangles, and an index built once per channel counts each in a dozen popcounts, whatever its size. For
longer templates, bit sets test 512 points at a time. Equal values share a window and equal templates a
count, so ties make less work.

Indices are cast to unsigned in the inner loops, which spares numba's check for negative ones.
"""

import numpy as np
from numba import int64, njit, uint64
from numpy.typing import NDArray

from halsted.features.entropy_bits import (
    LANES,
    SET_BITS,
    count_further,
    popcount,
    set_between,
    set_common,
    set_size,
)

Floats = NDArray[np.float64]
Ranks = NDArray[np.uint32]
Words = NDArray[np.int64]
PlaneIndex = tuple[Words, Ranks, Words, int]

_MAX_DIGIT_BITS = 8  # keeps the index of a trial of a few minutes inside the processor's cache


@njit(cache=True)
def embed(x: Floats, order: Words, m: int, tau: int) -> tuple[Floats, Ranks, Ranks, Ranks, Ranks]:
    """Describes a channel, given its argsort.

    levels:    its distinct values, rising, then LANES infinities
    starts:    the first rank of each level, then len(x)
    templates: (T, m + 1), the distinct templates as level numbers, ordered by the first
    weights:   how often each template occurs
    points:    (m + 1, N), for the sample of each rank, the ranks of the template that it begins

    Past the end of x stand a level and a rank that match nothing.
    """
    n = len(x)
    levels = np.empty(n + LANES, np.float64)
    starts = np.empty(n + 1, np.uint32)
    level_at = np.empty(n + m * tau, np.uint32)
    rank_at = np.empty(n + m * tau, np.uint32)
    distinct, previous = 0, np.inf
    for rank in range(n):
        time = uint64(order[rank])
        levels[uint64(distinct)], starts[uint64(distinct)] = x[time], rank
        distinct += x[time] != previous
        previous = x[time]
        level_at[time], rank_at[time] = distinct - 1, rank
    starts[distinct] = n
    for lane in range(LANES):
        levels[distinct + lane] = np.inf
    for time_past in range(n, n + m * tau):
        level_at[time_past], rank_at[time_past] = distinct, n

    points = np.empty((m + 1, n), np.uint32)
    for k in range(m + 1):
        for rank in range(n):
            points[k, rank] = rank_at[uint64(order[rank] + k * tau)]

    # A radix sort from the last sample of the templates to the first brings equal ones together.
    heads = np.empty(distinct, np.uint32)
    for _ in range(m if distinct < n else 0):
        for level in range(distinct):
            heads[level] = starts[level]
        earlier = np.empty(n, np.int64)
        for rank in range(n):
            time = uint64(order[rank] - tau + n * (order[rank] < tau))
            earlier[heads[level_at[time]]] = time
            heads[level_at[time]] += 1
        order = earlier

    templates = np.empty((n, m + 1), np.uint32)
    weights = np.empty(n, np.uint32)
    count = repeats = 0
    for rank in range(n):
        new = rank == 0
        for k in range(m + 1):
            templates[uint64(count), k] = level_at[uint64(order[rank] + k * tau)]
            new |= templates[uint64(count), k] != templates[uint64(max(count - 1, 0)), k]
        count += new
        repeats = 1 if new else repeats + 1
        weights[uint64(count - 1)] = repeats
    return levels[: distinct + LANES], starts[: distinct + 1], templates[:count], weights[:count], points


@njit(cache=True)
def find_windows(centres: Floats, levels: Floats, starts: Ranks, radii: Floats) -> Ranks:
    """Columns 2i and 2i + 1 bound the ranks with abs(centre - level) <= radii[i]. The last row is empty.

    Rounded subtraction is monotonic, so each edge only moves up as the centre does.
    """
    edges, rows = 2 * len(radii), len(centres) - LANES
    windows = np.empty((rows + 1, edges), np.uint32)
    limits = np.empty(edges, np.float64)
    passed = np.empty(edges, np.int64)
    for edge in range(edges):
        radius = radii[edge // 2]
        limits[edge] = np.nextafter(-radius, -np.inf) if edge % 2 else radius
        passed[edge] = windows[rows, edge] = 0
    for row in range(rows):
        centre = centres[row]
        for edge in range(edges):
            level, step = passed[edge], LANES
            while step == LANES:
                step = count_further(levels, level, centre, limits[edge])
                level += step
            passed[edge] = level
            windows[row, edge] = starts[uint64(level)]
    return windows


@njit(cache=True)
def _flags_before(tally: int, position: int) -> int:
    """A tally holds the flags of 32 positions, and above them the number of flags before those."""
    return (tally >> 32) + popcount(tally & ((1 << (position & 31)) - 1))


@njit(cache=True)
def _carry(tally: int) -> int:
    """The next tally, with no flags yet."""
    return ((tally >> 32) + popcount(tally & 0xFFFFFFFF)) << 32


@njit(cache=True)
def index_plane(heights: Ranks) -> PlaneIndex:
    """A wavelet matrix with wide digits, which counts the heights below a limit in any run of positions.

    Each tier takes one digit of the height. It tallies the positions whose digit is under d, for every
    d, then sorts the points by that digit for the next tier. The last six bits need no tier: `leaves` has
    the running XOR of one bit per height.
    """
    n = len(heights)
    bits = 1
    while n >> (6 + bits):
        bits += 1
    tiers = (bits - 1) // _MAX_DIGIT_BITS + 1
    digit_bits = (bits - 1) // tiers + 1
    columns = min(1 << digit_bits, (n >> 6) + 1) + 1
    tallies = np.empty((tiers, (n >> 5) + 1, columns), np.int64)
    offsets = np.empty((tiers, columns), np.uint32)
    flags = np.empty(columns, np.int64)
    for tier in range(tiers):
        shift, mask = 6 + (tiers - 1 - tier) * digit_bits, (1 << digit_bits) - 1
        for column in range(columns):
            flags[column] = 0
        for row in range((n >> 5) + 1):
            for position in range(32 * row, min(32 * row + 32, n)):
                flags[uint64((heights[uint64(position)] >> shift) & mask)] += 1 << (position & 31)
            under = 0
            for column in range(columns):
                tallies[tier, row, column] = under
                under += flags[column]
                flags[column] = _carry(flags[column])
        under = 0
        for column in range(columns):
            count = flags[column] >> 32
            offsets[tier, column] = flags[column] = under
            under += count
        by_digit = np.empty(n, np.uint32)
        for position in range(n):
            digit = uint64((heights[position] >> shift) & mask)
            by_digit[uint64(flags[digit])] = heights[position]
            flags[digit] += 1
        heights = by_digit
    leaves = np.empty(n + 1, np.int64)
    leaves[0] = seen = 0
    for position in range(n):
        seen ^= 1 << (heights[position] & 63)
        leaves[position + 1] = seen
    return tallies, offsets, leaves, digit_bits


@njit(cache=True)
def sum_logs_in_plane(
    templates: Ranks, weights: Ranks, windows: Ranks, logs: Floats,
    tallies: Words, offsets: Ranks, leaves: Words, digit_bits: int,
) -> Floats:  # fmt: skip
    """For m = 1: (2, radii), the sums of log(matches) over templates of one sample and of two."""
    tiers, radii = len(tallies), windows.shape[1] // 2

    def below(left: int, right: int, height: int) -> int:
        count = 0
        for tier in range(tiers):
            digit = (height >> (6 + (tiers - 1 - tier) * digit_bits)) & ((1 << digit_bits) - 1)
            this, above = uint64(digit), uint64(digit + 1)
            left_under = _flags_before(tallies[tier, uint64(left >> 5), this], left)
            right_under = _flags_before(tallies[tier, uint64(right >> 5), this], right)
            count += right_under - left_under
            offset = offsets[tier, this]
            left = offset + _flags_before(tallies[tier, uint64(left >> 5), above], left) - left_under
            right = offset + _flags_before(tallies[tier, uint64(right >> 5), above], right) - right_under
        return count + popcount((leaves[uint64(left)] ^ leaves[uint64(right)]) & ((1 << (height & 63)) - 1))

    sums = np.zeros((2, radii), np.float64)
    for t in range(len(templates)):
        first, second, weight = templates[t, 0], templates[t, 1], weights[t]
        for i in range(radii):
            left, right = int64(windows[first, 2 * i]), int64(windows[first, 2 * i + 1])
            matches = below(left, right, windows[second, 2 * i + 1]) - below(
                left, right, windows[second, 2 * i]
            )
            sums[0, i] += weight * logs[uint64(right - left)]
            sums[1, i] += weight * logs[uint64(matches)]
    return sums


@njit(cache=True)
def sum_logs_in_space(
    templates: Ranks, weights: Ranks, windows: Ranks, logs: Floats, points: Ranks
) -> Floats:
    """For m > 1: (2, radii), the sums of log(matches) over templates of m samples and of m + 1.

    The points go by in slabs of SET_BITS along the first axis, and a slab meets only the boxes that reach it.
    On each axis, sets[j] holds the slab's j lowest points, so a window is the XOR of two sets.
    """
    (axes, n), count, radii = points.shape, len(templates), windows.shape[1] // 2
    sums = np.zeros((2, radii), np.float64)
    boxes = np.empty((count, 2 * axes), np.uint32)
    matches = np.empty((count, 2), np.uint32)
    tallies = np.empty((axes, (n >> 5) + 1), np.int64)
    rows = min(n, SET_BITS) + 1
    sets = np.empty((axes * rows, LANES), np.int64)

    def row_of(axis: int, rank: int) -> int:
        return _flags_before(tallies[axis, uint64(rank >> 5)], rank)

    def inside(t: int, axis: int) -> int:
        return set_between(sets, row_of(axis, boxes[t, 2 * axis]), row_of(axis, boxes[t, 2 * axis + 1]))

    for i in range(radii):
        for t in range(count):
            matches[t, 0] = matches[t, 1] = 0
            for axis in range(axes):
                boxes[t, 2 * axis] = windows[templates[t, axis], 2 * i]
                boxes[t, 2 * axis + 1] = windows[templates[t, axis], 2 * i + 1]
        first = last = 0
        for start in range(0, n, SET_BITS):
            stop = min(start + SET_BITS, n)
            _index_slab(points, start, stop, tallies, sets)
            while first < count and boxes[first, 1] <= start:
                first += 1
            while last < count and boxes[last, 0] < stop:
                last += 1
            for t in range(uint64(first), uint64(last)):
                alive = set_common(inside(t, 0), inside(t, 1))
                for axis in range(2, axes - 1):
                    alive = set_common(alive, inside(t, axis))
                matches[t, 0] += set_size(alive)
                matches[t, 1] += set_size(set_common(alive, inside(t, axes - 1)))
        for t in range(count):
            sums[0, i] += weights[t] * logs[matches[t, 0]]
            sums[1, i] += weights[t] * logs[matches[t, 1]]
    return sums


@njit(cache=True)
def _index_slab(points: Ranks, start: int, stop: int, tallies: Words, sets: Words) -> None:
    """Fills `sets`, and the `tallies` that turn a rank on an axis into a row of it."""
    axes, n = points.shape
    rows = len(sets) // axes
    for axis in range(axes):
        for word in range(tallies.shape[1]):
            tallies[axis, word] = 0
        for point in range(uint64(start), uint64(stop)):
            rank = points[axis, point]
            tallies[axis, rank >> 5] |= (rank < n) << (rank & 31)
        before = axis * rows << 32
        for word in range(tallies.shape[1]):
            flags = tallies[axis, word]
            tallies[axis, word] = before | flags
            before += popcount(flags) << 32
        for row in range(axis * rows, axis * rows + rows):
            for lane in range(LANES):
                sets[uint64(row), lane] = 0
        for member in range(stop - start):
            rank = points[axis, uint64(start + member)]
            if rank < n:
                sets[uint64(_flags_before(tallies[axis, rank >> 5], rank) + 1), member >> 6] = 1 << (
                    member & 63
                )
        for row in range(axis * rows + 1, axis * rows + rows):
            for lane in range(LANES):
                sets[uint64(row), lane] |= sets[uint64(row - 1), lane]
