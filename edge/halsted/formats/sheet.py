"""The header and rows of a table that someone keeps by hand, from CSV or from an Excel workbook."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from halsted.errors import InputError
from halsted.formats.table import Row, open_table

MAX_BYTES = 20_000_000  # of a workbook, once unpacked
MAX_ROWS = 100_000
MAX_CELLS = 2_000_000
MAX_CELL_CHARS = 1000  # in a column that is read
_HEAD_ROWS = 200

HeaderScore = Callable[[list[str]], int]


@dataclass(frozen=True)
class Sheet:
    path: Path
    header: Row
    rows: Iterable[Row]

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {problem}")


def open_sheet(path: Path, header_score: HeaderScore) -> Sheet:
    """The header is the first row with the highest score, on whichever of a workbook's sheets has it."""
    sheet = _best_sheet(path, header_score)
    return Sheet(path, sheet.header, _bounded(sheet))


def _bounded(sheet: Sheet) -> Iterator[Row]:
    most = min(MAX_ROWS, MAX_CELLS // len(sheet.header.cells))
    for count, row in enumerate(sheet.rows, 1):
        if count > most:
            raise sheet.error(row.line, f"past the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells")
        yield row


def _best_sheet(path: Path, header_score: HeaderScore) -> Sheet:
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"Cannot read {path}; save it as .xlsx or as 'CSV UTF-8'")
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        table = open_table(path, header_score, max_bytes=MAX_BYTES)
        return Sheet(path, Row(table.body_line - 1, table.body_line - 1, table.header), table.rows())

    from halsted.formats.workbook import read_workbook  # slow to import

    sheets = {}
    for title, rows in read_workbook(path, MAX_BYTES).items():
        header = max(rows[:_HEAD_ROWS], key=lambda row: header_score(row.cells))
        body = [row for row in rows if row.line > header.line and row.cells != header.cells]
        sheets[title] = Sheet(path, header, body)
    if not sheets:
        raise InputError(f"{path} is empty")
    merits = {title: (header_score(sheet.header.cells), bool(sheet.rows)) for title, sheet in sheets.items()}
    best = max(merits.values())
    titles = [title for title in sheets if merits[title] == best]
    if len(titles) > 1 and all(best):
        raise InputError(
            f"{path} has such a table on several sheets: {', '.join(titles):.200}. "
            "Put them on one, with a `rater` column if each is a rater's"
        )
    return sheets[titles[0]]


def visible(row: Row, index: int) -> str:
    """A cell without what cannot be seen: runs of spaces, and marks such as the zero-width space."""
    cell = row.cells[index] if index < len(row.cells) else ""
    if len(cell) > MAX_CELL_CHARS:
        raise InputError(f"A cell on line {row.line} is past the limit of {MAX_CELL_CHARS:,} characters")
    text = unicodedata.normalize("NFC", cell)
    return " ".join("".join(char for char in text if unicodedata.category(char) != "Cf").split())
