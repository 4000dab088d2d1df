import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from skimage.feature import graycomatrix, graycoprops

from halsted.errors import InputError
from halsted.features.texture import STATISTICS, texture_features, texture_statistics


def by_window(features):
    return [dict(zip(STATISTICS, row, strict=True)) for row in features.reshape(10, 20)]


def test_statistics_equal_scikit_images_on_the_kernel_matrix():
    samples = np.random.default_rng(1).normal(size=(250, 3)).cumsum(axis=0) % 4
    sigma = np.median(pdist(samples))
    for window, ours in zip(np.split(samples, 10), by_window(texture_features(samples)), strict=True):
        kernel = np.exp(-squareform(pdist(window, "sqeuclidean")) / (2 * sigma**2))
        levels = np.minimum(kernel * 8, 7).astype(np.uint8)
        counts = graycomatrix(levels, [1], np.arange(4) * np.pi / 4, levels=8, symmetric=True)
        law = counts.sum(axis=3, keepdims=True)
        for name in ("contrast", "dissimilarity", "homogeneity", "correlation", "variance", "entropy"):
            assert ours[name] == pytest.approx(graycoprops(law, name).item())
        assert ours["energy"] == pytest.approx(graycoprops(law, "ASM").item())
        assert ours["sum_average"] == pytest.approx(2 * graycoprops(law, "mean").item() + 2)


def test_every_statistic_of_a_law_worked_by_hand():
    # Levels 1 and 2 meet themselves a quarter of the time each, and each other for the rest.
    law = np.zeros((8, 8))
    law[:2, :2] = 0.25
    ln2 = np.log(2)
    expected = [
        2.25,
        0.5,
        0,
        0.5,
        0,
        0.5,
        0.25,
        2 * ln2,
        0.75,
        0.25,
        0.25,
        3,
        0.5,
        1.5 * ln2,
        0.25,
        ln2,
        0,
        0,
    ]
    np.testing.assert_allclose(texture_statistics(law), [*expected, 17 / 18, 129 / 130], atol=1e-7)

    law[:2, :2] = np.eye(2) / 2  # each level tells its neighbour's
    assert texture_statistics(law)[16:18] == pytest.approx([-1, np.sqrt(0.75)])


def test_a_constant_series_is_one_flat_texture():
    for window in by_window(texture_features(np.ones((100, 2)))):
        assert (window["correlation"], window["energy"], window["information_1"]) == (1, 1, 0)


def test_video_windows_follow_the_commonest_class():
    counts = np.zeros((400, 2))
    counts[300:, 0] = [1, 3] * 50
    windows = by_window(texture_features(counts, counts=True))
    assert all(window["contrast"] > 0 for window in windows)
    assert by_window(texture_features(counts))[0]["contrast"] == 0


@pytest.mark.parametrize("frame", [0, 17, 39])
def test_one_burst_still_gives_ten_windows(frame):
    counts = np.zeros((40, 1))
    counts[frame] = 50
    assert np.isfinite(texture_features(counts, counts=True)).sum() == 200


def test_too_short_a_series_is_refused():
    with pytest.raises(InputError, match="at least 20"):
        texture_features(np.ones((19, 1)))
