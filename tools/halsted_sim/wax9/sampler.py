"""One stream of an emulated WAX9: what its sensors read, and when."""

import math

import numpy as np

from halsted.trial import AccelStream, Floats
from halsted_sim.timing import SampleClock
from halsted_sim.wax9.memory import Memory

# With a range that is not listed, a sensor uses its default.
_COUNTS_PER_G = {2: 16384, 4: 8192, 8: 4096}
_COUNTS_PER_DPS = {250: 1 / 0.00875, 500: 1 / 0.0175, 2000: 1 / 0.07}
_COUNTS_PER_UT = np.array([10, 10, -10])


class Sampler:
    def __init__(self, motion: AccelStream, memory: Memory, now_ns: int, drift_ppm: float = 0) -> None:
        # Sampling starts at the instant of a row, so all that play one motion are exactly in phase.
        row = math.ceil(now_ns / 1e9 * motion.rate_hz)
        self.clock = SampleClock(round(row / motion.rate_hz * 1e9), memory.rate_hz, drift_ppm)
        self._first_row = row
        self._motion = motion
        self._memory = memory

    def counts(self, index: int) -> list[int]:
        """Accelerometer, gyroscope and magnetometer. One that is off reads zero."""
        motion, memory = self._motion, self._memory
        per_g = _COUNTS_PER_G.get(memory.accel_range_g, _COUNTS_PER_G[8])
        per_dps = _COUNTS_PER_DPS.get(memory.gyro_range_dps, _COUNTS_PER_DPS[2000])
        accel = self._latest(motion.accel_g, index, memory.accel_on, memory.accel_rate_hz) * per_g
        gyro = self._latest(motion.gyro_dps, index, memory.gyro_on, memory.gyro_rate_hz) * per_dps
        mag = self._latest(motion.mag_ut, index, memory.mag_on, memory.mag_rate_hz) * _COUNTS_PER_UT
        return [
            *(4 * _quantise(value / 4, bits=14) for value in accel.tolist()),
            *(_quantise(value, bits=16) for value in gyro.tolist() + mag.tolist()),
        ]

    def _latest(self, values: Floats | None, index: int, on: int, sensor_hz: int) -> Floats:
        if values is None or not on:
            return np.zeros(3)
        output_hz = self._memory.rate_hz
        if 0 < sensor_hz < output_hz:  # a slow sensor's reading repeats
            index = math.ceil(index * sensor_hz // output_hz * output_hz / sensor_hz)
        row = self._first_row + round(index * self._motion.rate_hz / output_hz)
        return np.asarray(values[row % len(values)])


def _quantise(value: float, bits: int) -> int:
    limit = 1 << (bits - 1)
    return round(min(max(value, -limit), limit - 1))
