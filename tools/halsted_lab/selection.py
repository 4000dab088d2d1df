"""Sequential forward selection around a cosine nearest-neighbour classifier (Zia et al. 2018, section 4.2).

Adding a feature only adds one term to each dot product, so a step tries every candidate in one pass over the
pairs of trials. A trial's neighbour is always another person's: the model will be used on new people.
"""

import numpy as np
from numpy.typing import NDArray

from halsted.features.compiled import kernel
from halsted.trial import Floats

MOST_FEATURES = 20

Codes = NDArray[np.int32]
Singles = NDArray[np.float32]


def standardised(features: Floats, like: Floats) -> Floats:
    """Z-scores by the mean and spread of `like`. A feature that is constant there becomes 0."""
    spread = like.std(axis=0)
    varies = spread > 1e-9 * np.abs(like).max(axis=0)
    return np.asarray((features - like.mean(axis=0)) / np.where(varies, spread, np.inf))


def select(scaled: Floats, classes: Codes, people: Codes) -> NDArray[np.intp]:
    """The best columns, in the order chosen. Ties go to the shorter list and the earlier column."""
    varying = np.flatnonzero(scaled.any(axis=0))
    if len(varying) <= 2:
        return varying if len(varying) else np.arange(1)
    weights = 1 / np.bincount(classes)[classes]  # scoring by balanced accuracy
    order, scores = _forward(np.ascontiguousarray(scaled[:, varying], np.float32), classes, people, weights)
    # The cosine of one feature is only its sign, so at least two are kept.
    return varying[order[: 2 + scores[1:].round(9).argmax()]]


def nearest_classes(known: Floats, classes: Codes, unknown: Floats) -> Codes:
    """A zero vector is equally far from everything."""
    sizes = np.linalg.norm(known, axis=1)
    return np.asarray(classes[(unknown @ known.T / np.where(sizes > 0, sizes, 1)).argmax(axis=1)])


@kernel
def _forward(x: Singles, classes: Codes, people: Codes, weights: Floats) -> tuple[NDArray[np.intp], Floats]:
    trials, columns = x.shape
    steps = min(MOST_FEATURES, columns)
    order, scores = np.empty(steps, np.intp), np.empty(steps)
    dots = np.zeros((trials, trials), np.float32)
    inverse_size = np.empty_like(x)
    best, right = np.empty(columns, np.float32), np.empty(columns, np.float32)
    for step in range(steps):
        for j in range(trials):
            for f in range(columns):
                inverse_size[j, f] = np.float32(1) / np.sqrt(
                    dots[j, j] + x[j, f] * x[j, f] + np.float32(1e-30)
                )
        score = np.zeros(columns)
        for i in range(trials):
            best[:] = -np.inf
            right[:] = 0
            for j in range(trials):
                if people[j] != people[i]:
                    _compare(
                        x[i],
                        x[j],
                        dots[i, j],
                        inverse_size[j],
                        step == 0,
                        classes[i] == classes[j],
                        best,
                        right,
                    )
            for f in range(columns):
                score[f] += weights[i] * right[f]
        score[order[:step]] = -1
        order[step] = np.argmax(np.rint(score * 1e9))
        scores[step] = score[order[step]]
        chosen = x[:, order[step]]
        for i in range(trials):
            for j in range(trials):
                dots[i, j] += chosen[i] * chosen[j]
    return order, scores


@kernel
def _compare(
    own: Singles,
    other: Singles,
    dot: float,
    inverse_size: Singles,
    first_step: bool,
    same_class: bool,
    best: Singles,
    right: Singles,
) -> None:
    """For each candidate, `other` becomes the neighbour if it is nearer. The first step goes by distance."""
    hit = np.float32(same_class)
    for f in range(len(own)):
        cosine = (dot + own[f] * other[f]) * inverse_size[f]
        nearness = -abs(own[f] - other[f]) if first_step else cosine
        so_far, was_right = best[f], right[f]
        right[f] = hit if nearness > so_far else was_right
        best[f] = max(nearness, so_far)
