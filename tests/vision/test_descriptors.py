"""HOG and HOF, against a plain transcription and against patterns whose answer is known."""

import numpy as np
import pytest
from scipy import ndimage

from benchmarks.footage import bench_scene, filmed, texture
from benchmarks.plain_harris import smooth
from halsted.features import interest_points
from halsted.features.vision import spec
from halsted.features.vision.exposure import Leveller
from halsted.features.vision.scales import BLOCK_FRAMES, POINT_LAG, Pair, Space


def cells(descriptor):
    """HOG and HOF as shares, by (t, y, x, bin)."""
    hog, hof = np.split(descriptor / 255, [spec.HOG_SIZE])
    return hog.reshape(2, 3, 3, 4), hof.reshape(2, 3, 3, 5)


def plain_bins(frames, sigma2, tau2):
    """Every pixel's share in each of the 4 + 5 bins, from full-resolution filters and a linear solver."""
    px = 2 if sigma2 >= 16 else 1
    lt, ly, lx = np.gradient(smooth(frames.astype(float), sigma2, tau2)[:, ::px, ::px])
    sigma2 /= px**2
    gradient = np.stack([lx * sigma2**0.5, ly * sigma2**0.5, lt * tau2**0.5])
    moments = np.array([[smooth(a * b, 2 * sigma2, 2 * tau2) for b in gradient] for a in gradient[:2]])
    moments = np.moveaxis(moments, (0, 1), (-2, -1))
    ridge = 0.01 * (moments[..., 0, 0] + moments[..., 1, 1] + 1)
    flow = -np.linalg.solve(moments[..., :2] + ridge[..., None, None] * np.eye(2), moments[..., 2:])
    u, v = flow[..., 0, 0], flow[..., 1, 0]
    heading = np.rint(np.arctan2(v, u) / (np.pi / 2)).astype(int) % 4
    hof = np.eye(5)[np.where(np.hypot(u, v) > spec.STILL_SPEED, heading, 4)]
    hog = np.eye(4)[(np.arctan2(ly, lx) // (np.pi / 4)).astype(int) % 4] * np.hypot(lx, ly)[..., None]
    return hog, hof


@pytest.mark.parametrize(
    ("sigma2", "tau2", "cell_px", "cell_frames"), [(4, 2, 3, 7), (4, 4, 3, 10), (8, 4, 5, 10), (32, 2, 5, 7)]
)
def test_descriptors_match_a_plain_transcription(sigma2, tau2, cell_px, cell_frames):
    frames = filmed(bench_scene(np.arange(64) / 20, seed=2, shape=(96, 128), hand_size=0.3))
    points = interest_points(frames)
    points = points[(points["sigma2"] == sigma2) & (points["tau2"] == tau2) & (abs(points["t"] - 32.0) < 18)]
    px, stride = (4 if sigma2 >= 16 else 2), tau2 // 2
    grids = [bins[::stride, ::2, ::2] for bins in plain_bins(frames, sigma2, tau2)]
    steps, reach = cell_frames // stride, 3 * cell_px // 2
    # The two take derivatives differently in the picture's outermost pixels, so those cells are left out.
    rim = np.pad(np.pad(np.zeros(np.subtract(grids[0].shape[1:3], 2), bool), 1, constant_values=True), reach)
    errors = []
    for point in points:
        t, y, x = -(-int(point["t"]) // stride), round(point["y"] / px), round(point["x"] / px)
        on_rim = (
            rim[y : y + 3 * cell_px, x : x + 3 * cell_px].reshape(3, cell_px, 3, cell_px).any(axis=(1, 3))
        )
        for grid, found in zip(grids, cells(point["descriptor"]), strict=True):
            patch = np.pad(grid[t - steps : t + steps], [(0, 0), (reach, reach), (reach, reach), (0, 0)])
            patch = patch[:, y : y + 3 * cell_px, x : x + 3 * cell_px]
            sums = patch.reshape(2, steps, 3, cell_px, 3, cell_px, -1).sum(axis=(1, 3, 5))
            error = np.abs(found - sums / (sums.sum(axis=-1, keepdims=True) + 1e-9))
            errors.append(error[:, ~on_rim].mean())
    assert len(points) >= 3
    assert np.mean(errors) < 0.01
    assert np.max(errors) < 0.03


def describe_centre(frames, tau2):
    """The finest scale's descriptor in the middle of 64 x 64 frames, at frame 20, be it a point or not."""
    leveller, space = Leveller(frames[0], levels=False), Space(0, 64, 64)
    pair, descriptor = Pair(space, tau2), np.empty(162, np.uint8)
    for t, frame in enumerate(frames[: 20 + POINT_LAG + BLOCK_FRAMES]):
        space.images[t % len(space.images)] = leveller.push(frame).image
        if (t + 1) % BLOCK_FRAMES == 0:
            pair.advance(t + 1, t)
    pair.describe(20, t, 32, 32, descriptor)
    return cells(descriptor)


@pytest.mark.parametrize("tau2", spec.TIME_VARIANCES)
@pytest.mark.parametrize(("flow_bin", "dy", "dx"), [(0, 0, 1), (1, 1, 0), (2, 0, -1), (3, -1, 0), (4, 0, 0)])
def test_steady_motion_fills_the_bin_of_its_direction(tau2, flow_bin, dy, dx):
    scene = 128 + 30 * texture((64, 64), 5)
    frames = filmed(np.array([np.roll(scene, (t * dy, t * dx), (0, 1)) for t in range(48)]), noise=1)
    assert describe_centre(frames, tau2)[1][..., flow_bin].min() > 0.95


@pytest.mark.parametrize("tau2", spec.TIME_VARIANCES)
def test_the_first_half_of_the_cells_is_the_past(tau2):
    scene = 128 + 30 * texture((64, 64), 5)
    frames = np.array([ndimage.shift(scene, (0, -abs(t - 19.5) / 2), mode="wrap") for t in range(48)])
    hof = describe_centre(filmed(frames, noise=0), tau2)[1]
    assert hof[0, ..., 0].min() > 0.7
    assert hof[1, ..., 2].min() > 0.7


@pytest.mark.parametrize("orientation", range(4))
def test_stripes_fill_the_bin_of_their_orientation(orientation):
    angle = np.radians(22.5 + 45 * orientation)
    y, x = np.indices((64, 64))
    stripes = 128 + 100 * np.sin((x * np.cos(angle) + y * np.sin(angle)) / 3)
    hog, _ = describe_centre(filmed(np.array([stripes] * 48), noise=0), 2)
    assert hog[..., orientation].min() > 0.98
