"""What a point must exceed: a response that follows contrast, and a change that follows noise.

Any small change at a sharp corner gives a high Harris response, whether it comes from grain, compression,
flicker, or what levelling leaves of a new exposure. So a point's Lt^2 must also stand well above that of the
quietest part of the picture. When everything moves that part is not at rest, so it is believed only as far
as noise or the exposure could explain it.
"""

import math
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from halsted.features.vision.exposure import Light, quantile
from halsted.features.vision.filters import Plane
from halsted.features.vision.spec import CONTRAST_FACTOR, UNREST_FACTOR

# Lt is known half this many frames late, and a disturbance reaches as far again.
LOOK_AHEAD = 12
_LAGS = np.arange(-LOOK_AHEAD // 2, LOOK_AHEAD // 2 + 1)
_VARIANCE = 3  # between the two time scales
_SLOPE = (_LAGS * np.exp(-(_LAGS**2) / (2 * _VARIANCE)) / (_VARIANCE * math.sqrt(2 * math.pi))).astype(
    np.float32
)
_QUIET_SHARE = 1 / 3
# Bounds on the threshold for Lt^2, in squared grey levels.
_ROUNDING = 0.3  # rounding and compression turn any slow change into scattered steps
_CODING = 3.0  # the most that compression, denoising or flicker are taken to explain
_PER_NOISE, _PER_DRIFT = 0.03, 10


class Threshold(NamedTuple):
    response: float
    change: float  # the second-moment matrix's Lt^2


def highest(thresholds: Iterable[Threshold]) -> Threshold:
    """A frame's threshold is the highest of its own and the LOOK_AHEAD after it."""
    return Threshold(*map(max, zip(*thresholds, strict=True)))


class Gauge:
    def __init__(self) -> None:
        self._samples: deque[Plane] = deque(maxlen=len(_LAGS))
        self._log_exposures: deque[float] = deque(maxlen=len(_LAGS))

    def push(self, image: Plane, width: int, light: Light) -> Threshold:
        sample = image[::4, :width:4].ravel()
        for _ in range(1 if self._samples else len(_LAGS)):
            self._samples.append(sample)
            self._log_exposures.append(light.log_exposure)
        unrest = quantile(np.abs(np.einsum("t,tp->p", _SLOPE, self._samples)), _QUIET_SHARE)
        drift = light.brightness * float(np.dot(_SLOPE, self._log_exposures))
        explained = _CODING + _PER_NOISE * light.noise**2 + _PER_DRIFT * drift**2
        change = max(min(UNREST_FACTOR * unrest**2, explained), _ROUNDING)
        return Threshold((CONTRAST_FACTOR * light.contrast**2) ** 3, change)
