"""Samples as devices deliver them and recordings store them: counters, arrival times and raw counts.

`host_ns` is always the monotonic clock. For a sensor it is the arrival time, an upper bound on the sample's
time; for a camera it is the frame's own timestamp.
"""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from halsted.trial import Kind

Rows = NDArray[np.void]
Transport = Literal["serial", "ble", "camera", "file"]

ACCEL_ROW = np.dtype(
    [
        ("host_ns", "<i8"),
        ("counter", "<u2"),
        ("device_ticks", "<u4"),  # 1/65536 s; 0 where the link carries no timestamp
        ("accel", "<i2", (3,)),
        ("gyro", "<i2", (3,)),
        ("mag", "<i2", (3,)),
    ]
)
POSE_ROW = np.dtype(
    [
        ("host_ns", "<i8"),
        ("counter", "<u4"),
        ("quality", "u1"),  # a PoseQuality
        ("port_status", "<u4"),
        ("quaternion", "<f4", (4,)),
        ("position", "<f4", (3,)),
        ("indicator", "<f4"),
    ]
)
FRAME_ROW = np.dtype(
    [
        ("host_ns", "<i8"),  # end of the first row's exposure
        ("exposure_us", "<u4"),  # 0 where the camera does not say
    ]
)


class PoseQuality(IntEnum):
    GOOD = 0
    MISSING = 1
    OUT_OF_VOLUME = 2
    FAULTY = 3


@dataclass(frozen=True, kw_only=True)
class Link:
    """One unbroken run of a sensor's counter, and how to read its rows. A reconnection is a new Link."""

    source: str  # the sensor's name on the station
    kind: Kind
    transport: Transport
    rate_hz: float
    counter_step: int = 1  # per sample
    # Per-axis factors from a row's field to g, deg/s or uT. A field that is not listed needs none.
    scale: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    details: Mapping[str, str | float] = field(default_factory=dict)
    id: str = field(default_factory=lambda: secrets.token_hex(4))
