"""Cuts a speed profile into single movements, and says how smooth each is."""

import numpy as np
from numpy.typing import NDArray

from halsted.features.compiled import kernel
from halsted.trial import Floats

_SPARC_MAX_HZ = 10.0
_SPARC_FLOOR = 0.05


@kernel
def find_movements(speed: Floats, threshold: float) -> NDArray[np.int64]:
    """(M, 2): the first sample of each movement, and the one after its last.

    A movement passes the threshold. It ends when the speed falls to half the threshold, or at a dip to under
    half of the peaks on both sides.
    """
    spans = [(0, 0)]  # numba cannot shape an empty list
    start, dip, peak = 0, 0, 0.0
    for i in range(len(speed) + 1):
        if i == len(speed) or speed[i] < threshold / 2:
            if peak >= threshold:
                spans.append((start, i))
            start, dip, peak = i + 1, i + 1, 0.0
        elif 2 * speed[dip] < min(peak, speed[i]):
            spans.append((start, dip))
            start, dip, peak = dip, i, speed[i]
        elif speed[i] > peak:
            dip, peak = i, speed[i]
        elif speed[i] < speed[dip]:
            dip = i
    return np.array(spans, np.int64)[1:]


def sparc(speed: Floats, rate_hz: float) -> float:
    """Spectral arc length (Balasubramanian et al. 2015). One bell of speed has -1.4; lower is rougher."""
    size = 2 ** (int(np.ceil(np.log2(len(speed)))) + 4)
    spectrum = np.abs(np.fft.rfft(speed, size))[: int(_SPARC_MAX_HZ * size / rate_hz) + 1]
    spectrum /= spectrum.max()
    strong = np.flatnonzero(spectrum >= _SPARC_FLOOR)
    steps = np.diff(spectrum[strong[0] : strong[-1] + 1])
    return -float(np.hypot(1 / max(1, len(steps)), steps).sum())


def log_dimensionless_jerk(speed: Floats) -> float:
    """-ln(T^3 / v_peak^2 times the integral of jerk squared), in which the sample period cancels."""
    return -float(np.log(len(speed) ** 3 / speed.max() ** 2 * np.sum(np.diff(speed, 2) ** 2)))
