"""A table's columns as numbers.

NumPy parses each block. One that it refuses is read again cell by cell, which finds the line at fault.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from halsted.errors import InputError
from halsted.formats.table import Row, Table
from halsted.trial import Floats

Parser = Callable[[str], float]  # raises ValueError

BLANKS = frozenset(["", "-", "--", "\u2013", "\u2014", "?", "na", "n/a", "#n/a", "nan", "null"])
_SWAP_MARKS = str.maketrans(",.", ".,")
# 1,234 is no evidence of a decimal comma: it may be a thousand and more.
_DECIMAL_COMMA = re.compile(r"(?![-+]?[1-9]\d{0,2},\d{3}$)[-+]?\d+,\d+([eE][-+]?\d+)?")
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]$|N/A$)")  # but not a spreadsheet's error, such as #DIV/0!


@dataclass(frozen=True)
class Numbers:
    columns: dict[int, Floats]  # by index in the header; NaN for a blank cell
    lines: NDArray[np.int32]  # of each row
    cut_line: int | None  # a last row that stops short, and was left out


def number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan if cell.lower() in BLANKS else float(cell.replace("\u2212", "-"))


def read_numbers(table: Table, parsers: Mapping[int, Parser]) -> Numbers:
    reader = _Reader(table, parsers)
    pieces: dict[int, list[Floats]] = {index: [] for index in parsers}
    lines = []
    for first_line, text in table.blocks():
        columns, block_lines = reader.at_once(first_line, text) or reader.cell_by_cell(first_line, text)
        for index, column in zip(parsers, columns, strict=True):
            pieces[index].append(column)
        lines.append(block_lines)
    if not sum(map(len, lines)):
        raise reader.fault or InputError(f"{table.path} has a header but no samples")
    joined = {index: np.concatenate(pieces.pop(index)) for index in parsers}
    return Numbers(joined, np.concatenate(lines), reader.cut_line)


_Block = tuple[list[Floats], NDArray[np.int32]]


class _Reader:
    def __init__(self, table: Table, parsers: Mapping[int, Parser]) -> None:
        self._table = table
        self._parsers = parsers
        self._width = max(parsers) + 1
        self._decimal_comma = False
        self._look_for_decimal_comma(table.sample)
        # An incomplete row is an error only once another row follows it.
        self.cut_line: int | None = None
        self.fault: InputError | None = None

    def at_once(self, first_line: int, text: str) -> _Block | None:
        separator = self._table.separator
        if self._decimal_comma:
            text, separator = text.translate(_SWAP_MARKS), separator.translate(_SWAP_MARKS)
        lines = text.removesuffix("\n").split("\n")
        numbers = np.arange(first_line, first_line + len(lines), dtype=np.int32)
        if (cleared := separator * (len(self._table.header) - 1)) in lines:
            lines = ["" if line == cleared else line for line in lines]
        if not all(lines):
            numbers = numbers[np.fromiter(map(bool, lines), bool, len(lines))]
            lines = list(filter(None, lines))
        if self.fault or not lines or not lines[0].strip() or ('"' in text and text.count('"') % 2):
            return None
        # Unused columns are read too, as one letter each, so that NumPy checks the width of every row.
        width = len(self._table.header)
        if self._table.sample and not self._table.ragged:
            width = max(self._width, len(self._table.sample[0].cells))
        fields = [(str(i), "f8" if i in self._parsers else "U1") for i in range(width)]
        try:
            block = np.loadtxt(
                lines,
                dtype=fields,
                delimiter=None if separator == " " else separator,
                usecols=range(width) if self._table.ragged else None,
                converters={i: parse for i, parse in self._parsers.items() if parse is not number},
                quotechar='"',
                comments=None,
                encoding=None,
                ndmin=1,
            )
        except ValueError:
            return None
        unnamed = range(len(self._table.header), width)
        if len(block) != len(lines) or any(not np.isin(block[str(i)], ["", " "]).all() for i in unnamed):
            return None
        return [block[str(index)].copy() for index in self._parsers], numbers

    def cell_by_cell(self, first_line: int, text: str) -> _Block:
        rows = [row for row in self._table.rows_in(first_line, text) if not _COMMENT.match(row.cells[0])]
        self._look_for_decimal_comma(rows)
        unended_line = first_line + text.count("\n")
        values, lines = [], []
        for row in rows:
            if self.fault:
                raise self.fault
            try:
                values.append(self._parse(row))
                lines.append(row.line)
            except InputError as fault:
                if len(row.cells) >= self._width and row.line != unended_line:
                    raise
                self.cut_line, self.fault = row.line, fault
        columns = np.array(values, dtype=float).reshape(-1, len(self._parsers)).T
        return [column.copy() for column in columns], np.array(lines, dtype=np.int32)

    def _parse(self, row: Row) -> list[float]:
        if len(row.cells) < self._width:
            raise self._table.error(row.line, f"only {len(row.cells)} of {len(self._table.header)} cells")
        values = []
        for index, parse in self._parsers.items():
            cell = row.cells[index]
            try:
                values.append(parse(cell.translate(_SWAP_MARKS) if self._decimal_comma else cell))
            except ValueError:
                example = "1234,5" if self._decimal_comma else "1234.5"
                form = f"a number such as {example}" if parse is number else "a time such as 14:05:09.250"
                raise self._table.error(
                    row.line, f"{cell!r:.60} under {self._table.header[index]!r:.60} is not {form}"
                ) from None
        return values

    def _look_for_decimal_comma(self, rows: list[Row]) -> None:
        """Once a comma has been seen, a point is refused, since it may group thousands."""
        numeric = [index for index, parse in self._parsers.items() if parse is number]
        for row in rows:
            for cell in (row.cells[index] for index in numeric if index < len(row.cells)):
                if _DECIMAL_COMMA.fullmatch(cell):
                    self._decimal_comma = True
                    return
                if "." in cell:
                    return
