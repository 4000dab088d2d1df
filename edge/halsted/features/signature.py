"""A description of any signal that does not depend on its length, or on when things happen in it.

It follows QUANT (Dempster et al. 2024) in describing a series by the quantiles of itself and of its changes.
QUANT's intervals are replaced by time scales, since no two trials reach the same step at the same moment.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from halsted.trial import Floats

PERCENTILES = (5, 25, 50, 75, 95)
SCALES_S = (0.05, 0.15, 0.45, 1.35)


def signature(name: str, channels: Sequence[str], samples: Floats, rate_hz: float) -> dict[str, float]:
    """(N, K) samples. A key is `signature.NAME.CHANNEL.SCALE.STATISTIC`."""
    features: dict[str, float] = {}

    def add(scale: str, statistic: str, values: Floats, of: Sequence[str] = channels) -> None:
        keys = (f"signature.{name}.{channel}.{scale}.{statistic}" for channel in of)
        features.update(zip(keys, values.tolist(), strict=True))

    pairs = [f"{a}-{b}" for a, b in combinations(channels, 2)]
    upper = np.triu_indices(len(channels), 1)
    rows = np.ascontiguousarray(samples.T)
    views = {"level": rows} | {f"{s:g}s": _changes(rows, s * rate_hz) for s in SCALES_S}
    for scale, view in views.items():
        spread = view.std(axis=1)
        floor = 1e-9 * (1 + np.abs(rows).max(axis=1))  # under this is rounding
        scaled = (view - view.mean(axis=1, keepdims=True)) / np.where(spread > floor, spread, np.inf)[:, None]
        add(scale, "log_spread", np.log(spread + floor))
        add(scale, "correlation", (scaled @ scaled.T)[upper] / view.shape[1], pairs)
        add(scale, "lead", _lead(scaled)[upper], pairs)
        # Levels keep their units. Changes give only their shape, since the spread has their size.
        ranked = np.sort(view if scale == "level" else scaled, axis=1)
        for percent in PERCENTILES:
            add(scale, f"p{percent}", ranked[:, round(percent / 100 * (view.shape[1] - 1))])
    return features


def _changes(rows: Floats, samples: float) -> Floats:
    """The difference between the means of neighbouring windows: a Haar wavelet at every offset."""
    width = min(max(1, round(samples)), rows.shape[1] // 3)
    sums = np.cumsum(np.pad(rows - rows[:, :1], ((0, 0), (1, 0))), axis=1)
    return np.asarray((sums[:, 2 * width :] - 2 * sums[:, width:-width] + sums[:, : -2 * width]) / width)


def _lead(scaled: Floats) -> Floats:
    """(K, K): which of two channels runs ahead, as the correlation of each with the other's slope."""
    slope = np.gradient(scaled, axis=1)
    products = scaled @ (slope / (slope.std(axis=1, keepdims=True) + 1e-12)).T / scaled.shape[1]
    return np.asarray((products - products.T) / 2)
