"""The cells of an Excel workbook. openpyxl trusts its input, so it gets only parts that were checked."""

import io
import warnings
import zipfile
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from xml.parsers import expat

from openpyxl import load_workbook

from halsted.errors import InputError
from halsted.formats.archive import unzip
from halsted.formats.table import Row
from halsted.limits import read_small

MAX_SHEETS = 50
MAX_ELEMENTS = 500_000
_EMPTY_ROW_COST = 4  # so that a sheet which is formatted down to Excel's last row still fits
_CELL_COST = 4


def read_workbook(path: Path, max_bytes: int) -> dict[str, list[Row]]:
    """The rows that hold anything, of each visible sheet that has some."""
    packed = read_small(path, max_bytes)
    try:
        parts = unzip(packed, max_bytes, "workbook")
        _check_xml(parts)
        with warnings.catch_warnings(action="ignore"):  # of styles that it cannot keep
            return _sheets(_repacked(parts), max_bytes)
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error}; copy the table to a new .xlsx") from None
    except Exception:  # openpyxl passes on whatever its XML readers raise
        raise InputError(f"{path} is damaged, or is not a workbook; save it again as .xlsx") from None


def _check_xml(parts: Mapping[str, bytes]) -> None:
    counts: Counter[str] = Counter()

    def count(tag: str, _: object) -> None:
        counts["elements"] += 1
        counts["sheets"] += tag.rpartition(":")[2] == "sheet"
        for what, limit in (("elements", MAX_ELEMENTS), ("sheets", MAX_SHEETS)):
            if counts[what] > limit:
                raise InputError(f"it has more than the limit of {limit:,} {what}")

    def refuse(*_: object) -> None:
        raise InputError("it has a DOCTYPE, which no spreadsheet writes")

    for content in parts.values():
        parser = expat.ParserCreate()
        parser.StartDoctypeDeclHandler, parser.StartElementHandler = refuse, count
        with suppress(expat.ExpatError):  # a picture, say
            parser.Parse(content, True)


def _repacked(parts: Mapping[str, bytes]) -> io.BytesIO:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return packed


def _sheets(file: io.BytesIO, room: int) -> dict[str, list[Row]]:
    """A far-off cell, or one text in many cells, takes few bytes to store. So `room` is for the result."""
    sheets: dict[str, list[Row]] = {}
    for sheet in load_workbook(file, read_only=True, data_only=True, keep_links=False).worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # some programs store a wrong size
            for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
                room -= _EMPTY_ROW_COST + _CELL_COST * len(values)
                if values.count(None) < len(values):
                    room -= sum(len(value) for value in values if isinstance(value, str))
                    if room >= 0 and any(cells := list(map(_text, values))):
                        sheets.setdefault(sheet.title, []).append(Row(line, line, cells))
                if room < 0:
                    raise InputError(f"its sheet {sheet.title!r:.40} reaches too far, or holds too much text")
    return sheets


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()
