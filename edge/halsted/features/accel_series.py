"""Several accelerometers as one series, on one grid, as a right-hander would have moved them."""

from collections.abc import Mapping

import numpy as np

from halsted.features.families import Series
from halsted.sync.resample import on_grid
from halsted.trial import AccelStream


def accel_series(
    streams: Mapping[str, AccelStream], rate_hz: float, *, gyro: bool, mirror_axes: Mapping[str, str]
) -> Series:
    """Raw axes over the span that all streams share. Streams named in `mirror_axes` are reflected."""
    start_s = max(stream.time_s[0] for stream in streams.values())
    end_s = min(stream.time_s[-1] for stream in streams.values())
    grid_s = start_s + np.arange(max(0, round((end_s - start_s) * rate_hz) + 1)) / rate_hz
    channels, columns = [], []
    for name, stream in streams.items():
        flip = np.array([-1.0 if axis == mirror_axes.get(name) else 1.0 for axis in "xyz"])
        parts = {"a": stream.accel_g * flip}
        if gyro and stream.gyro_dps is not None:
            # A mirror keeps the sense of a turn about its own normal, and reverses the other two.
            parts["g"] = stream.gyro_dps * flip * flip.prod()
        channels += [f"{name}.{sensor}{axis}" for sensor in parts for axis in "xyz"]
        columns.append(
            on_grid(stream.time_s, np.hstack(list(parts.values())), stream.rate_hz, grid_s, rate_hz)
        )
    return Series("accel", tuple(channels), np.hstack(columns))
