# mypy: disable-error-code="no-any-return"
"""Counts the points in the boxes that `entropy_ranks` makes.

Points and boxes both come sorted along the first axis, so one sweep along it serves every radius. Each
kernel returns (2, radii): the sums of log(matches) over the templates of m samples and of m + 1.
`logs` is that logarithm for every count from 0 to N.
"""

import numpy as np
from numba import uint64

from halsted.features.compiled import kernel
from halsted.features.entropy_bits import (
    BLOCK,
    LANES,
    SET_BITS,
    add_after,
    flag_inside,
    popcount,
    prefetch,
    set_between,
    set_common,
    set_size,
)
from halsted.features.entropy_ranks import Floats, Ranks, Words

LEFT, RIGHT, BOTTOM, TOP = range(4)


@kernel
def sum_logs_in_plane(boxes: Ranks, weights: Ranks, points: Ranks, logs: Floats) -> Floats:
    """For m = 1, at a cost per box that does not depend on its size. Overwrites `boxes`.

    A box holds the points of its height that lie before its right edge, less those before its left. The
    sweep keeps one bit for each height it has passed, with running counts per word of 64 and per group of
    32 words, so those below any height are two look-ups and a popcount. It moves a BLOCK at a time, which
    keeps branches predictable; the points of the current block are compared directly, as one vector.
    """
    radii, count, n = len(boxes), uint64(len(weights)), len(logs) - 1
    heights = points[1]
    groups = (n >> 11) + 1
    seen = np.zeros(32 * groups, np.int64)
    before_word = np.zeros(32 * groups, np.uint16)
    in_group = np.zeros(groups, np.int64)
    before_group = np.zeros(groups, np.int64)
    next_left, next_right = np.zeros(radii, np.int64), np.zeros(radii, np.int64)
    sums = np.zeros((2, radii), np.float64)

    def below(height: int) -> int:
        word = height >> 6
        return (
            before_group[height >> 11] + before_word[word] + popcount(seen[word] & ((1 << (height & 63)) - 1))
        )

    def before(edge: int, bottom: int, top: int) -> int:
        recent = flag_inside(heights, edge & -BLOCK, bottom, top) & ((1 << (edge & (BLOCK - 1))) - 1)
        return below(top) - below(bottom) + popcount(recent)

    for start in range(0, n + 1, BLOCK):
        stop = start + BLOCK
        for i in range(radii):
            box, short, long = boxes[i], 0.0, 0.0
            t = uint64(next_left[i])
            while t < count and box[t, LEFT] < stop:
                prefetch(box, uint64(4) * t + uint64(256))
                short += weights[t] * logs[uint64(box[t, RIGHT] - box[t, LEFT])]
                box[t, LEFT] = before(box[t, LEFT], box[t, BOTTOM], box[t, TOP])
                t += uint64(1)
            next_left[i] = t
            t = uint64(next_right[i])
            while t < count and box[t, RIGHT] < stop:
                prefetch(box, uint64(4) * t + uint64(256))
                matches = before(box[t, RIGHT], box[t, BOTTOM], box[t, TOP]) - box[t, LEFT]
                long += weights[t] * logs[uint64(matches)]
                t += uint64(1)
            next_right[i] = t
            sums[0, i] += short
            sums[1, i] += long
        for point in range(uint64(start), uint64(min(stop, n))):
            height = heights[point]
            seen[height >> 6] |= 1 << (height & 63)
            add_after(before_word, height >> 11, (height >> 6) & 31)
            in_group[height >> 11] += 1
        for group in range(1, groups):
            before_group[group] = before_group[group - 1] + in_group[group - 1]
    return sums


@kernel
def sum_logs_in_space(boxes: Ranks, weights: Ranks, points: Ranks, logs: Floats) -> Floats:
    """For m > 1. The sweep takes a slab of SET_BITS points at a time, and only the boxes that reach it.

    On each axis, set j flags the slab's j lowest points. So the points in a window are the XOR of two sets,
    and those in a box are the AND of its windows.
    """
    radii, count, axes, n = len(boxes), len(weights), len(points), len(logs) - 1
    matches = np.zeros((radii, count, 2), np.uint32)
    tallies = np.empty((axes, (n >> 5) + 1), np.int64)
    spare = np.empty((axes * (min(n, SET_BITS) + 1) + 1) * LANES, np.int64)
    sets = spare[-(np.int64(spare.ctypes.data) >> 3) & (LANES - 1) :]  # one cache line each
    firsts, lasts = np.zeros(radii, np.int64), np.zeros(radii, np.int64)

    def inside(box: Ranks, t: int, axis: int) -> int:
        low, high = box[t, 2 * axis], box[t, 2 * axis + 1]
        return set_between(
            sets, _set_below(tallies[axis, low >> 5], low), _set_below(tallies[axis, high >> 5], high)
        )

    for start in range(0, n, SET_BITS):
        stop = min(start + SET_BITS, n)
        _index_slab(points, start, stop, tallies, sets)
        for i in range(radii):
            box = boxes[i]
            while firsts[i] < count and box[firsts[i], RIGHT] <= start:
                firsts[i] += 1
            while lasts[i] < count and box[lasts[i], LEFT] < stop:
                lasts[i] += 1
            for t in range(uint64(firsts[i]), uint64(lasts[i])):
                short = set_common(inside(box, t, 0), inside(box, t, 1))
                for axis in range(2, axes - 1):
                    short = set_common(short, inside(box, t, axis))
                long = set_common(short, inside(box, t, axes - 1))
                matches[i, t, 0] += set_size(short)
                matches[i, t, 1] += set_size(long)
    sums = np.zeros((2, radii), np.float64)
    for i in range(radii):
        for t in range(count):
            sums[0, i] += weights[t] * logs[matches[i, t, 0]]
            sums[1, i] += weights[t] * logs[matches[i, t, 1]]
    return sums


@kernel
def _set_below(tally: int, rank: int) -> int:
    """Which set holds the slab's points below this rank.

    A tally flags which of 32 ranks the slab has. Its upper half is the answer for the first of them.
    """
    return (tally >> 32) + popcount(tally & ((1 << (rank & 31)) - 1))


@kernel
def _index_slab(points: Ranks, start: int, stop: int, tallies: Words, sets: Words) -> None:
    axes, n = len(points), points.shape[1] - BLOCK
    size = stop - start
    for axis in range(axes):
        ranks, tally, empty = points[axis], tallies[axis], axis * (size + 1)
        for word in range(len(tally)):
            tally[word] = 0
        for member in range(size):
            rank = ranks[uint64(start + member)]
            tally[rank >> 5] |= (rank < n) << (rank & 31)
        passed = empty
        for word in range(len(tally)):
            flags = tally[word]
            tally[word] = passed << 32 | flags
            passed += popcount(flags)

        own = sets[LANES * empty : LANES * (empty + size + 1)]
        for word in range(len(own)):
            own[word] = 0
        for member in range(size):
            rank = ranks[uint64(start + member)]
            if rank < n:
                first_with_it = _set_below(tally[rank >> 5], rank) + 1
                sets[uint64(LANES * first_with_it + (member >> 6))] = 1 << (member & 63)
        for word in range(len(own) - LANES):
            own[word + LANES] |= own[word]
