"""Halsted's own CSV, written and read: a file for each sensor and one of marks, all on the trial's clock."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from halsted.errors import InputError
from halsted.formats.cells import number, read_numbers
from halsted.formats.layout import header_score
from halsted.formats.sensor_csv import MAX_BYTES
from halsted.formats.stamps import rate_and_lost
from halsted.formats.table import Table, open_table
from halsted.names import checked_name
from halsted.trial import AccelStream, Mark, PoseStream, Trial

TIME = "trial_time (s)"

_MARK_HEADER = ["kind", f"start {TIME}", f"end {TIME}", "value"]
_COLUMNS = {
    "accel_g": ["ax (g)", "ay (g)", "az (g)"],
    "gyro_dps": ["gx (deg/s)", "gy (deg/s)", "gz (deg/s)"],
    "mag_ut": ["mx (uT)", "my (uT)", "mz (uT)"],
    "position_mm": ["x (mm)", "y (mm)", "z (mm)"],
    "quaternion": ["qw", "qx", "qy", "qz"],
    "indicator": ["indicator"],
}
_FIELDS = {"accel": ["accel_g", "gyro_dps", "mag_ut"], "pose": ["position_mm", "quaternion", "indicator"]}
_ROWS_AT_ONCE = 10_000
# What a spreadsheet would run as a formula, or turn into a date or another number.
_NOT_TEXT = re.compile(r"(?!(0|[1-9]\d{0,10})\Z)[-=+@'.\s\d]")


def _key(heading: str) -> str:
    """What is left of a heading whatever its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", heading).casefold()


_TIME_KEYS = {_key(column) for column in (TIME, *_MARK_HEADER[1:3])}


def may_be_export(head: bytes) -> bool:
    return _key(TIME) in _key(head.decode(errors="ignore"))


def write_stream(name: str, stream: AccelStream | PoseStream, path: Path) -> None:
    """Every number has all of its digits. A missing pose is a row with only its time."""
    fields = {
        field: values for field in _FIELDS[stream.kind] if (values := getattr(stream, field)) is not None
    }
    rows = np.column_stack([np.round(stream.time_s, 9), *fields.values()])
    with path.open("w", encoding="utf-8") as file:
        print(
            TIME, *(f"{name}.{column}" for field in fields for column in _COLUMNS[field]), sep=",", file=file
        )
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            lines = (",".join(map(repr, row)) for row in rows[first : first + _ROWS_AT_ONCE].tolist())
            print("\n".join(lines).replace("nan", ""), file=file)


def marks_table(marks: Iterable[Mark]) -> bytes:
    rows = [[_as_text(m.kind), round(m.start_s, 9), round(m.end_s, 9), _as_text(m.value)] for m in marks]
    return csv_bytes([_MARK_HEADER, *rows], "utf-8-sig")  # without the mark, Excel garbles accents


def csv_bytes(rows: Iterable[Sequence[object]], encoding: str = "utf-8") -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode(encoding)


def read_trial_csv(path: Path) -> Trial | None:
    """None if the columns are no longer those that were written."""
    table = open_table(
        path, lambda cells: sum(_key(cell[:99]) in _TIME_KEYS for cell in cells), max_bytes=MAX_BYTES
    )
    places = {_key(cell): index for index, cell in enumerate(table.header)}
    if all(_key(column) in places for column in _MARK_HEADER):
        marks = _marks(table, [places[_key(column)] for column in _MARK_HEADER])
        return Trial(streams={}, name=path.stem, marks=tuple(marks))
    name = next((cell.partition(".")[0] for cell in table.header if "." in cell and header_score([cell])), "")
    for kind, own in _FIELDS.items():
        wanted = {field: [_key(f"{name}.{column}") for column in _COLUMNS[field]] for field in own}
        fields = {
            field: [places[key] for key in keys] for field, keys in wanted.items() if set(keys) <= set(places)
        }
        if own[0] in fields and _key(TIME) in places:
            used = {places[_key(TIME)], *(index for indices in fields.values() for index in indices)}
            unused = [cell for index, cell in enumerate(table.header) if cell and index not in used]
            if not header_score(unused) and not set(map(_key, unused)) & (_TIME_KEYS | {"qw"}):
                trial = _stream(table, checked_name(name), kind, places[_key(TIME)], fields)
                notes = [f"Columns not used: {', '.join(unused):.300}"] if unused else []
                return replace(trial, notes=(*trial.notes, *notes))
    return None


def _as_text(text: str) -> str:
    return f"'{text}" if _NOT_TEXT.match(text) else text


def _marks(table: Table, indices: list[int]) -> Iterable[Mark]:
    for row in table.rows():
        kind, start, end, value = (row.cells[i] if i < len(row.cells) else "" for i in indices)
        try:
            start_s, end_s = (float(cell.replace(",", ".")) for cell in (start, end))
        except ValueError:
            start_s = end_s = math.nan
        if not (kind and -math.inf < start_s <= end_s < math.inf):
            raise table.error(row.line, "a mark needs a kind, a start in seconds, and an end no earlier")
        yield Mark(kind.removeprefix("'"), start_s, end_s, value.removeprefix("'"))


def _stream(table: Table, name: str, kind: str, time_at: int, fields: dict[str, list[int]]) -> Trial:
    used = [time_at, *(index for indices in fields.values() for index in indices)]
    numbers = read_numbers(table, dict.fromkeys(used, number))
    columns = numbers.columns
    time_s = columns[time_at]
    if len(time_s) < 2:
        raise InputError(f"{table.path} has fewer than 2 samples")
    if len(wrong := np.flatnonzero(~(np.diff(time_s, prepend=-np.inf) > 0) | ~(np.abs(time_s) < 1e6))):
        raise table.error(int(numbers.lines[wrong[0]]), "the time is missing, far off, or does not rise")
    arrays = {field: np.column_stack([columns[each] for each in names]) for field, names in fields.items()}
    cells = np.hstack(list(arrays.values()))
    if len(
        wrong := np.flatnonzero((~np.isfinite(cells) if kind == "accel" else np.isinf(cells)).any(axis=1))
    ):
        raise table.error(int(numbers.lines[wrong[0]]), "a reading is missing; fill it in or delete the row")
    rate_hz, lost = rate_and_lost(time_s)
    common: dict[str, Any] = {
        "time_s": time_s,
        "rate_hz": rate_hz,
        "lost": lost,
        "details": {"clock": "trial", "file_start_s": float(time_s[0])},
    }
    stream: AccelStream | PoseStream
    if kind == "accel":
        stream = AccelStream(**common, **arrays)  # type: ignore[arg-type]
    else:
        position_mm = arrays["position_mm"]
        position_mm[np.isnan(position_mm).any(axis=1)] = np.nan
        stream = PoseStream(
            **common,
            position_mm=position_mm,
            quaternion=arrays.get("quaternion", np.full((len(time_s), 4), np.nan)),
            indicator=arrays["indicator"][:, 0] if "indicator" in arrays else None,
        )
    notes = (f"Left out line {numbers.cut_line}, the last, which is incomplete",) if numbers.cut_line else ()
    return Trial(streams={name: stream}, name=table.path.stem, notes=notes)
