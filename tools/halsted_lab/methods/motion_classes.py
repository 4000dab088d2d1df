"""Learns a codebook of motion classes from interest points."""

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.covariance import ledoit_wolf

from halsted.errors import InputError
from halsted.features.codebook import Codebook

WIDE_DIRECTIONS = 4
MOST_POINTS = 20_000
_LEAST_VARIANCE = 1.0  # descriptors are whole numbers


def fit_codebook(descriptors: NDArray[np.uint8], size: int) -> Codebook:
    """Seeded k-means. The classes come in order of size, each with a shrunken covariance."""
    if len(descriptors) < 10 * size:
        raise InputError(
            f"The videos have only {len(descriptors)} moving points, too few for {size} motion classes. "
            "Check that the camera sees the hands, or leave it out with --sensors."
        )
    points = descriptors[:: len(descriptors) // MOST_POINTS + 1].astype(np.float32)
    labels = KMeans(size, n_init=1, random_state=0).fit_predict(points)
    means, directions, variances = [], [], []
    for label in np.argsort(-np.bincount(labels), kind="stable"):
        members = points[labels == label].astype(np.float64)
        # A class of one point has no shape of its own.
        covariance, _ = ledoit_wolf(members if len(members) > 1 else points)
        spread, axes = np.linalg.eigh(covariance)
        means.append(members.mean(axis=0))
        directions.append(axes[:, -WIDE_DIRECTIONS:].T)
        variances.append(np.append(spread[-WIDE_DIRECTIONS:], spread[:-WIDE_DIRECTIONS].mean()))
    return Codebook(
        np.array(means, np.float32),
        np.array(directions, np.float32),
        np.maximum(variances, _LEAST_VARIANCE).astype(np.float32),
    )
