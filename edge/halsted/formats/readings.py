"""A file's numbers with their units and times settled, and notes on how."""

import zlib
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from halsted.errors import InputError
from halsted.formats import stamps
from halsted.formats.cells import Parser, number, read_numbers
from halsted.formats.columns import Column
from halsted.formats.layout import Layout, Sensor, listed
from halsted.formats.units import CHOICES, SCALES, Choices, time_unit
from halsted.limits import DAY_S
from halsted.trial import Floats

Rows = NDArray[np.intp]

_ABSENT = 3e28  # NDI writes -3.697314E28 for no value
_AURORA_FRAMES_PER_SAMPLE = 8
_EVIDENCE = {
    "time": "the sample rate that it gives",
    "accel": "the size of gravity",
    "gyro": "how fast gravity turns",
    "position": "the distance from the tracker",
}


class Readings:
    def __init__(self, layout: Layout, choices: Choices) -> None:
        self._layout, self._choices = layout, choices
        self.path = layout.table.path
        self.notes = list(layout.notes)
        self.origin_s = 0.0  # the file's own time where `stamps_s` reads zero
        self._clocks = {sensor.label: self._clock_of(sensor) for sensor in layout.sensors}
        parsers = self._parsers()
        self._numbers = read_numbers(layout.table, parsers)
        if self._numbers.cut_line:
            self.note(f"Left out line {self._numbers.cut_line}, the last, which is incomplete")
        unused = [name for i, name in enumerate(layout.table.header) if name and i not in parsers]
        if unused and not layout.table.ragged:
            self.note(f"Columns not used: {', '.join(unused):.300}")
        self._check_one_source()

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def note_rows(self, rows: Rows, what: str) -> None:
        if len(rows):
            where = "1 row, on line" if len(rows) == 1 else f"{len(rows)} rows, the first on line"
            self.note(f"{what}: {where} {self._numbers.lines[rows[0]]}")

    def error(self, row: int, problem: str) -> InputError:
        return self._layout.table.error(int(self._numbers.lines[row]), problem)

    def take(self, columns: list[Column]) -> Floats:
        """(N, K), as written but for NaN in place of infinities. Each column can be taken once."""
        values = np.column_stack([self._numbers.columns.pop(column.index) for column in columns])
        if not -_ABSENT < values.min() <= values.max() < _ABSENT:
            values[np.abs(values) > _ABSENT] = np.nan
        return values

    def scale(self, quantity: str, columns: list[Column], infer: Callable[[], str | None]) -> Floats:
        """(K,): the factor for each column, from the header, else --unit, else the data."""
        stated = [column.unit for column in columns if column.unit]
        unit = self._choices.units.get(quantity)
        if stated:
            if unit and unit != stated[0]:
                self.note(f"Read {listed(columns)} in {stated[0]}, as the file says, not in {unit}")
            unit = stated[0]
        elif not unit:
            if not (unit := infer()):
                options = " or ".join(f"--unit {choice}" for choice in CHOICES[quantity])
                raise InputError(f"{self.path}: cannot tell the unit of {listed(columns)}; give {options}")
            self.note(f"Took {listed(columns)} to be in {unit}, from {_EVIDENCE[quantity]}")
        return np.array([SCALES[quantity][column.unit or unit] for column in columns])

    def stamps_s(self, sensor: Sensor) -> Floats:
        """Each row's time, from any origin; NaN where it has none."""
        clock = self._clocks[sensor.label]
        if not clock:
            return np.arange(len(self._numbers.lines)) / self._given_rate_hz("has no time column")
        parts = [self._numbers.columns[column.index] for column in clock]
        if len(clock) > 1:
            return self._joined_clock_s(clock, parts)
        known = np.flatnonzero(np.abs(parts[0]) < _ABSENT)
        if len(known) < 2:
            raise InputError(f"{self.path} has fewer than 2 samples with a time")
        # The origin goes before the scaling, which would round an epoch's last digits.
        origin = parts[0][known[0]]
        values = (parts[0] if len(known) == len(parts[0]) else parts[0][known]) - origin
        scale = self._seconds_per_tick(clock[0], abs(stamps.mean_step(values)))
        wrap_s = DAY_S if self._is_text(clock[0]) else self._layout.wrap_s
        time_s = np.full(len(parts[0]), np.nan)
        time_s[known] = stamps.unwrapped(values * scale, wrap_s) if wrap_s else values * scale
        shared = all(other == clock for other in self._clocks.values())
        if not shared:
            return np.asarray(time_s + origin * scale)
        self.origin_s = 0.0 if clock[0].quantity == "frame" else float(origin * scale)
        return time_s

    def _seconds_per_tick(self, column: Column, step: float) -> float:
        if not step:
            raise InputError(
                f"{self.path}: {column.name!r} hardly changes from row to row; export it with all its "
                "digits, or remove it and give the sample rate, as in --unit 50Hz"
            )
        if self._is_text(column):
            return 1.0
        unitless = not column.unit and "time" not in self._choices.units
        if column.quantity == "frame" or (unitless and self._choices.rate_hz and not time_unit(step)):
            steps = np.diff(self._numbers.columns[column.index])
            step = float(np.median(steps[steps > 0])) if (steps > 0).any() else step
            frames_per_s = self._layout.frames_per_s
            if frames_per_s and not self._choices.rate_hz and step % _AURORA_FRAMES_PER_SAMPLE == 0:
                self.note(f"Timed by the frame number, at the Aurora's {frames_per_s:g} a second")
                return 1 / frames_per_s
            return 1 / step / self._given_rate_hz("counts frames but has no time column")
        if self._choices.rate_hz:
            self.note(f"Timed by {column.name!r}, not by the {self._choices.rate_hz:g} Hz given")
        return float(self.scale("time", [column], lambda: time_unit(step))[0])

    def _joined_clock_s(self, clock: list[Column], parts: list[Floats]) -> Floats:
        parts_s = [part * SCALES["time"][str(c.unit)] for c, part in zip(clock, parts, strict=True)]
        if (parts_s[-1] > 1.001 * SCALES["time"][str(clock[-2].unit)]).any():
            return parts_s[-1]  # not parts of one time, but the whole of it in two units
        return stamps.unwrapped(np.sum(parts_s, axis=0), DAY_S)

    def _given_rate_hz(self, why: str) -> float:
        if not self._choices.rate_hz:
            raise InputError(f"{self.path} {why}; give the sample rate, as in --unit 50Hz")
        return self._choices.rate_hz

    def _clock_of(self, sensor: Sensor) -> list[Column]:
        """One column, or the parts of a time from the hours down."""
        others = {other.label for other in self._layout.sensors} - {sensor.label, ""}
        clocks = [column for column in self._layout.clocks if column.sensor not in others]
        parts = {column.unit: column for column in clocks if column.quantity == "clock"}
        split = sorted(parts.values(), key=lambda column: -SCALES["time"][str(column.unit)])
        times = [column for column in clocks if column.quantity == "time" and self._tells_time(column)]
        if len(split) > 1 or (split and not times and split[0].unit not in ("h", "min")):
            return split
        # A sensor's own clock comes first, then a number, which is often finer than a date beside it.
        own = [column for column in times if column.sensor == sensor.label != ""]
        ranked = sorted(own or times, key=lambda column: (self._is_text(column), not column.unit))
        return (ranked or [column for column in clocks if column.quantity == "frame"])[:1]

    def _first_cell(self, column: Column) -> str:
        cells = (
            row.cells[column.index] for row in self._layout.table.sample if column.index < len(row.cells)
        )
        return next((cell for cell in cells if any(map(str.isdigit, cell))), "")

    def _is_text(self, column: Column) -> bool:
        return ":" in self._first_cell(column)

    def _tells_time(self, column: Column) -> bool:
        return self._is_text(column) or column.name.strip().lower() != "date"

    def _parsers(self) -> dict[int, Parser]:
        parsers: dict[int, Parser] = {}
        for sensor in self._layout.sensors:
            for column in self._clocks[sensor.label]:
                parsers[column.index] = stamps.stamp_s if self._is_text(column) else number
            for quantity, columns in sensor.parts.items():
                parsers |= {c.index: _tracked if quantity == "status" else number for c in columns}
        return parsers | {column.index: _fingerprint for column in self._layout.sources}

    def _check_one_source(self) -> None:
        for column in self._layout.sources:
            values = self._numbers.columns[column.index]
            named = np.flatnonzero(values)
            if len(changes := named[1:][np.diff(values[named]) != 0]):
                raise self.error(
                    changes[0],
                    f"{column.name!r} changes, so the rows are not all of one recording; "
                    "give each its own file, or each sensor its own columns",
                )


def _tracked(status: str) -> float:
    return status.strip().lower() in ("ok", "enabled")


def _fingerprint(cell: str) -> float:
    return zlib.crc32("".join(cell.lower().split()).encode())
