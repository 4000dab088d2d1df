"""The feature families of Zia et al. 2018, computed alike on accelerometer and video series."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from halsted.trial import Floats

Method = Literal["entropy", "apen", "xapen", "dct", "dft", "smt"]  # entropy is ApEn and XApEn together
EVERY_FAMILY: tuple[Method, ...] = ("entropy", "dct", "dft", "smt")

FEWEST_SAMPLES = 20
_VIDEO_CROSS_RADII = (0.2,)


@dataclass(frozen=True)
class Series:
    name: str
    channels: tuple[str, ...]
    samples: Floats  # (N, K)
    counts: bool = False  # of motion classes in video


def family_features(method: Method, series: Iterable[Series]) -> dict[str, float]:
    """Several series are fused early: their features stand side by side."""
    features: dict[str, float] = {}
    for one in series:
        names, values = _of_series(method, one)
        features.update(zip(names, values.tolist(), strict=True))
    return {name: value for name, value in features.items() if belongs(name, method)}


def computed_with(method: Method) -> Method:
    """ApEn and XApEn share their work, so each is picked out of both."""
    return "entropy" if method in ("apen", "xapen") else method


def belongs(name: str, method: Method) -> bool:
    return method == "entropy" or name.startswith(f"{method}.")


def _of_series(method: Method, series: Series) -> tuple[list[str], Floats]:
    # Imported here so that naming a method does not load numba.
    from halsted.features import entropy, frequency, texture

    if method == "smt":
        return texture.texture_names(series.name), texture.texture_features(
            series.samples, counts=series.counts
        )
    if method in ("dct", "dft"):
        transform = frequency.dct_features if method == "dct" else frequency.dft_features
        return frequency.frequency_names(method, series.channels), transform(series.samples)
    radii = _VIDEO_CROSS_RADII if series.counts else entropy.RADII
    return entropy.entropy_names(series.channels, radii), entropy.entropy_features(
        series.samples, cross_radii=radii
    )
