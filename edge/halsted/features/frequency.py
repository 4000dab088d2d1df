"""The lowest DCT and DFT coefficients of each channel, over the whole trial."""

from collections.abc import Sequence

import numpy as np

from halsted.trial import Floats

COEFFICIENTS = 50


def dct_features(samples: Floats) -> Floats:
    """(N, K) -> 50 signed coefficients of the orthonormal DCT-II for each channel."""
    from scipy.fft import dct  # slow to import, and most models do not use it

    return _lowest(dct(samples, axis=0, norm="ortho"))


def dft_features(samples: Floats) -> Floats:
    """(N, K) -> 50 magnitudes of the orthonormal DFT for each channel. Index k is k cycles per trial."""
    return _lowest(np.abs(np.fft.rfft(samples, axis=0, norm="ortho")))


def frequency_names(family: str, channels: Sequence[str]) -> list[str]:
    return [f"{family}.{channel}.{k}" for channel in channels for k in range(COEFFICIENTS)]


def _lowest(spectrum: Floats) -> Floats:
    lowest = spectrum[:COEFFICIENTS]
    return np.pad(lowest, ((0, COEFFICIENTS - len(lowest)), (0, 0))).T.ravel()
