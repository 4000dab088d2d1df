"""A test card that shows its own number, so that a stored picture can be matched with its timestamp."""

import numpy as np
from numpy.typing import NDArray

_BITS = 12
NUMBERS = 1 << _BITS


def draw(number: int, width: int, height: int) -> NDArray[np.uint8]:
    """Luma: a bar for each bit of the number."""
    bits = (number >> (np.arange(width) * _BITS // width)) & 1
    return np.tile(np.where(bits, 200, 50).astype(np.uint8), (height, 1))


def read(grey: NDArray[np.uint8]) -> int:
    columns = (2 * np.arange(_BITS) + 1) * grey.shape[1] // (2 * _BITS)
    bright = grey[len(grey) // 2, columns] > 125
    return int(np.sum(bright << np.arange(_BITS)))
