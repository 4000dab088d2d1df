"""A hand shaking a sensor before a camera: the same motion as accelerometer, poses and video.

The scene repeats every `seconds`, without a jump, so its files can be played in a loop.
"""

from collections.abc import Iterator

import av
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates
from scipy.spatial.transform import Rotation

from halsted.trial import AccelStream, Floats, PoseStream, VideoStream
from halsted_sim.bench_video import pattern

# The world's axes are the picture's: x to the right, y down, z away from the camera.
_GRAVITY_MM_S2 = np.array([0, 9806.65, 0])
_VIEW_MM = 500
_WIDTH, _HEIGHT, _FPS = 320, 240, 30
_EXPOSURE_S = 0.01
_RAMP_S = 0.3
_STEP_S = 1e-3  # of the numerical derivatives


class Shake:
    """Shakes from `start_s` to `end_s`, at 3 to 6 Hz, and sways gently before and after.

    `irregularity` 0 gives a pure sine. A `start_s` below zero with an `end_s` past `seconds` never rests.
    """

    def __init__(
        self,
        seed: int = 0,
        *,
        seconds: float = 8,
        start_s: float = 1,
        end_s: float = 7,
        irregularity: float = 1,
    ) -> None:
        self.seconds, self.start_s, self.end_s = seconds, start_s, end_s
        self._seed, self._irregularity = seed, irregularity
        random = np.random.default_rng(seed)
        self._rate_hz = round(random.uniform(4, 5) * seconds) / seconds
        self._wander_hz = np.ceil(random.uniform(0.1, 1, (12, 6)) * seconds) / seconds
        self._wander_phase = random.uniform(0, 2 * np.pi, (12, 6))
        # One main direction, mostly across the view. The other two and the turning lead it or trail it.
        turn, tilt, roll = random.uniform([-180, -45, -180], [180, 45, 180])
        self._directions = Rotation.from_euler("ZYX", [turn, tilt, roll], degrees=True)
        reach_mm = random.uniform(15, 40) * np.array([1, *random.uniform(0.05, 0.3, 2)])
        self._reach = np.append(reach_mm, np.radians(random.uniform(2, 10, 3)))
        self._lead = np.append(0, random.uniform(-np.pi, np.pi, 5))
        self._mounting = Rotation.from_quat(random.normal(size=4))
        self._centre_mm = random.uniform([-100, -60, 0], [100, 60, 0])

    def accel(self, rate_hz: float = 50, lag_ms: float = 0) -> AccelStream:
        """What a sensor reads whose samples are stamped `lag_ms` late."""
        time_s = np.arange(round(self.seconds * rate_hz)) / rate_hz
        (before_mm, before), (now_mm, now), (after_mm, after) = (
            self._place(time_s - lag_ms / 1e3 + step_s) for step_s in (-_STEP_S, 0, _STEP_S)
        )
        force_mm_s2 = (before_mm - 2 * now_mm + after_mm) / _STEP_S**2 - _GRAVITY_MM_S2
        accel_g = (now * self._mounting).inv().apply(force_mm_s2) / _GRAVITY_MM_S2[1]
        turned = (before * self._mounting).inv() * after * self._mounting
        noise = np.random.default_rng([self._seed, 1]).normal(size=(2, len(time_s), 3))
        return AccelStream(
            time_s=time_s,
            rate_hz=rate_hz,
            accel_g=np.clip(accel_g + 0.01 * noise[0], -8, 8),
            gyro_dps=turned.as_rotvec(degrees=True) / (2 * _STEP_S) + 1.5 + 0.5 * noise[1],
        )

    def pose(self, rate_hz: float = 40, lag_ms: float = 0) -> PoseStream:
        time_s = np.arange(round(self.seconds * rate_hz)) / rate_hz
        position_mm, turn = self._place(time_s - lag_ms / 1e3)
        noise_mm = np.random.default_rng([self._seed, 2]).normal(0, 0.2, position_mm.shape)
        return PoseStream(
            time_s=time_s,
            rate_hz=rate_hz,
            position_mm=position_mm + noise_mm + [0, 0, -300],  # inside an Aurora's volume
            quaternion=np.roll((turn * self._mounting).as_quat(), 1, axis=1),
        )

    def video(self) -> VideoStream:
        """Each frame's time is the middle of its exposure."""
        time_s = np.arange(round(self.seconds * _FPS)) / _FPS

        def frames() -> Iterator[tuple[int, av.VideoFrame]]:
            for index, picture in enumerate(self._pictures(time_s)):
                yield index, av.VideoFrame.from_ndarray(picture, format="gray")

        return VideoStream(time_s=time_s, rate_hz=_FPS, width=_WIDTH, height=_HEIGHT, frames=frames)

    def _wander(self, time_s: Floats, *, integral: bool = False) -> Floats:
        """(N, 12) slow and unrelated signals, mostly within 1 of zero."""
        angle = 2 * np.pi * self._wander_hz * time_s[:, None, None] + self._wander_phase
        waves = np.sin(angle) / (2 * np.pi * self._wander_hz) if integral else np.cos(angle)
        return np.asarray(waves.sum(axis=2) / 3)

    def _place(self, time_s: Floats) -> tuple[Floats, Rotation]:
        time_s = time_s % self.seconds
        wander = self._wander(time_s)
        inside = np.clip(np.minimum(time_s - self.start_s, self.end_s - time_s) / _RAMP_S, 0, 1)
        cycles = self._rate_hz * time_s + self._irregularity * self._wander(time_s, integral=True)[:, 0]
        phase = 2 * np.pi * cycles[:, None] + self._lead
        phase[:, 1:] += 0.7 * self._irregularity * wander[:, 1:6]
        swing = np.sin(phase) * (1 + 0.3 * self._irregularity * wander[:, 6:7]) * self._reach
        swing *= np.sin(np.pi / 2 * inside[:, None]) ** 2
        position_mm = self._centre_mm + self._directions.apply(swing[:, :3]) + 12 * wander[:, 7:10]
        return position_mm, Rotation.from_rotvec(swing[:, 3:] + 0.1 * wander[:, 9:12])

    def _pictures(self, time_s: Floats) -> Iterator[NDArray[np.uint8]]:
        """A patterned object on a cluttered table, another hand passing, unsteady light, and noise."""
        random = np.random.default_rng([self._seed, 3])
        table = 110 + pattern(random, (_HEIGHT, _WIDTH), 12, 25) + pattern(random, (_HEIGHT, _WIDTH), 2, 10)
        radius_px = random.uniform(15, 40)
        skin = 110 + random.choice([-1, 1]) * random.uniform(30, 80) + pattern(random, (128, 128), 4, 20)
        noise = random.normal(0, 4, (2 * _HEIGHT, _WIDTH)).astype(np.float32)
        wander = self._wander(time_s + self.seconds / 3)
        passer_px = [_WIDTH / 2, _HEIGHT / 2] + 70 * wander[:, 1:3]
        exposures = []
        for share in (-1 / 3, 0, 1 / 3):
            position_mm, turn = self._place(time_s + share * _EXPOSURE_S)
            # The sensor sits to one side of what the camera sees, as on a wrist.
            seen_px = (position_mm + turn.apply([30, 10, 0]))[:, :2] * _WIDTH / _VIEW_MM
            exposures.append((seen_px + np.array([_WIDTH / 2, _HEIGHT / 2]), turn.as_rotvec()[:, 2]))
        for index in range(len(time_s)):
            behind = table.copy()
            _paint(behind, skin.T, passer_px[index], 0, 25)
            layers = [behind.copy() for _ in exposures]
            for layer, (centre_px, angle) in zip(layers, exposures, strict=True):
                _paint(layer, skin, centre_px[index], angle[index], radius_px)
            picture = np.mean(layers, axis=0) * np.float32(1 + 0.03 * wander[index, 3])
            row = random.integers(_HEIGHT)
            yield np.clip(picture + noise[row : row + _HEIGHT], 0, 255).astype(np.uint8)


def _paint(
    picture: NDArray[np.float32], skin: NDArray[np.float32], centre_px: Floats, angle: float, radius_px: float
) -> None:
    """Draws an oval, turned by `angle`."""
    left, top = np.maximum(centre_px - radius_px - 1, 0).astype(int)
    right, bottom = np.maximum(centre_px + radius_px + 2, 0).astype(int)
    patch = picture[top:bottom, left:right]
    y, x = np.ogrid[top : top + patch.shape[0], left : left + patch.shape[1]]
    offset = ((x - centre_px[0]) + 1j * (y - centre_px[1])) * np.exp(-1j * angle)
    cover = np.clip(radius_px - np.hypot(offset.real, 1.4 * offset.imag), 0, 1)
    patch += cover * (map_coordinates(skin, [offset.imag + 64, offset.real + 64], order=1) - patch)
