"""Approximate entropy (ApEn) and cross approximate entropy (XApEn): equations 1-4 of Zia et al. 2018.

Values are exact: samples match when `abs(x_i - x_j) <= radius` in double precision, as in a plain
transcription. Standard deviations have ddof 0. Whatever involves a constant channel is 0.
"""

import math
from collections.abc import Sequence
from itertools import combinations
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from halsted.errors import InputError
from halsted.features.entropy_counts import sum_logs_in_plane, sum_logs_in_space
from halsted.features.entropy_ranks import Floats, embed, find_boxes

RADII = (0.10, 0.13, 0.16, 0.19, 0.22, 0.25)
MAX_EMBEDDED = 20_000_000  # samples x (m + 1) in one channel: 55 hours at 50 Hz for m = 1


def apen(x: ArrayLike, r: float = 0.2, m: int = 1, tau: int = 1) -> float:
    """How irregular x is, for templates of m samples, tau apart, that match within r standard deviations."""
    radii = _checked_radii([r])
    channel = _Channel(_checked_samples(x, "x", 1, m, tau), m, tau)
    return float(_Matcher(channel).apen(radii)[0])


def xapen(a: ArrayLike, b: ArrayLike, r: float = 0.2, m: int = 1, tau: int = 1) -> float:
    """How poorly templates from a are matched in b. Both are z-scored, and counts are floored at 1."""
    radii = _checked_radii([r])
    a, b = _checked_samples(a, "a", 1, m, tau), _checked_samples(b, "b", 1, m, tau)
    if len(a) != len(b):
        raise InputError(f"a has {len(a)} samples and b has {len(b)}. Cut or resample them to one length.")
    return float(_Matcher(_Channel(b, m, tau)).xapen(_Channel(a, m, tau), radii)[0])


def entropy_features(
    samples: ArrayLike, *, m: int = 1, tau: int = 1, cross_radii: Sequence[float] = RADII
) -> Floats:
    """(N, K) samples -> ApEn of each channel at RADII, then XApEn of each pair a < b; radius fastest."""
    if np.ndim(cross_radii) != 1:
        raise InputError(f"cross_radii must be a sequence, such as (0.2,), not {cross_radii!r}.")
    radii, cross = _checked_radii(RADII), _checked_radii(cross_radii)
    channels = [_Channel(x, m, tau) for x in _checked_samples(samples, "samples", 2, m, tau).T]
    own = []
    pairs: dict[tuple[int, int], Floats] = {}
    for b, channel in enumerate(channels):
        matcher = _Matcher(channel)
        own.append(matcher.apen(radii))
        pairs |= {(a, b): matcher.xapen(channels[a], cross) for a in range(b)}
    return np.concatenate(own + [pairs[pair] for pair in sorted(pairs)])


def entropy_names(channels: Sequence[str], cross_radii: Sequence[float] = RADII) -> list[str]:
    """The name of each value of `entropy_features`."""
    own = [(f"apen.{channel}", RADII) for channel in channels]
    crossed = [(f"xapen.{a}.{b}", cross_radii) for a, b in combinations(channels, 2)]
    return [
        f"{name}.r{np.format_float_positional(r, min_digits=2)}"
        for name, radii in own + crossed
        for r in radii
    ]


def warm_up() -> None:
    """Compiles every kernel, or loads it from numba's cache, so that no later call waits."""
    for m in (1, 2):
        apen([0, 1, 2], m=m)


class _Channel:
    """One series, sorted once for every pair and radius."""

    def __init__(self, x: Floats, m: int, tau: int) -> None:
        order = x.argsort()
        low, high = float(x[order[0]]), float(x[order[-1]])
        self.constant = low == high  # the standard deviation of a constant can be a rounding error
        # Scaling by a power of two changes no comparison, and keeps the squares within range.
        x = x * 2.0 ** min(-math.frexp(max(-low, high))[1], 1023)
        mean = x.sum() / len(x)
        self.std = math.sqrt(np.square(x - mean).sum() / len(x))
        self.m, self.tau = int(m), int(tau)
        self.levels, self.starts, self.templates, self.weights, self.points = embed(
            x, order, self.m, self.tau
        )
        self.z_levels = self.levels if self.constant else (self.levels - mean) / self.std


class _Matcher:
    """Counts the matches that any channel's templates have in one channel."""

    def __init__(self, channel: _Channel) -> None:
        self._channel = channel
        n = int(channel.starts[-1])
        self._vectors = n - (channel.m - 1) * channel.tau, n - channel.m * channel.tau
        self._logs = np.arange(n + 1.0)
        np.log(self._logs[1:], out=self._logs[1:])  # no match counts as one

    def apen(self, radii: Floats) -> Floats:
        own = self._channel
        return self._entropy(own, own.levels, own.levels, radii * own.std)

    def xapen(self, source: _Channel, radii: Floats) -> Floats:
        return self._entropy(source, source.z_levels, self._channel.z_levels, radii)

    def _entropy(self, source: _Channel, centres: Floats, levels: Floats, radii: Floats) -> Floats:
        if source.constant or self._channel.constant:
            return np.zeros(len(radii))
        boxes = find_boxes(source.templates, centres, levels, self._channel.starts, radii)
        sum_logs = sum_logs_in_plane if source.m == 1 else sum_logs_in_space
        sums = sum_logs(boxes, source.weights, self._channel.points, self._logs)
        short, long = self._vectors
        values: Floats = np.dot((1 / short, -1 / long), sums) + math.log(long / short)
        return values


def _checked_radii(radii: Sequence[float]) -> Floats:
    for r in radii:
        if not (isinstance(r, Real) and 0 < r < math.inf):
            raise InputError(
                f"r must be a positive multiple of the standard deviation, such as 0.2, not {r!r}."
            )
    return np.array(radii, np.float64)


def _checked_samples(values: ArrayLike, name: str, ndim: int, m: int, tau: int) -> Floats:
    for setting, value in ("m", m), ("tau", tau):
        if not (isinstance(value, Integral) and value >= 1):
            raise InputError(f"{setting} must be a whole number of at least 1, not {value!r}.")
    try:
        samples = np.asarray(values).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from error
    if samples.ndim != ndim or 0 in samples.shape[1:]:
        wanted = "(samples,)" if ndim == 1 else "(samples, channels)"
        raise InputError(f"{name} must have the shape {wanted}, not {samples.shape}.")
    n, needed = len(samples), int(m) * int(tau) + 1
    if n < needed:
        raise InputError(f"{name} is too short: m={m} and tau={tau} need {needed} samples, and it has {n}.")
    if n * (int(m) + 1) > MAX_EMBEDDED:
        raise InputError(
            f"{name} is too long: {n} samples x (m + 1) is over {MAX_EMBEDDED}. Split it or lower m."
        )
    if not np.isfinite(samples).all():
        first = np.argwhere(~np.isfinite(samples))[0].tolist()
        raise InputError(f"{name} has NaN or infinity, first at {first}. Remove or fill the gaps.")
    return samples
