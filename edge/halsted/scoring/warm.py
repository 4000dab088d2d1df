"""Compiles or loads the kernels that scoring will need, so that the first result is as quick as the rest.

`python -m halsted.scoring.warm` fills the cache for every camera and bundle that a station may get.
"""

from collections.abc import Iterable
from pkgutil import resolve_name

import numpy as np

from halsted.features import entropy
from halsted.features.families import EVERY_FAMILY, Series, family_features
from halsted.features.measurements import measure
from halsted.scoring import septoplasty_extractors
from halsted.scoring.bundle import Bundle
from halsted.scoring.extractors import EXTRACTORS
from halsted.trial import AccelStream, Trial

_SAMPLES = np.random.default_rng(0).normal(size=(100, 3))
_SERIES = Series("accel", ("x", "y", "z"), _SAMPLES)


def warm_up(bundles: Iterable[Bundle]) -> None:
    stream = AccelStream(time_s=np.arange(100) / 50, rate_hz=50, accel_g=_SAMPLES, gyro_dps=_SAMPLES)
    measure(Trial(streams={"accel": stream}))
    for source in (source for bundle in bundles for source in bundle.sources):
        resolve_name(EXTRACTORS[source.extractor])
        septoplasty_extractors.warm_up(source.extractor)
        if source.extractor == "family":
            family_features(family := source.settings["family"], [_SERIES])
            if family in ("entropy", "apen", "xapen"):
                entropy.warm_up()


def warm_everything() -> None:
    from halsted.features.vision import analyser

    warm_up([])
    entropy.warm_up()
    analyser.warm_up()
    for family in EVERY_FAMILY:
        family_features(family, [_SERIES])
    for extractor in EXTRACTORS:
        septoplasty_extractors.warm_up(extractor)


if __name__ == "__main__":
    warm_everything()
