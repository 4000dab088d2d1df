"""What a camera above the bench sees of a simulated trainee."""

from collections.abc import Iterator

import av
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import affine_transform, gaussian_filter

from halsted.trial import Floats, VideoStream
from halsted_sim.trainee import Performance

WIDTH, HEIGHT, RATE_HZ = 640, 480, 30
_PX_PER_MM = 1.15
_SPRITE_PX = 176

Picture = NDArray[np.float32]


def film(performance: Performance) -> VideoStream:
    hands = [part.at(RATE_HZ) for part in (performance.other, performance.dominant)]

    def frames() -> Iterator[tuple[int, av.VideoFrame]]:
        random = np.random.default_rng([performance.person, 99])
        light = random.uniform(0.8, 1.15)
        bench = _bench(random) * light
        sprites = [_hand(random, light, left, performance.task == "suturing") for left in (True, False)]
        centre_px = np.array([WIDTH, HEIGHT]) / 2 + random.normal(0, 12, 2)
        noise = random.normal(0, 2, (2 * HEIGHT, WIDTH)).astype(np.float32)
        turns = [turn.as_rotvec() for _, turn in hands]
        for index in range(len(turns[0])):
            picture = bench.copy()
            for sprite, (position_mm, _), turn in zip(sprites, hands, turns, strict=True):
                _draw(picture, sprite, centre_px + position_mm[index, :2] * _PX_PER_MM, turn[index])
            row = random.integers(HEIGHT)
            picture += noise[row : row + HEIGHT]
            grey = np.clip(picture, 0, 255, out=picture).astype(np.uint8)
            seen = np.ascontiguousarray(grey[:, ::-1]) if performance.hand == "left" else grey
            yield index, av.VideoFrame.from_ndarray(seen, format="gray")

    time_s = np.arange(len(hands[0][0])) / RATE_HZ
    return VideoStream(time_s=time_s, rate_hz=RATE_HZ, width=WIDTH, height=HEIGHT, frames=frames)


def pattern(random: np.random.Generator, shape: tuple[int, int], grain_px: float, contrast: float) -> Picture:
    blurred = gaussian_filter(random.normal(size=shape), grain_px)
    return np.asarray(blurred * contrast / blurred.std(), dtype=np.float32)


def _bench(random: np.random.Generator) -> Picture:
    """A drape, and on it a pad with a cut."""
    picture = 70 + pattern(random, (HEIGHT, WIDTH), 14, 9) + pattern(random, (HEIGHT, WIDTH), 1.5, 5)
    picture[150:280, 220:420] += 65
    picture[212:217, 245:395] -= 85
    return picture


def _hand(random: np.random.Generator, light: float, left: bool, with_tool: bool) -> tuple[Picture, Picture]:
    """A gloved hand's brightness, already weighted by its cover, and that cover."""
    y, x = np.mgrid[:_SPRITE_PX, :_SPRITE_PX] - _SPRITE_PX / 2
    x = -x if left else x
    palm = np.hypot(x / 38, (y - 12) / 44) < 1
    fingers = [
        np.hypot((x - at) / 7.5, (y + 34) / length) < 1
        for at, length in ((-24, 30), (-7, 36), (10, 33), (26, 25))
    ]
    glove = np.any([palm, *fingers, np.hypot((x + 42) / 16, (y + 2) / 8) < 1], axis=0)
    tool = (np.abs(x - 0.58 * y) < 3.5) & (y > -72) & (y < 0) & with_tool
    shade = np.where(tool, 30, random.uniform(170, 205) + pattern(random, glove.shape, 3, 14)) * light
    cover = gaussian_filter((glove | tool).astype(np.float32), 1)
    return (shade * cover).astype(np.float32), cover


def _draw(picture: Picture, sprite: tuple[Picture, Picture], centre_px: Floats, turn_rad: Floats) -> None:
    """Turning about z spins the hand in the picture, and turning about x or y foreshortens it."""
    corner = np.clip(
        np.rint(centre_px[::-1] - _SPRITE_PX / 2), 0, np.array(picture.shape) - _SPRITE_PX
    ).astype(int)
    cos, sin = np.cos(turn_rad[2]), np.sin(turn_rad[2])
    to_sprite = np.array([[cos, -sin], [sin, cos]]) / (0.7 + 0.3 * np.cos(turn_rad[:2, None]))
    offset = _SPRITE_PX / 2 + to_sprite @ (corner - centre_px[::-1])
    shade, cover = (affine_transform(plane, to_sprite, offset, order=1) for plane in sprite)
    patch = picture[corner[0] : corner[0] + _SPRITE_PX, corner[1] : corner[1] + _SPRITE_PX]
    patch += shade - cover * patch
