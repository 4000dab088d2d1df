"""Small random changes to bytes, text, JSON and arrays, leaning towards the values that break programs."""

import json
import math
import re
from random import Random
from typing import Any

import numpy as np

_NUMBERS = [0, -1, 1, 2, 255, 10_000, 86_000, 1e6, 2**31, 2**63 - 1, -(2**63), 10**30, 1e-9, 1e-320, 1e308]
_WORDS = [
    "",
    " ",
    "nan",
    "-inf",
    "../x",
    "/x",
    "~x/y",
    "\0",
    "é\u202e",
    '"',
    "#",
    "1,5",
    "12:00:00",
    "9" * 5000,
]
_WORDS += [" " * 5000, "[" * 900, "(" * 5000, "&a;", "<a>" * 3000]
_VALUES: list[Any] = [
    *_NUMBERS,
    *_WORDS,
    None,
    True,
    math.nan,
    [],
    {},
    [[0]],
    "accel",
    "pose",
    "video",
    "camera",
    "file",
]
_NUMBER = re.compile(rb"-?\d+(\.\d+)?")
_WORD = re.compile(rb"[\w.]+")


def binary(random: Random, data: bytes) -> bytes:
    changed = bytearray(data)
    for _ in range(random.choice([1, 1, 2, 8])):
        # Headers and indexes lie at the two ends.
        at = random.choice([random.randrange(len(changed) + 1), random.randrange(-400, 400)])
        at, size = at % (len(changed) + 1), random.choice([1, 2, 4, 8, 64])
        match random.randrange(8):
            case 0:
                del changed[at : at + random.choice([size, len(changed)])]
            case 1:
                changed[at:at] = changed[at : at + size] * random.choice([1, 100])
            case 2 | 3 | 4:
                changed[at : at + size] = random.randbytes(size)
            case _:
                changed[at : at + size] = bytes([random.choice([0, 0x7F, 0xFF])]) * size
    return bytes(changed)


def text(random: Random, data: bytes) -> bytes:
    for _ in range(random.choice([1, 1, 2, 4])):
        lines = data.split(b"\n")
        at = random.choice([0, len(lines) - 2, random.randrange(len(lines))])
        match random.randrange(10):
            case 0:
                lines[at] = binary(random, lines[at])
            case 1:
                del lines[at : at + random.choice([1, len(lines)])]
            case 2:
                lines[at:at] = [random.choice(lines)] * random.choice([1, 30])
            case 3:  # such as every time, to make the rate absurd
                suffix = random.choice([b"e-300", b"e-5", b"e3", b"e9", b"e300"])
                lines = [_NUMBER.sub(rb"\g<0>" + suffix, line, count=1) for line in lines]
            case 4 | 5:
                lines[at] = _replaced(random, lines[at], _WORD, _WORDS)
            case _:
                lines[at] = _replaced(random, lines[at], _NUMBER, _NUMBERS)
        data = b"\n".join(lines)
    return data


def _replaced(random: Random, line: bytes, pattern: re.Pattern[bytes], values: list[Any]) -> bytes:
    if not (found := list(pattern.finditer(line))):
        return line
    start, end = random.choice([found[0], random.choice(found)]).span()
    return line[:start] + str(random.choice(values)).encode() + line[end:]


def document(random: Random, data: bytes) -> bytes:
    """Still JSON."""
    return json.dumps(_changed(random, json.loads(data))).encode()


def _changed(random: Random, value: Any) -> Any:
    if not (value and isinstance(value, dict | list)) or random.random() < 0.05:
        return random.choice(
            _NUMBERS if isinstance(value, int | float) and random.random() < 0.8 else _VALUES
        )
    key: Any = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if random.random() < 0.9:
        value[key] = _changed(random, value[key])
    elif isinstance(value, dict) and random.random() < 0.5:
        value[random.choice(_WORDS)] = value.pop(key)
    else:
        del value[key]
    return value


def array(random: Random, values: np.ndarray) -> np.ndarray:
    """Of the same shape and type."""
    values = values.copy()
    at = random.choice([0, values.size - 1, random.randrange(values.size)])
    with np.errstate(all="ignore"):
        new = np.array(random.choice([*_NUMBERS, 1e12, 1e14, math.nan, math.inf]), float).astype(values.dtype)
    values.flat[at : at + random.choice([1, values.size])] = new
    return values
