"""Rotations as scalar-first unit quaternions, and rigid motions. One, or one for each sample."""

from dataclasses import dataclass

import numpy as np

from halsted.trial import Floats


def dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("...k,...k->...", a, b))


def length(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    return vectors / length(vectors)[..., None]


def rotate(quaternion: Floats, vector: Floats) -> Floats:
    (w, x, y, z), (p, q, r) = quaternion.T, vector.T
    s, t, u = 2 * (y * r - z * q), 2 * (z * p - x * r), 2 * (x * q - y * p)
    return np.array([p + w * s + y * u - z * t, q + w * t + z * s - x * u, r + w * u + x * t - y * s]).T


def as_matrices(quaternion: Floats) -> Floats:
    return np.stack([rotate(quaternion, axis) for axis in np.eye(3)], axis=-1)


def from_matrix(m: Floats) -> Floats:
    """The rows below are the quaternion times each of its own parts; the longest loses least to rounding."""
    trace = np.trace(m)
    axis = np.array([m[2, 1] - m[1, 2], m[0, 2] - m[2, 0], m[1, 0] - m[0, 1]])
    rows = np.vstack([np.r_[1 + trace, axis], np.column_stack([axis, m + m.T + (1 - trace) * np.eye(3)])])
    return unit(rows[rows.diagonal().argmax()])


def continuous(quaternion: Floats) -> Floats:
    """q and -q are one rotation. This picks the signs that make a series smooth."""
    signs = np.cumprod(np.where(dot(quaternion[1:], quaternion[:-1]) < 0, -1.0, 1.0))
    return np.asarray(quaternion * np.append(1.0, signs)[:, None])


@dataclass(frozen=True, eq=False)
class Pose:
    """Where a frame is: it takes points from that frame to its parent."""

    position_mm: Floats
    quaternion: Floats

    def place(self, point_mm: Floats) -> Floats:
        return self.position_mm + rotate(self.quaternion, point_mm)

    def inverse(self) -> "Pose":
        back = self.quaternion * np.array([1.0, -1, -1, -1])
        return Pose(-rotate(back, self.position_mm), back)

    def __matmul__(self, inner: "Pose") -> "Pose":
        (w, x, y, z), (a, b, c, d) = self.quaternion.T, inner.quaternion.T
        product = [
            w * a - x * b - y * c - z * d,
            w * b + x * a + y * d - z * c,
            w * c - x * d + y * a + z * b,
            w * d + x * c - y * b + z * a,
        ]
        return Pose(self.place(inner.position_mm), np.array(product).T)
