"""Accelerometer and pose tables, as loggers write them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from halsted.errors import InputError
from halsted.formats import stamps
from halsted.formats.layout import Layout, Sensor, SensorKind, header_score, listed, named_layout
from halsted.formats.makers import makers_layout, opens_log
from halsted.formats.readings import Readings, Rows
from halsted.formats.table import open_table
from halsted.formats.units import (
    MIN_GRAVITY_G,
    Choices,
    accel_unit,
    gravity_size,
    gyro_unit,
    position_unit,
)
from halsted.limits import DAY_S, LARGEST, RATES_HZ
from halsted.trial import AccelStream, Floats, PoseStream, Stream, Trial

MAX_BYTES = 1_000_000_000
_MAX_BRIDGE_S = 0.25


def read_sensor_csv(path: Path, *, kind: SensorKind | None = None, units: Sequence[str] = ()) -> Trial:
    """`kind` and `units`, the user's --kind and --unit, settle what the columns' names leave open."""
    choices = Choices.parse(units)
    layout = _layout(path, kind)
    readings = Readings(layout, choices)
    streams: dict[str, Stream] = {}
    for sensor in layout.sensors:
        name = layout.stream_name(sensor)
        read = _accel_stream if sensor.kind == "accel" else _pose_stream
        if (stream := read(readings, sensor)) is None:
            readings.note(f"Left out sensor {name!r}, which has fewer than 2 readings")
        elif streams.setdefault(name, stream) is not stream:
            raise InputError(f"{path}: two sensors would be named {name!r}; give each its own prefix")
    if not streams:
        raise InputError(f"{path} has fewer than 2 readings of any sensor")
    start_s = min(stream.time_s[0] for stream in streams.values())
    streams = {
        name: replace(
            each,
            time_s=np.round(each.time_s - start_s, 9),
            details={"file_start_s": readings.origin_s + float(each.time_s[0])},
        )
        for name, each in streams.items()
    }
    return Trial(streams=streams, name=path.stem, path=path, notes=tuple(readings.notes))


def _layout(path: Path, kind: SensorKind | None) -> Layout:
    table = open_table(path, lambda cells: opens_log(cells) or 2 * header_score(cells), max_bytes=MAX_BYTES)
    layout = makers_layout(table) or named_layout(table, kind)
    sensors = [sensor for sensor in layout.sensors if kind in (None, sensor.kind)]
    if not sensors:
        raise InputError(f"{path} holds {layout.sensors[0].kind} columns, but --kind says {kind}")
    return replace(layout, sensors=sensors)


def _accel_stream(readings: Readings, sensor: Sensor) -> AccelStream | None:
    columns = sensor.parts["accel"]
    accel = readings.take(columns)
    present = _complete(accel)
    if np.count_nonzero(present) < 2:
        return None
    readings.note_rows(np.flatnonzero(~present), f"Left out for a blank in {listed(columns)}")
    stamps_s = readings.stamps_s(sensor)
    rows, time_s = _timed(readings, stamps_s, np.flatnonzero(present), accel)
    rate_hz, lost = _rate_and_lost(readings, time_s)
    accel = _at(accel, rows)

    accel *= readings.scale("accel", columns, lambda: accel_unit(gravity_size(accel, rate_hz)))
    _check_size(readings, sensor, "accel", accel, rows)
    gravity_g = gravity_size(accel, rate_hz)
    if gravity_g > 4:
        raise InputError(
            f"{readings.path}: {listed(columns)} would make gravity {gravity_g:.3g} g; "
            "correct the unit in the header or in --unit"
        )
    if gravity_g < MIN_GRAVITY_G:
        readings.note(f"{listed(columns)} show only {gravity_g:.2g} g: gravity is removed, or the unit wrong")

    gyro = _beside_accel(readings, sensor, "gyro", stamps_s, rows)
    if gyro is not None:
        gyro *= readings.scale("gyro", sensor.parts["gyro"], lambda: gyro_unit(gyro, accel, rate_hz))
        _check_size(readings, sensor, "gyro", gyro, rows)
    mag = _beside_accel(readings, sensor, "mag", stamps_s, rows)
    if mag is not None and not any(column.unit for column in sensor.parts["mag"]):
        readings.note(f"Left out {listed(sensor.parts['mag'])}, since the header gives no unit, such as uT")
        mag = None
    elif mag is not None:
        mag *= readings.scale("mag", sensor.parts["mag"], lambda: None)
    return AccelStream(time_s=time_s, rate_hz=rate_hz, lost=lost, accel_g=accel, gyro_dps=gyro, mag_ut=mag)


def _beside_accel(
    readings: Readings, sensor: Sensor, quantity: str, stamps_s: Floats, rows: Rows
) -> Floats | None:
    """The gyro or magnetometer at the accelerometer's rows. Phones log them on rows of their own."""
    if not (columns := sensor.parts.get(quantity)):
        return None
    values = readings.take(columns)
    present = _complete(values)
    blank = rows[~present[rows]]
    if not present.any() or not values.any():
        readings.note(f"Left out {listed(columns)}, which hold no readings")
        return None
    if len(blank):
        known = np.flatnonzero(present & np.isfinite(stamps_s))
        known = known[np.argsort(stamps_s[known], kind="stable")]
        edges_s = np.r_[-np.inf, stamps_s[known], np.inf]
        after = np.searchsorted(edges_s, stamps_s[blank])
        nearest_s = np.minimum(edges_s[after] - stamps_s[blank], stamps_s[blank] - edges_s[after - 1])
        if nearest_s.max() > _MAX_BRIDGE_S / 2:
            readings.note_rows(blank, f"Left out all of {listed(columns)}, for blanks too long to fill")
            return None
        for axis in values.T:
            axis[blank] = np.interp(stamps_s[blank], stamps_s[known], axis[known])
        readings.note_rows(blank, f"Interpolated {listed(columns)}")
    return _at(values, rows)


def _pose_stream(readings: Readings, sensor: Sensor) -> PoseStream | None:
    parts = {quantity: readings.take(columns) for quantity, columns in sensor.parts.items()}
    position, columns = parts["position"], sensor.parts["position"]
    quaternion = parts.get("quaternion", np.full((len(position), 4), np.nan))
    oriented = _complete(quaternion) & quaternion.any(axis=1)
    good = _complete(position) & (oriented if oriented.any() else position.any(axis=1))
    if "status" in parts:
        good &= parts["status"][:, 0] == 1
    if good.sum() < 2:
        return None
    position[~good] = quaternion[~(good & oriented)] = np.nan
    readings.note_rows(np.flatnonzero(~good), f"No pose for {sensor.label or 'the sensor'}")
    if len(wrong := np.flatnonzero(np.abs(np.linalg.norm(quaternion, axis=1) - 1) > 0.05)):
        raise readings.error(wrong[0], f"{listed(sensor.parts['quaternion'])} are not a unit quaternion")

    position *= readings.scale("position", columns, lambda: position_unit(position[good]))
    rows, time_s = _timed(readings, readings.stamps_s(sensor), np.arange(len(position)), position)
    rate_hz, lost = _rate_and_lost(readings, time_s)
    position = _at(position, rows)
    _check_size(readings, sensor, "position", position, rows)
    return PoseStream(
        time_s=time_s,
        rate_hz=rate_hz,
        lost=lost,
        position_mm=position,
        quaternion=_at(quaternion, rows),
        indicator=np.where(good, parts["indicator"][:, 0], np.nan)[rows] if "indicator" in parts else None,
    )


def _timed(readings: Readings, stamps_s: Floats, rows: Rows, values: Floats) -> tuple[Rows, Floats]:
    """Those of the rows that are samples, and their rising times."""
    untimed = ~np.isfinite(stamps_s[rows])
    readings.note_rows(rows[untimed], "Left out for having no time")
    rows = rows[~untimed]
    time_s = _at(stamps_s, rows)
    steps_s = np.diff(time_s)
    if len(back := np.flatnonzero(steps_s < 0)):
        raise readings.error(
            rows[back[0] + 1],
            f"time runs backwards, by {-steps_s[back[0]]:.6g} s; "
            "correct it, sort the rows, or split the file if it holds two recordings",
        )
    if not steps_s.any():
        raise InputError(f"{readings.path} has fewer than 2 samples with different times")
    if time_s[-1] - time_s[0] > DAY_S:
        raise readings.error(rows[steps_s.argmax() + 1], "time jumps, making the recording longer than a day")
    repeats = np.flatnonzero(steps_s == 0) + 1
    copies = np.array_equal(values[rows[repeats]], values[rows[repeats - 1]], equal_nan=True)
    if not (len(repeats) and copies) and stamps.bunched(time_s):
        readings.note(
            "Spaced the samples evenly, since their times come in bunches; brief losses cannot show"
        )
        time_s = stamps.spread(time_s)
        repeats = np.flatnonzero(np.diff(time_s) <= 0) + 1
    readings.note_rows(rows[repeats], "Left out for repeating the time before")
    return (np.delete(rows, repeats), np.delete(time_s, repeats)) if len(repeats) else (rows, time_s)


def _rate_and_lost(readings: Readings, time_s: Floats) -> tuple[float, int]:
    rate_hz, lost = stamps.rate_and_lost(time_s)
    if not RATES_HZ[0] <= rate_hz <= RATES_HZ[1]:
        raise InputError(
            f"{readings.path}: its times give {rate_hz:g} samples a second, outside {RATES_HZ[0]:g} to "
            f"{RATES_HZ[1]:g}; correct the unit of time in the header or in --unit"
        )
    return rate_hz, lost


def _check_size(readings: Readings, sensor: Sensor, quantity: str, values: Floats, rows: Rows) -> None:
    limit, unit = LARGEST[quantity]
    if len(past := np.flatnonzero((values > limit) | (values < -limit))):
        raise readings.error(
            rows[past[0] // 3],
            f"{sensor.parts[quantity][past[0] % 3].name!r} comes to {values.flat[past[0]]:.6g} {unit}, "
            f"past the limit of {limit:g}; correct the cell or the unit",
        )


def _complete(values: Floats) -> NDArray[np.bool_]:
    return np.asarray(np.isfinite(np.einsum("nk->n", values)))


def _at(values: Floats, rows: Rows) -> Floats:
    return values if len(rows) == len(values) else values[rows]
