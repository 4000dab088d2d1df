import numpy as np
import pytest

from halsted.features.frequency import dct_features, dft_features, frequency_names


@pytest.mark.parametrize("length", [20, 301])
def test_coefficients_equal_the_defining_sums(length):
    samples = np.random.default_rng(0).normal(size=(length, 2))
    k, n = np.arange(50)[:, None], np.arange(length)
    cosines = np.cos(np.pi * k * (n + 0.5) / length) * np.sqrt(np.where(k, 2, 1) / length) * (k < length)
    waves = np.exp(-2j * np.pi * k * n / length) / np.sqrt(length) * (k <= length // 2)

    np.testing.assert_allclose(dct_features(samples), (cosines @ samples).T.ravel(), atol=1e-10)
    np.testing.assert_allclose(dft_features(samples), np.abs(waves @ samples).T.ravel(), atol=1e-10)


def test_the_name_of_a_peak_gives_its_channel_and_cycles_per_trial():
    samples = np.zeros((400, 2))
    samples[:, 1] = np.sin(2 * np.pi * 7 * np.arange(400) / 400)
    assert frequency_names("dft", ["a", "b"])[dft_features(samples).argmax()] == "dft.b.7"
