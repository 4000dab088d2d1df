"""Turns template matching into counting integer points in boxes.

Sort a channel once, and the samples within r of any value are one run of ranks: that value's window. Write
each stretch of the channel as the point whose coordinates are the ranks of its samples. A template then
matches the points inside a box, whose sides are the windows of its own samples. Floats are compared only
to find the windows, and with the equations' own subtraction, so the counts are exact. Equal values share a
window and equal templates share a box, so ties make less work.

Indices are cast to unsigned in inner loops, which spares numba's check for negative ones.
"""

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from halsted.features.compiled import kernel
from halsted.features.entropy_bits import BLOCK, LANES, count_further, prefetch

Floats = NDArray[np.float64]
Ranks = NDArray[np.uint32]
Words = NDArray[np.int64]


@kernel
def embed(x: Floats, order: Words, m: int, tau: int) -> tuple[Floats, Ranks, Ranks, Ranks, Ranks]:
    """Describes a channel, given its argsort.

    levels:    its distinct values, rising, then LANES infinities
    starts:    the first rank of each level, then len(x)
    templates: (T, m + 1), the distinct templates as level numbers, ordered by the first
    weights:   how often each template occurs
    points:    (m + 1, N + BLOCK), the template that begins at each rank, as ranks; then padding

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

    points = np.empty((m + 1, n + BLOCK), np.uint32)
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


@kernel
def find_boxes(templates: Ranks, centres: Floats, levels: Floats, starts: Ranks, radii: Floats) -> Ranks:
    """(radii, T, 2 (m + 1)): on each axis, the first rank in a template's box and the first beyond it.

    `templates` and their levels, `centres`, describe one channel; `levels` and `starts`, the one searched.
    """
    edges, rows = 2 * len(radii), len(centres) - LANES
    windows = np.empty((rows + 1, edges), np.uint32)
    limits = np.empty(edges, np.float64)
    passed = np.empty(edges, np.int64)
    for edge in range(edges):
        # abs(gap) <= radius from where gap > radius stops holding to where gap >= -radius does.
        radius = radii[edge >> 1]
        limits[edge] = np.nextafter(-radius, -np.inf) if edge & 1 else radius
        passed[edge] = windows[rows, edge] = 0
    for row in range(rows):  # rounded subtraction is monotonic, so an edge never moves back
        centre = centres[row]
        for edge in range(edges):
            level, step = passed[edge], LANES
            while step == LANES:
                step = count_further(levels, level, centre, limits[edge])
                level += step
            passed[edge] = level
            windows[row, edge] = starts[uint64(level)]

    count, axes = templates.shape
    boxes = np.empty((len(radii), count, 2 * axes), np.uint32)
    for t in range(count):
        for axis in range(axes):
            soon = templates[uint64(min(t + 16, count - 1)), axis] * edges
            prefetch(windows, soon)
            prefetch(windows, soon + edges - 1)
            level = templates[t, axis]
            for i in range(len(radii)):
                low, high = windows[level, 2 * i], windows[level, 2 * i + 1]
                boxes[i, t, 2 * axis], boxes[i, t, 2 * axis + 1] = low, high
    return boxes
