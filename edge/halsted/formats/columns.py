"""What a column holds, going by its name: `left_ax`, `Acceleration X (m/s^2)`, `qxa`, `time_ms`."""

import re
import unicodedata
from dataclasses import dataclass

from halsted.formats.units import SCALES, unit_named

# In order: "angular acceleration" is no acceleration, and "angular velocity" is a gyro's reading.
_QUANTITIES = {
    "gyro": "gyr|gyro|gyros|gyroscope|omega|ang(ular)?_?(vel|velocity|rate|speed)|rot(ation)?_?rate",
    "other": "ang|angle|angular|euler|vel|velocity|speed|grav|gravity|torque|jerk|bias|cov|covariance|std",
    "accel": "acc|acce|accl|accel|acceleration|accelerometer|g_?force",
    "mag": "mag|magn|magnet|magnetic|magnetometer|compass",
    "quaternion": "quat|quaternion",
    "orientation": "ori|orientation|rot|rotation|attitude",
    "position": "pos|position|translation",
}
_LETTERS = {"a": "accel", "g": "gyro", "w": "gyro", "m": "mag", "q": "quaternion"} | dict.fromkeys(
    "tp", "position"
)
_ANY_QUANTITY = "|".join(_QUANTITIES.values())
_FILLER = re.compile(f"{_ANY_QUANTITY}|axis|raw|cal|calibrated|data|value|field|motion|pose|in")
# Words written as one, and how they come apart.
_GLUED = [
    (re.compile(pattern), apart)
    for pattern, apart in [
        (f"(?P<q>{_ANY_QUANTITY})", r"\g<q>"),
        (f"(?P<q>{_ANY_QUANTITY})(?P<a>[wxyz])", r"\g<q> \g<a>"),
        (f"(?P<a>[xyz])(?P<q>{_ANY_QUANTITY}|axis)", r"\g<q> \g<a>"),
        ("gf([xyz])", r"acc \1"),
        ("q[ow]([a-z]?)", r"q w \1"),
        ("([agwmqtp])([xyz])([a-z]?)", r"\1 \2 \3"),
        ("([xyz])([a-z])", r"\1 \2"),
    ]
]
_TIME = re.compile("t|ts|time|times|timestamps?|stamp|datetime|date|elapsed|epoch?|utc|unix(time)?")
_FRAME = re.compile("frame(_(number|no|id|index))?")
_SOURCE = re.compile("(sensor|device|tool|port|hand|side|participant|subject|trial)(_(id|name|type|handle))?")


@dataclass(frozen=True)
class Column:
    index: int
    name: str
    # A key of _QUANTITIES; "" for a bare x, y or z; or time, clock (a part of the time, such as
    # "Minutes"), frame, source (says whose row it is), status, indicator.
    quantity: str
    sensor: str = ""
    axis: str = ""
    unit: str | None = None


def parse_column(index: int, name: str) -> Column | None:
    words, unit = _words_and_unit(name)
    joined = "_".join(words)
    if not unit and (part := unit_named(joined)) in SCALES["time"]:
        return Column(index, name, "clock", unit=part)
    if _FRAME.fullmatch(joined):
        return Column(index, name, "frame")
    if _SOURCE.fullmatch(joined):
        return Column(index, name, "source")
    return _axis_column(index, name, words, unit) or _time_column(index, name, words, unit)


def _words_and_unit(name: str) -> tuple[list[str], str | None]:
    unit = None
    for bracket in re.finditer(r"[(\[]([^()\[\]]*)[)\]]", name):
        if found := unit_named(bracket[1]):
            name, unit = name.replace(bracket[0], " "), found
    plain = unicodedata.normalize("NFKD", name.replace("°", " deg ")).replace("μ", "u")
    plain = re.sub(r"\bgF(?=[xyz])|(?<![a-zA-Z])uT\b", lambda match: match[0].lower(), plain)
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", plain.encode("ascii", "ignore").decode())
    words = [word.lower() for word in words]
    if not unit_named("".join(words)):
        for start in range(max(1, len(words) - 4), len(words)):
            if (found := unit_named("".join(words[start:]))) and unit in (None, found):
                return words[:start], found
    return words, unit


def _axis_column(index: int, name: str, words: list[str], unit: str | None) -> Column | None:
    words = [part for word in words for part in _unglued(word)]
    axes = [i for i, word in enumerate(words) if word in ("x", "y", "z")]
    axes = axes or [i for i, word in enumerate(words) if word == "w"]
    axes = axes or [i + 1 for i, word in enumerate(words[:-1]) if word in ("q", "quat", "quaternion")]
    if not axes:
        return None
    at = axes[-1]
    axis, before, after = words[at], words[:at], words[at + 1 :]
    rest = "_".join(before + after)
    quantity = next((q for q, names in _QUANTITIES.items() if re.search(f"(^|_)({names})(_|$)", rest)), "")
    if quantity:
        rest = re.sub(f"(^|_)({_QUANTITIES[quantity]})(?=_|$)", "", rest)
    elif before and before[-1] in _LETTERS:
        quantity, rest = _LETTERS[before[-1]], "_".join(before[:-1] + after)
    elif unit:
        quantity = next((q for q, units in SCALES.items() if unit in units and q != "time"), "other")
    sensor = "_".join(word for word in rest.split("_") if word and not _FILLER.fullmatch(word))
    if unit and quantity in SCALES and unit not in SCALES[quantity]:
        quantity = "other"
    return Column(index, name, quantity, sensor, axis, unit)


def _unglued(word: str) -> list[str]:
    for pattern, apart in _GLUED:
        if match := pattern.fullmatch(word):
            return match.expand(apart).split()
    return [word]


def _time_column(index: int, name: str, words: list[str], unit: str | None) -> Column | None:
    if not any(map(_TIME.fullmatch, words)) or {"delta", "diff", "step", "zone", "interval"} & set(words):
        return None
    unit = unit or next((found for word in words if len(word) > 1 and (found := unit_named(word))), None)
    if unit and unit not in SCALES["time"]:
        return None
    rest = [word for word in words if not (_TIME.fullmatch(word) or _FILLER.fullmatch(word))]
    return Column(index, name, "time", "_".join(rest), unit=unit)
