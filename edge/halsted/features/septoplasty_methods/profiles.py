"""The paper's seven stroke features and three signal features, each as a profile: a vector of fixed length.

A distribution is counted on a fine grid that is the same for everyone. A model's bins are runs of that grid,
so they can be fitted again for each person left out without reading any recording again.
"""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from halsted.features.septoplasty import FAMILIES, RATE_HZ, Part
from halsted.features.septoplasty.poses import Indices
from halsted.features.septoplasty.rigid import length
from halsted.features.septoplasty_methods.paths import View
from halsted.trial import Floats

STROKE_FEATURES = tuple(FAMILIES)
SIGNAL_FEATURES = ("speed_mm_per_s", "acceleration_mm_per_s2", "spectrum_mm")
SUMMARIES = ("scc", "sdc", "acr")  # a few numbers each, which need no bins

GRID = 2048
RANGES = {
    "height_mm": (0.0, 32.0),
    "arc_length_mm": (0.0, 128.0),
    "absolute_angle_rad": (0.0, np.pi),
    "relative_angle_rad": (-np.pi, np.pi),
    "speed_mm_per_s": (0.0, 512.0),
    "acceleration_mm_per_s2": (0.0, 16384.0),
    "spectrum_mm": (0.0, RATE_HZ / 2),
}
_FFT = 256
_TAIL = 0.01  # the share at either end that does not stretch the bins, and is counted in the outermost


def profile(part: Part, feature: str, view: View) -> Floats:
    if feature in SUMMARIES:
        values = np.array([part.features[name] for name in FAMILIES[feature]])
        # The paper has only the median. All are squares or areas, whose long tails would set the scale.
        return values[:1] if view.paper else np.sqrt(values.clip(0))
    if feature == "spectrum_mm":
        return spectrum(length(view.tip_mm(segment)) for segment in part.segments)
    if feature in STROKE_FEATURES:
        values = part.distributions[feature]
    else:
        # Differences of the bare positions, which the paper takes, are mostly the tracker's noise.
        paths_mm = map(view.tip_mm if view.paper else view.smooth_mm, part.segments)
        order = 1 + SIGNAL_FEATURES.index(feature)
        values = np.concatenate([length(np.diff(path, order, axis=0)) for path in paths_mm]) * RATE_HZ**order
    counts, _ = np.histogram(values.clip(*RANGES[feature]), GRID, RANGES[feature])
    return np.asarray(counts / max(len(values), 1))


def spectrum(signals: Iterable[Floats]) -> Floats:
    """Welch's magnitudes above 0 Hz. One FFT of 256 samples would read only a case's first six seconds."""
    power, weight = np.zeros(_FFT // 2), 0.0
    for signal in signals:
        size = min(_FFT, len(signal))
        windows, taper = sliding_window_view(signal, size)[:: _FFT // 2], np.hanning(size + 1)[:-1]
        transform = np.fft.rfft((windows - windows.mean(axis=1, keepdims=True)) * taper, _FFT)[:, 1:]
        power += (transform.real**2 + transform.imag**2).sum(axis=0)
        weight += len(windows) * float(taper @ taper)
    return np.sqrt(power / weight)


def fit_bins(profiles: Floats, bins: int) -> Indices:
    """Where on the grid each bin starts. They are equally wide, over the range that these profiles cover."""
    mass = np.cumsum(profiles.sum(axis=0))
    low, high = np.searchsorted(mass, mass[-1] * np.array([_TAIL, 1 - _TAIL]))
    return np.unique(np.append(0, np.linspace(low, high + 1, bins + 1)[1:-1].astype(np.intp)))


def binned(profiles: Floats, starts: Indices) -> Floats:
    return np.add.reduceat(profiles, starts, axis=-1)
