"""Which columns make up which sensor."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Literal

from halsted.errors import InputError
from halsted.formats.columns import Column, parse_column
from halsted.formats.table import Table
from halsted.formats.units import unit_named
from halsted.names import checked_name

SensorKind = Literal["accel", "pose"]

MAX_COLUMNS = 1000
_PARTS = {"accel": ["accel", "gyro", "mag"], "pose": ["position", "quaternion"]}
_WITHOUT_GRAVITY = {"linear", "lin", "user", "free"}


@dataclass(frozen=True)
class Sensor:
    kind: SensorKind
    label: str  # what its columns' names share
    parts: dict[str, list[Column]]  # by quantity, in the order (w,) x, y, z


@dataclass(frozen=True)
class Layout:
    table: Table
    sensors: list[Sensor]
    clocks: list[Column]  # every time, clock and frame column
    sources: list[Column] = field(default_factory=list)
    wrap_s: float | None = None  # where the clock starts again from 0
    frames_per_s: float | None = None
    notes: tuple[str, ...] = ()

    def stream_name(self, sensor: Sensor) -> str:
        if len(self.sensors) == 1 or not sensor.label:
            return sensor.kind
        shared = sum(other.label == sensor.label for other in self.sensors) > 1
        return checked_name(f"{sensor.label}_{sensor.kind}" if shared else sensor.label)


def header_score(cells: list[str]) -> int:
    """How many axes the cells name."""
    names = [cell for cell in cells[:MAX_COLUMNS] if len(cell) < 100 and not set(cell).isdisjoint("xyzXYZ")]
    return sum(bool(column and column.axis) for column in (parse_column(0, name) for name in names))


def named_layout(table: Table, kind: SensorKind | None) -> Layout:
    if len(table.header) > MAX_COLUMNS:
        raise InputError(f"{table.path} has more than {MAX_COLUMNS} columns")
    table = _with_units_row(table)
    columns = [column for i, name in enumerate(table.header) if (column := parse_column(i, name[:200]))]
    groups = _groups(table, columns)
    for label in [label for label, quantity in groups if not quantity]:
        if (label, "quaternion") in groups and (label, "position") not in groups and kind != "accel":
            groups[label, "position"] = groups.pop((label, ""))
    sensors = _sensors(groups)
    bare = {label: group for (label, quantity), group in groups.items() if not quantity}
    if bare and not any(kind in (None, sensor.kind) for sensor in sensors):
        if not kind:
            raise InputError(
                f"{table.path}: {listed(next(iter(bare.values())))} could be acceleration or position; "
                "say which with --kind accel or --kind pose"
            )
        sensors = _sensors(groups | {(label, _PARTS[kind][0]): group for label, group in bare.items()})
    if not sensors:
        raise InputError(
            f"{table.path}: found no columns of acceleration (such as ax, ay, az) or position (x, y, z); "
            f"line {table.body_line - 1} has {', '.join(table.header)!r:.200}"
        )
    clocks = [column for column in columns if column.quantity in ("time", "clock", "frame")]
    return Layout(table, sensors, clocks, [column for column in columns if column.quantity == "source"])


def listed(columns: list[Column]) -> str:
    return ", ".join(repr(column.name) for column in columns)


def _with_units_row(table: Table) -> Table:
    """Some loggers write the units on a row of their own, below the names."""
    cells = table.sample[0].cells if table.sample else []
    if not any(map(unit_named, cells)) or any(cell.lstrip("-+.")[:1].isdigit() for cell in cells):
        return table
    row, *sample = table.sample
    units = cells + [""] * len(table.header)
    header = [
        f"{name} ({unit.strip('()[]')})" if unit_named(unit) else name
        for name, unit in zip(table.header, units, strict=False)
    ]
    return replace(table, header=header, body_line=row.last_line + 1, sample=sample)


def _groups(table: Table, columns: list[Column]) -> dict[tuple[str, str], list[Column]]:
    """Complete sets of axes, by sensor and quantity."""
    found: dict[tuple[str, str], list[Column]] = defaultdict(list)
    for column in columns:
        if column.axis and column.quantity != "other":
            found[column.sensor, column.quantity].append(column)
    groups = {}
    for (label, quantity), group in found.items():
        axes = {"w" if column.axis == "0" else column.axis: column for column in group}
        if quantity == "orientation" and len(axes) < 4:
            continue  # Euler angles
        if quantity in ("orientation", "quaternion"):
            quantity, wanted = "quaternion", "w123" if "1" in axes else "wxyz"
        else:
            wanted = "xyz"
        missing = [axis for axis in wanted if axis not in axes]
        if len(missing) >= len(wanted) - 1:
            continue  # one name that only looks like an axis
        if len(axes) < len(group):
            problem = "repeat an axis; give each sensor a prefix, as in left_ax and right_ax"
        elif "4" in axes:
            problem = "do not say which is the scalar; name them qw, qx, qy, qz"
        elif missing:
            problem = f"have no column for {' or '.join(missing)}"
        else:
            groups[label, quantity] = [axes[axis] for axis in wanted]
            continue
        raise table.error(table.body_line - 1, f"{listed(group)} {problem}")
    return groups


def _sensors(groups: dict[tuple[str, str], list[Column]]) -> list[Sensor]:
    sensors = []
    for label, quantity in groups:
        if quantity not in ("accel", "position"):
            continue
        kind: SensorKind = "accel" if quantity == "accel" else "pose"
        # "Linear acceleration" is derived from the plain one, and stands in only where that is absent.
        plain = "_".join(word for word in label.split("_") if word not in _WITHOUT_GRAVITY)
        if plain == label or (plain, quantity) not in groups:
            parts = {part: groups[plain, part] for part in _PARTS[kind] if (plain, part) in groups}
            sensors.append(Sensor(kind, plain, parts | {quantity: groups[label, quantity]}))
    return sensors
