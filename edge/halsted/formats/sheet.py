"""The header and rows of a table that someone keeps by hand, from CSV or from an Excel workbook."""

import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from halsted.errors import InputError
from halsted.formats.table import Row, open_table

MAX_BYTES = 20_000_000  # of a workbook, once unpacked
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
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"Cannot read {path}; save it as .xlsx or as 'CSV UTF-8'")
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        table = open_table(path, header_score, max_bytes=MAX_BYTES)
        return Sheet(path, Row(table.body_line - 1, table.body_line - 1, table.header), table.rows())

    sheets = {}
    for title, rows in _workbook(path).items():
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
    text = unicodedata.normalize("NFC", row.cells[index]) if index < len(row.cells) else ""
    return " ".join("".join(char for char in text if unicodedata.category(char) != "Cf").split())


def _workbook(path: Path) -> dict[str, list[Row]]:
    """The rows that hold anything, of each visible sheet that has some."""
    from openpyxl import load_workbook  # slow to import

    sheets: dict[str, list[Row]] = {}
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # of styles it cannot keep
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
                raise InputError(
                    f"{path} unpacks to more than the limit of {MAX_BYTES / 1e6:.0f} MB; "
                    "copy the table to a workbook of its own"
                )
            for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # some programs store a wrong size
                    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
                        if values.count(None) < len(values) and any(cells := list(map(_text, values))):
                            sheets.setdefault(sheet.title, []).append(Row(line, line, cells))
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"Cannot read {path}: {error.strerror}") from None
        raise InputError(
            f"{path} is damaged, has a password or is not a workbook; save it again as .xlsx"
        ) from None
    return sheets


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()
