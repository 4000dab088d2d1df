"""Sequential motion texture: how alike every two moments of a window are, read as a grey image.

The trial is cut into windows. In each, G[i, j] = exp(-|x_i - x_j|^2 / (2 sigma^2)) is quantised to a few
grey levels, and 20 statistics of the co-occurrence of neighbouring levels describe it.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from halsted.errors import InputError
from halsted.features.compiled import kernel
from halsted.trial import Floats

WINDOWS = 10
LEVELS = 8
# G has a cell for every pair of samples. Longer runs are thinned, which keeps the cost bounded.
MAX_WINDOW = 2048
_SIGMA_SAMPLES = 256

STATISTICS = (
    "autocorrelation", "contrast", "correlation", "cluster_prominence", "cluster_shade", "dissimilarity",
    "energy", "entropy", "homogeneity", "maximum_probability", "variance", "sum_average", "sum_variance",
    "sum_entropy", "difference_variance", "difference_entropy", "information_1", "information_2",
    "inverse_difference", "inverse_difference_moment",
)  # fmt: skip


def texture_features(samples: Floats, *, counts: bool = False) -> Floats:
    """(N, K) -> 20 statistics for each of 10 windows.

    Windows are equally long or, for `counts` of motion classes, hold equal shares of the commonest class.
    """
    if len(samples) < 2 * WINDOWS:
        raise InputError(f"Motion texture needs at least {2 * WINDOWS} samples, not {len(samples)}.")
    # G reaches level k where the squared distance is at most -2 sigma^2 ln(k / LEVELS).
    limits = -2 * _sigma(samples) ** 2 * np.log(np.arange(1, LEVELS) / LEVELS)
    features = []
    for window in np.split(samples, _borders(samples, counts)):
        channels = np.array(_thinned(window, MAX_WINDOW).T, np.float64, order="C")
        pairs = _neighbour_pairs(channels, limits)
        features.append(texture_statistics((pairs + pairs.T) / (2 * pairs.sum())))
    return np.concatenate(features)


def texture_names(series: str) -> list[str]:
    return [f"smt.{series}.w{window}.{name}" for window in range(WINDOWS) for name in STATISTICS]


def texture_statistics(p: Floats) -> Floats:
    """The statistics of Haralick 1973, Soh 1999 and Clausi 2002, for a symmetric co-occurrence law."""
    i, j = np.indices(p.shape) + 1
    total, apart = i + j, np.abs(i - j)

    def mean(values: ArrayLike) -> float:
        return float(np.sum(p * np.asarray(values)))

    mu = mean(i)
    variance = mean((i - mu) ** 2)
    h_x, h_xy = _entropy(p.sum(axis=0)), _entropy(p)
    flat = variance < 1e-12
    return np.array(
        [
            mean(i * j),
            mean(apart**2),
            1.0 if flat else mean((i - mu) * (j - mu)) / variance,
            mean((total - 2 * mu) ** 4),
            mean((total - 2 * mu) ** 3),
            mean(apart),
            mean(p),
            h_xy,
            mean(1 / (1 + apart**2)),
            p.max(),
            variance,
            2 * mu,
            mean((total - 2 * mu) ** 2),
            _entropy(np.bincount(total.ravel(), p.ravel())),
            mean((apart - mean(apart)) ** 2),
            _entropy(np.bincount(apart.ravel(), p.ravel())),
            0.0 if flat else (h_xy - 2 * h_x) / h_x,
            0.0 if flat else np.sqrt(max(0.0, 1 - np.exp(-2 * (2 * h_x - h_xy)))),
            mean(1 / (1 + apart / len(p))),
            mean(1 / (1 + apart**2 / len(p) ** 2)),
        ]
    )


def _entropy(p: NDArray[np.number]) -> float:
    return float(-np.sum(p[p > 0] * np.log(p[p > 0])))


def _thinned(samples: Floats, most: int) -> Floats:
    return samples[:: -(-len(samples) // most)]


def _sigma(samples: Floats) -> float:
    """The median distance between two samples that differ."""
    few = _thinned(samples, _SIGMA_SAMPLES)
    distances = np.linalg.norm(few[:, None] - few, axis=2)
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def _borders(samples: Floats, counts: bool) -> NDArray[np.intp]:
    nth = np.arange(1, WINDOWS)
    if not (counts and samples.any()):
        return nth * len(samples) // WINDOWS
    reached = np.cumsum(samples[:, samples.sum(axis=0).argmax()])
    borders = np.searchsorted(reached, nth * reached[-1] / WINDOWS) + 1
    # A burst may hold several shares. Every window still needs two samples to have neighbours.
    slack = np.clip(borders - 2 * nth, 0, len(samples) - 2 * WINDOWS)
    return np.asarray(np.maximum.accumulate(slack) + 2 * nth)


@kernel
def _neighbour_pairs(channels: Floats, limits: Floats) -> NDArray[np.int64]:
    """Counts the levels of cells that touch in G: across, down and on both diagonals. G is never stored."""
    n = channels.shape[1]
    pairs = np.zeros((LEVELS, LEVELS), np.int64)
    squared = np.empty(n)
    row, above = np.zeros(n, np.uint8), np.zeros(n, np.uint8)
    for i in range(n):
        squared[:] = 0.0
        for channel in channels:
            for j in range(n):
                squared[j] += (channel[j] - channel[i]) ** 2
        row[:] = 0
        for limit in limits:
            for j in range(n):
                row[j] += squared[j] <= limit
        for j in range(1, n):
            # G is symmetric, so it has the same pairs down as across.
            pairs[row[j], row[j - 1]] += 2
            if i:
                pairs[row[j], above[j - 1]] += 1
                pairs[row[j - 1], above[j]] += 1
        row, above = above, row
    return pairs
