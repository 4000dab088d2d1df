"""How good predictions are."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest, rankdata

from halsted.scoring.grading import softmax
from halsted.trial import Floats
from halsted_lab.methods.base import Indices

Labels = NDArray[Any]
Metric = Callable[[Labels, Labels], float]  # of the truth and the predictions

RESAMPLES = 1000
_BRIER_NOISE = 0.1  # in the sum over trials: about what fitting one number to them gains by chance
_SHARPNESSES = np.geomspace(1e-3, 1e3, 121)


def accuracy(truth: Labels, predicted: Labels) -> float:
    return float(np.mean(truth == predicted))


def balanced_accuracy(truth: Labels, predicted: Labels) -> float:
    sizes = np.bincount(truth)
    return float(np.mean(np.bincount(truth, truth == predicted)[sizes > 0] / sizes[sizes > 0]))


def mae(truth: Labels, predicted: Labels) -> float:
    return float(np.abs(truth - predicted).mean())


def spearman(truth: Labels, predicted: Labels) -> float:
    """0 where either is constant."""
    if not (np.ptp(truth) and np.ptp(predicted)):
        return 0.0
    return float(np.corrcoef(rankdata(truth), rankdata(predicted))[0, 1])


def confusion(truth: Labels, predicted: Labels, classes: int) -> Indices:
    """A row for each true class."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def interval(metric: Metric, truth: Labels, predicted: Labels, people: Indices) -> tuple[float, float]:
    """95%, from resampling whole people, since one person's trials are not independent."""
    rows_of = [np.flatnonzero(people == person) for person in np.unique(people)]
    draws = np.random.default_rng(0).integers(len(rows_of), size=(RESAMPLES, len(rows_of)))
    samples = (np.concatenate([rows_of[person] for person in draw]) for draw in draws)
    low, high = np.percentile([metric(truth[rows], predicted[rows]) for rows in samples], [2.5, 97.5])
    return float(low), float(high)


def mcnemar(first_right: Labels, second_right: Labels) -> float:
    """The exact test's p-value."""
    differ = first_right != second_right
    return float(binomtest(int(first_right[differ].sum()), int(differ.sum())).pvalue) if differ.any() else 1.0


def sharpness(scores: Floats, truth: Labels) -> float:
    """The factor on held-out scores whose softmax has the least Brier score: temperature scaling."""
    spread = float(np.ptp(scores, axis=1).mean()) or 1.0
    chances = softmax(_SHARPNESSES[:, None, None] * scores / spread)
    brier = np.square(chances - np.eye(scores.shape[1])[truth]).sum(axis=(1, 2))
    # A small study settles it only roughly, so this takes the gentlest that is as good within the noise.
    return float(_SHARPNESSES[np.argmax(brier <= brier.min() + _BRIER_NOISE)] / spread)
