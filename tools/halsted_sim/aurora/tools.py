"""The tools of an emulated Aurora, and what their sensors measure."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from halsted.errors import InputError
from halsted.trial import PoseStream

PORTS = 4


class Sensor:
    """Plays a stream in a loop that is tied to the monotonic clock, so every emulator is in phase."""

    def __init__(self, stream: PoseStream) -> None:
        if not len(stream):
            raise InputError("An emulated Aurora tool needs at least one pose.")
        self.status_bits = 0  # added to the port status
        self.metal = 0.0  # added to the indicator
        self.zero_ns = 0  # when the loop starts
        self._loop_ns = round(stream.duration_s * 1e9)
        self._row_ns = np.rint((stream.time_s - stream.time_s[0]) * 1e9).astype(np.int64)
        no_rotation = np.isnan(stream.quaternion).all(axis=1, keepdims=True)
        self._poses = np.column_stack(
            [
                np.where(no_rotation, [1.0, 0.0, 0.0, 0.0], stream.quaternion),
                stream.position_mm,
                np.zeros(len(stream)) if stream.indicator is None else np.nan_to_num(stream.indicator),
            ]
        )
        self._visible = np.isfinite(self._poses).all(axis=1)

    def pose(self, acquired_ns: int) -> list[float] | None:
        """Quaternion, position and indicator; None where the sensor is missing."""
        row = self._row_ns.searchsorted((acquired_ns - self.zero_ns) % self._loop_ns, side="right") - 1
        pose: list[float] = self._poses[row].tolist()
        return pose if self._visible[row] else None


@dataclass(eq=False)
class Tool:
    sensors: Sequence[Sensor]  # two make a dual 5-DOF tool
    dof: int = 6
    has_memory: bool = True  # without a memory chip it needs a definition
    unread_serial_number: bool = False  # reads as zeros until it is initialised a second time

    def __post_init__(self) -> None:
        if len(self.sensors) > 1:
            self.dof = 5


def tools_playing(streams: Sequence[PoseStream]) -> dict[int, Tool]:
    """By port. The fifth to eighth streams are the second sensors of ports 1 to 4."""
    if len(streams) > 2 * PORTS:
        raise InputError(f"An Aurora tracks at most {2 * PORTS} sensors, not {len(streams)}. Leave some out.")
    return {
        first + 1: Tool([Sensor(stream) for stream in streams[first::PORTS]])
        for first in range(min(PORTS, len(streams)))
    }
