from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from halsted.errors import InputError
from halsted.features.codebook import count_series
from halsted_lab.methods.base import Training
from halsted_lab.methods.motion_classes import fit_codebook
from halsted_lab.methods.neighbour import neighbour


def blobs(random, sizes):
    centres = np.random.default_rng(0).uniform(40, 200, (len(sizes), 162))
    truth = np.repeat(np.arange(len(sizes)), sizes)
    return (centres[truth] + random.normal(0, 8, (len(truth), 162))).astype(np.uint8), truth


def test_classes_are_found_and_ordered_by_size():
    random = np.random.default_rng(1)
    codebook = fit_codebook(blobs(random, [300, 200, 100])[0], 3)
    fresh, truth = blobs(random, [2000, 500, 500])
    assert (codebook.classify(fresh) == truth).all()


def test_assignment_is_by_mahalanobis_distance():
    random = np.random.default_rng(2)
    points = (
        (128 + random.normal(size=(3000, 8)) @ random.normal(0, 10, (8, 162))).clip(0, 255).astype(np.uint8)
    )
    codebook = fit_codebook(points, 5)
    distances = []
    for mean, axes, variances in zip(codebook.means, codebook.directions, codebook.variances, strict=True):
        covariance = axes.T @ np.diag(variances[:-1] - variances[-1]) @ axes + variances[-1] * np.eye(162)
        distances.append(cdist(points[:500], [mean], "mahalanobis", VI=np.linalg.inv(covariance))[:, 0])
    assert (codebook.classify(points[:500]) == np.argmin(distances, axis=0)).all()


def test_frames_without_points_stay_in_the_series():
    series = count_series(np.array([0, 0, 0, 2]), np.array([1, 0, 1, 0]), (4, 2))
    assert series.tolist() == [[1, 2], [0, 0], [1, 0], [0, 0]]


def test_a_still_video_is_refused():
    with pytest.raises(InputError, match="only 5 moving points"):
        fit_codebook(np.zeros((5, 162), np.uint8), 4)


def test_a_codebook_never_learns_from_the_person_it_is_tested_on():
    rows = np.arange(10)
    people, recordings = rows // 2, np.array([0, 1, 1, 2, 3, 4, 5, 6, 7, 8])  # two people shared one
    everything = Training(rows, people % 2, people, recordings, classes=2)
    videos = np.random.default_rng(0).integers(256, size=(10, 20, 162), dtype=np.uint8)

    def means(videos, training):
        dataset = SimpleNamespace(
            recipe=SimpleNamespace(accel={}, poses=[], camera="camera", sensors=["camera"]),
            people=people,
            examples=[SimpleNamespace(folder=Path(str(number))) for number in recordings],
            motion_classes=2,
            paper=False,
            each=lambda _, *settings: [{"dct": {"dct.0": 0.0}}] * len(rows) if settings else list(videos),
        )
        return neighbour(dataset, "dct").table_for(training).codebook.means

    for training, _ in everything.folds():
        unseen = ~np.isin(rows, training.rows)[:, None, None]
        before = means(videos, training)
        assert (means(np.where(unseen, 255 - videos, videos), training) == before).all()
        assert (means(np.where(unseen, videos, 255 - videos), training) != before).any()
