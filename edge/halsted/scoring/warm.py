"""Compiles or loads the kernels that scoring will need, so that the first result is as quick as the rest."""

from collections.abc import Iterable
from pkgutil import resolve_name

import numpy as np

from halsted.features import entropy
from halsted.features.families import Series, family_features
from halsted.features.measurements import measure
from halsted.scoring import septoplasty_extractors
from halsted.scoring.bundle import Bundle
from halsted.scoring.extractors import EXTRACTORS
from halsted.trial import AccelStream, Trial


def warm_up(bundles: Iterable[Bundle]) -> None:
    samples = np.random.default_rng(0).normal(size=(100, 3))
    stream = AccelStream(time_s=np.arange(100) / 50, rate_hz=50, accel_g=samples, gyro_dps=samples)
    measure(Trial(streams={"accel": stream}))
    for source in (source for bundle in bundles for source in bundle.sources):
        resolve_name(EXTRACTORS[source.extractor])
        septoplasty_extractors.warm_up(source.extractor)
        if source.extractor == "family":
            family_features(family := source.settings["family"], [Series("accel", ("x", "y", "z"), samples)])
            if family in ("entropy", "apen", "xapen"):
                entropy.warm_up()
