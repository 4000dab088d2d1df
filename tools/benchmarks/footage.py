"""Rendered video for checking the detector: textured hands that move over a textured table."""

from collections.abc import Sequence
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from halsted.features.vision.exposure import Grey

Scene = NDArray[np.float32]


def texture(shape: tuple[int, int], seed: int) -> Scene:
    """Detail at several scales, with a mean of 0 and a deviation of 1."""
    rng = np.random.default_rng(seed)
    layers = sum(sigma * ndimage.gaussian_filter(rng.normal(size=shape), sigma) for sigma in (1.2, 3, 8))
    return np.asarray((layers - np.mean(layers)) / np.std(layers), np.float32)


def bench_scene(
    times_s: Sequence[float] | NDArray[np.float64],
    seed: int = 0,
    shape: tuple[int, int] = (240, 320),
    hand_size: float = 0.2,
    hands: int = 2,
) -> Scene:
    """Frames at those times, before the camera's noise and clipping. `hand_size` is a share of the height."""
    rng = np.random.default_rng(seed)
    video = np.repeat(100 + 22 * texture(shape, seed)[None], len(times_s), axis=0)
    y, x = np.indices(shape, np.float32)
    for hand in range(hands):
        skin = 165 + 22 * texture(shape, seed + 1 + hand)
        rates_hz, phases = rng.uniform(0.3, 1.3, (2, 3)), rng.uniform(0, 2 * np.pi, (2, 3))
        centre_y, centre_x = shape[0] / 2, shape[1] * (hand + 0.5) / hands
        radius = np.hypot(y - centre_y, (x - centre_x) * 1.2)
        cover = np.clip(hand_size * shape[0] - radius, 0, 1)
        for frame, time_s in zip(video, times_s, strict=True):
            shift = 0.04 * shape[0] * np.sin(2 * np.pi * rates_hz * time_s + phases).sum(axis=1)
            frame += ndimage.shift(cover, shift, order=1) * (ndimage.shift(skin, shift, order=1) - frame)
    return video


def filmed(light: Scene, noise: float = 2.0, seed: int = 0) -> Grey:
    grain = np.random.default_rng(seed).standard_normal(light.shape, np.float32)
    return np.asarray(np.clip(np.rint(light + noise * grain), 0, 255), np.uint8)


def read_grey(path: Path) -> Grey:
    with av.open(path) as container:
        frames = container.decode(video=0)
        return np.array(
            [frame.reformat(320, 240, "gray", interpolation="AREA").to_ndarray() for frame in frames]
        )
