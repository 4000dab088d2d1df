"""Sequential forward selection around a cosine nearest-neighbour classifier (Zia et al. 2018, section 4.2).

Adding a feature only adds one term to each dot product, so a step tries every candidate in one pass over the
pairs of trials. A trial's neighbour always comes from another group, which is another person when the model
is meant for new people.
"""

import numpy as np
from numpy.typing import NDArray

from halsted.features.compiled import kernel
from halsted.trial import Floats
from halsted_lab.methods.base import Indices

MOST_FEATURES = 20
_AT_ONCE = 4  # neighbours tried in one pass over the candidates

Singles = NDArray[np.float32]


def standardised(features: Floats, like: Floats) -> Floats:
    """Z-scores by the mean and spread of `like`. A feature that is constant there becomes 0."""
    spread = like.std(axis=0)
    varies = spread > 1e-9 * np.abs(like).max(axis=0)
    return np.asarray((features - like.mean(axis=0)) / np.where(varies, spread, np.inf))


def select(scaled: Floats, classes: Indices, groups: Indices) -> Indices:
    """The best columns, in the order chosen. Ties go to the shorter list and the earlier column."""
    varying = np.flatnonzero(scaled.any(axis=0))
    if len(varying) <= 2:
        return varying if len(varying) else np.arange(1)
    sizes = np.bincount(classes)
    weights = 1 / sizes[classes] / np.count_nonzero(sizes)  # scoring by balanced accuracy
    order, scores = _forward(np.ascontiguousarray(scaled[:, varying], np.float32), classes, groups, weights)
    # The cosine of one feature is only its sign, so at least two are kept.
    return varying[order[: 2 + scores[1:].round(9).argmax()]]


def nearest_classes(known: Floats, classes: Indices, unknown: Floats) -> Indices:
    """A zero vector is equally far from everything."""
    sizes = np.linalg.norm(known, axis=1)
    return np.asarray(classes[(unknown @ known.T / np.where(sizes > 0, sizes, 1)).argmax(axis=1)])


@kernel
def _forward(x: Singles, classes: Indices, groups: Indices, weights: Floats) -> tuple[Indices, Floats]:
    """Trial i's nearness to j, with candidate f, is dots[i, j] * offset[j, f] + x[i, f] * slope[j, f].

    That is the cosine times i's own length. The first step goes by distance, which has the same form.
    """
    trials, columns = x.shape
    steps = min(MOST_FEATURES, columns)
    order, scores = np.zeros(steps, np.intp), np.zeros(steps)
    others, counts = _others(classes, groups)
    dots, offset, slope = np.ones((trials, trials), np.float32), -x * x / np.float32(2), x.copy()
    nearest = np.empty((2, columns), np.float32)  # of another class, and of its own
    for step in range(steps):
        score = np.zeros(columns)
        for i in range(trials):
            for side in range(2):
                for f in range(columns):
                    nearest[side, f] = -np.inf
                for k in range(0, counts[i, side], _AT_ONCE):
                    a, b = others[i, side, k], others[i, side, k + 1]
                    c, d = others[i, side, k + 2], others[i, side, k + 3]
                    to_a, to_b, to_c, to_d = dots[i, a], dots[i, b], dots[i, c], dots[i, d]
                    for f in range(columns):
                        own = x[i, f]
                        first = _most(
                            to_a * offset[a, f] + own * slope[a, f], to_b * offset[b, f] + own * slope[b, f]
                        )
                        second = _most(
                            to_c * offset[c, f] + own * slope[c, f], to_d * offset[d, f] + own * slope[d, f]
                        )
                        nearest[side, f] = _most(_most(first, second), nearest[side, f])
            weight = weights[i]
            for f in range(columns):
                score[f] += weight * (nearest[1, f] > nearest[0, f])
        score[order[:step]] = -1
        order[step] = np.argmax(np.rint(score * 1e9))
        scores[step] = score[order[step]]
        if step and scores[step] > 1 - 1e-9:
            break
        chosen = x[:, order[step]].copy()
        for i in range(trials):
            for j in range(trials):
                dots[i, j] = chosen[i] * chosen[j] + (dots[i, j] if step else np.float32(0))
            squared = dots[i, i] + np.float32(1e-30)
            for f in range(columns):
                offset[i, f] = np.float32(1) / np.sqrt(squared + x[i, f] * x[i, f])
                slope[i, f] = x[i, f] * offset[i, f]
    return order, scores


@kernel
def _others(classes: Indices, groups: Indices) -> tuple[NDArray[np.uint32], Indices]:
    """Each trial's possible neighbours, of other classes and of its own. The last is repeated as padding."""
    trials = len(classes)
    # Unsigned, so that indexing by them needs no check for negative values.
    others, counts = np.zeros((trials, 2, trials + _AT_ONCE), np.uint32), np.zeros((trials, 2), np.intp)
    for i in range(trials):
        for j in range(trials):
            if groups[i] != groups[j]:
                side = int(classes[i] == classes[j])
                for k in range(_AT_ONCE):
                    others[i, side, counts[i, side] + k] = j
                counts[i, side] += 1
    return others, counts


@kernel
def _most(a: float, b: float) -> float:
    """Unlike `max`, it makes no promise about NaN, and so is one vector instruction."""
    return a if a > b else b
