"""Motion classes: turns a video's interest points into a series of counts, one channel for each class."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from halsted.trial import Floats

_BATCH = 2048  # points at a time, so that the products stay in the cache


@dataclass(frozen=True)
class Codebook:
    """Each class is a Gaussian whose covariance has R wide directions and one variance in all the others.

    A full covariance would cost 162 products for every point and class, in place of R + 1.
    """

    means: NDArray[np.float32]  # (K, D)
    directions: NDArray[np.float32]  # (K, R, D), orthonormal within a class
    variances: NDArray[np.float32]  # (K, R + 1): along each direction, then along the rest

    def __len__(self) -> int:
        return len(self.means)

    def classify(self, descriptors: NDArray[np.uint8]) -> NDArray[np.intp]:
        """The class at the least Mahalanobis distance from each descriptor."""
        rest = self.variances[:, -1:]
        # Distance is (|d - mean|^2 - what the wide directions forgive) / rest.
        axes = self.directions * np.sqrt(1 - rest / self.variances[:, :-1])[..., None]
        axes = np.concatenate([self.means[:, None], axes], axis=1)
        at_mean = np.einsum("krd,kd->kr", axes, self.means)[..., None]
        classes = np.empty(len(descriptors), np.intp)
        for first in range(0, len(descriptors), _BATCH):
            batch = descriptors[first : first + _BATCH].astype(np.float32)
            products = (axes.reshape(-1, axes.shape[2]) @ batch.T).reshape(*axes.shape[:2], -1)
            squared = np.einsum("nd,nd->n", batch, batch) - 2 * products[:, 0] + at_mean[:, 0]
            along = products[:, 1:] - at_mean[:, 1:]
            squared -= np.einsum("krn,krn->kn", along, along)
            classes[first : first + _BATCH] = (squared / rest).argmin(axis=0)
        return classes


def count_series(frames: NDArray[np.intp], classes: NDArray[np.intp], shape: tuple[int, int]) -> Floats:
    """(N, K): how many points of each class each frame has. Frames without points stay as zeros."""
    counts = np.bincount(frames * shape[1] + classes, minlength=shape[0] * shape[1])
    return counts.reshape(shape).astype(np.float64)
