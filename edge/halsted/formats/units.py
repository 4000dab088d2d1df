"""Units: their spellings, the user's choices, and what the data itself can settle."""

import itertools
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from halsted.errors import InputError
from halsted.limits import RATES_HZ
from halsted.trial import Floats

# What to multiply by to reach the units of a Trial.
SCALES = {
    "time": {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0, "h": 3600.0},
    "accel": {"g": 1.0, "m/s2": 1 / 9.80665, "mg": 1e-3},
    "gyro": {"deg/s": 1.0, "rad/s": 180 / math.pi, "mdps": 1e-3},
    "position": {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4},
    "mag": {"ut": 1.0, "nt": 1e-3, "gauss": 100.0, "g": 100.0, "mg": 0.1},
}
CHOICES = {
    "time": ["s", "ms", "us", "ns"],
    "accel": ["g", "mg", "m/s2"],
    "gyro": ["deg/s", "rad/s"],
    "position": ["mm", "cm", "m"],
}
MIN_GRAVITY_G = 0.4  # with less, gravity has been filtered out

_MAX_RMS_RAD_PER_S = 12.0  # no hand keeps up two turns a second
_GYRO_SAMPLES = 30_000
_TURN_S = 0.2
_MIN_TURN_RAD = 0.03  # anything less may be a still sensor's noise

_SECOND = "s(?:ec(?:ond)?s?)?"
_SPELLINGS = {
    "s": _SECOND,
    "ms": f"(m|milli){_SECOND}",
    "us": f"(u|micro){_SECOND}",
    "ns": f"(n|nano){_SECOND}",
    "min": "min(ute)?s?",
    "h": "h|hrs?|hours?",
    "g": "gs?",
    "m/s2": f"mp?{_SECOND}[2s]",
    "deg/s": f"dps|deg(rees?)?(per)?{_SECOND}",
    "rad/s": f"rad(ians?)?(per|p)?{_SECOND}1?",
    "mm": "mm|millimet(er|re)s?",
    "m": "m|met(er|re)s?",
    "in": "in|inch(es)?",
    "ut": "ut|microtesla",
} | {unit: unit for unit in ["mg", "mdps", "cm", "nt", "gauss"]}
_ANY_SPELLING = re.compile("|".join(f"(?P<u{i}>{each})" for i, each in enumerate(_SPELLINGS.values())))


def unit_named(text: str) -> str | None:
    text = unicodedata.normalize("NFKC", text.replace("\u00ba", "°")).lower()
    if re.fullmatch(r"\s*m\s*/\s*s\s*", text):
        return "m/s"  # a speed, which must not pass for milliseconds
    match = _ANY_SPELLING.fullmatch(re.sub(r"[\W_]", "", text.replace("°", "deg").replace("μ", "u")))
    return list(_SPELLINGS)[int(str(match.lastgroup)[1:])] if match else None


@dataclass(frozen=True)
class Choices:
    """What the user gave with --unit."""

    units: dict[str, str]  # by quantity
    rate_hz: float | None

    @classmethod
    def parse(cls, values: Sequence[str]) -> "Choices":
        chosen: dict[str, str] = {}
        for value in values:
            if rate := re.fullmatch(r"(\d+\.?\d*) *hz", value.strip().lower()):
                quantity, unit = "rate", f"{float(rate[1])}"
                if not RATES_HZ[0] <= float(unit) <= RATES_HZ[1]:
                    raise InputError(f"--unit {value}: a rate must be {RATES_HZ[0]:g} to {RATES_HZ[1]:g} Hz")
            else:
                unit = unit_named(value) or ""
                quantity = next((each for each, units in CHOICES.items() if unit in units), "")
                if not quantity:
                    known = ", ".join(itertools.chain(*CHOICES.values()))
                    raise InputError(f"--unit {value!r:.40} is unknown; use {known}, or a rate such as 50Hz")
            if chosen.setdefault(quantity, unit) != unit:
                raise InputError(f"--unit gives both {chosen[quantity]} and {unit}; keep one")
        rate_hz = chosen.pop("rate", None)
        return cls(chosen, float(rate_hz) if rate_hz else None)


def time_unit(step: float) -> str | None:
    """The range spans less than a factor of 1000, and leaves out a step of 1, which may be a count."""
    return next((unit for unit in CHOICES["time"] if 1 / 900 < step * SCALES["time"][unit] < 1 / 8), None)


def gravity_size(accel: Floats, rate_hz: float) -> float:
    """Over two seconds a hand's own acceleration averages out, and gravity stays."""
    size = min(len(accel), round(2 * rate_hz))
    windows = accel[: len(accel) // size * size].reshape(-1, size, 3)
    spread_out = windows[:: 1 + len(windows) // 200]
    return float(np.median(np.linalg.norm(np.median(spread_out, axis=1), axis=1)))


def accel_unit(gravity: float) -> str | None:
    # mg has a narrow range, since raw counts of 512 or 2048 to the g lie on either side.
    ranges_g = {"g": (0.5, 2.5), "m/s2": (0.5, 2.5), "mg": (0.7, 1.3)}
    return next((u for u, (low, high) in ranges_g.items() if low < gravity * SCALES["accel"][u] < high), None)


def position_unit(position: Floats) -> str | None:
    """Trackers work 0.1 to 5 m from their origin. Smaller numbers fit any unit."""
    return "mm" if 100 <= np.median(np.linalg.norm(position, axis=1)) <= 5000 else None


def gyro_unit(gyro: Floats, accel_g: Floats, rate_hz: float) -> str | None:
    """Compares how far gravity turns in the sensor's frame with how far it would if the gyro read rad/s.

    Only sizes are compared, since loggers mirror axes. The ratio is near 1 for rad/s and 1/57 for deg/s,
    but a hand's own acceleration spreads each widely, so the ground between them is left undecided.
    """
    if _rms(gyro) > _MAX_RMS_RAD_PER_S:
        return "deg/s"
    span = max(1, round(_TURN_S * rate_hz))
    if len(gyro) < 4 * span or gravity_size(accel_g, rate_hz) < MIN_GRAVITY_G:
        return None
    # The liveliest few minutes are evidence enough.
    starts = range(0, len(gyro), _GYRO_SAMPLES)
    start = max(starts, key=lambda start: float(np.square(gyro[start : start + _GYRO_SAMPLES]).sum()))
    start = max(0, min(start, len(gyro) - _GYRO_SAMPLES))
    gyro, accel_g = gyro[start : start + _GYRO_SAMPLES], accel_g[start : start + _GYRO_SAMPLES]
    down = accel_g / np.maximum(np.linalg.norm(accel_g, axis=1, keepdims=True), 1e-9)
    turned = np.cumsum(np.cross(down, gyro), axis=0) / rate_hz
    seen, said = _rms(down[span:] - down[:-span]), _rms(turned[span:] - turned[:-span])
    if seen < _MIN_TURN_RAD:
        return None
    return "deg/s" if seen < 0.08 * said else "rad/s" if 0.2 * said < seen < 12 * said else None


def _rms(vectors: Floats) -> float:
    return math.sqrt(np.einsum("na,na->", vectors, vectors) / len(vectors))
