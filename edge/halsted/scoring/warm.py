"""Compiles or loads the kernels that scoring will need, so that the first result is as quick as the rest."""

from collections.abc import Iterable

import numpy as np

from halsted.features import entropy
from halsted.features.families import Method, Series, family_features
from halsted.features.measurements import measure
from halsted.trial import AccelStream, Trial


def warm_up(methods: Iterable[Method]) -> None:
    samples = np.random.default_rng(0).normal(size=(100, 3))
    stream = AccelStream(time_s=np.arange(100) / 50, rate_hz=50, accel_g=samples, gyro_dps=samples)
    measure(Trial(streams={"accel": stream}))
    for method in methods:
        family_features(method, [Series("accel", ("x", "y", "z"), samples)])
        if method in ("entropy", "apen", "xapen"):
            entropy.warm_up()
