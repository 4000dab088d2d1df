"""Rotation matrices as other programs write them."""

import numpy as np

from halsted.trial import Floats


def quaternions(matrices: Floats) -> Floats:
    """(N, 3, 3) to (N, 4), scalar first; NaN for a matrix that is no rotation."""
    from scipy.spatial.transform import Rotation  # slow to import

    good = np.asarray(np.isfinite(matrices).all(axis=(1, 2)))
    good[good] = np.abs(np.linalg.det(matrices[good]) - 1) < 0.1
    quaternion = np.full((len(matrices), 4), np.nan)
    if good.any():
        quaternion[good] = np.roll(Rotation.from_matrix(matrices[good]).as_quat(), 1, axis=1)
    return quaternion
