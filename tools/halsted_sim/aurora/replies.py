"""An emulated Aurora's answers to BX and TX."""

import struct
from typing import NamedTuple

from halsted.devices.aurora.protocol import crc16, encode
from halsted_sim.aurora.ports import Handle

OUT_OF_VOLUME, PARTLY_OUT, BROKEN = 1 << 6, 1 << 7, 1 << 8


class Measurement(NamedTuple):
    pose: list[float] | None
    port_status: int


def measure(handle: Handle, acquired_ns: int | None, *, out_of_volume_too: bool) -> Measurement | None:
    """None for a disabled handle. With no time of acquisition, the sensor is missing."""
    if not handle.enabled:
        return None
    sensor = handle.tool.sensors[handle.channel]
    hidden = sensor.status_bits & ~((OUT_OF_VOLUME | PARTLY_OUT) * out_of_volume_too)
    pose = None if hidden or acquired_ns is None else sensor.pose(acquired_ns)
    if pose:
        pose[7] = min(9.9, pose[7] + sensor.metal) if handle.tool.dof == 6 else 0.0
    return Measurement(pose, handle.status | sensor.status_bits)


def binary(measurements: dict[int, Measurement | None], frame_number: int, system_status: int) -> bytes:
    body = bytes([len(measurements)])
    for handle, measurement in measurements.items():
        if measurement is None:
            body += bytes([handle, 4])
        elif measurement.pose is None:
            body += struct.pack("<BBII", handle, 2, measurement.port_status, frame_number)
        else:
            body += struct.pack(
                "<BB8fII", handle, 1, *measurement.pose, measurement.port_status, frame_number
            )
    body += struct.pack("<H", system_status)
    header = struct.pack("<HH", 0xA5C4, len(body))
    return b"".join(part + struct.pack("<H", crc16(part)) for part in (header, body))


def text(measurements: dict[int, Measurement | None], frame_number: int, system_status: int) -> bytes:
    body = f"{len(measurements):02X}"
    for handle, measurement in measurements.items():
        if measurement is None:
            body += f"{handle:02X}DISABLED\n"
        else:
            pose = "MISSING" if measurement.pose is None else _fixed_point(measurement.pose)
            body += f"{handle:02X}{pose}{measurement.port_status:08X}{frame_number:08X}\n"
    return encode(f"{body}{system_status:04X}")


def _fixed_point(pose: list[float]) -> str:
    quaternion = [f"{round(value * 10_000):+06d}" for value in pose[:4]]
    position = [f"{round(value * 100):+07d}" for value in pose[4:7]]
    return "".join([*quaternion, *position, f"{round(pose[7] * 10_000):+06d}"])
