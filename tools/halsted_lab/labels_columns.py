"""Which columns of a labels file hold a target, and whose ratings each one holds."""

import re
import unicodedata
from dataclasses import dataclass

from halsted.formats.sheet import Sheet

_RATER = r"(?:rater|assessor|examiner|grader|judge|observer|reviewer)"
_NUMBERED = rf"(?:{_RATER}[\W_]*[^\W_]+|r[\W_]*\d+)"
# A bare suffix is not taken for a rater: grs_1 and grs_flow may be the items of one scale.
_PER_RATER = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<target>.+)[(\[](?P<rater>.+)[)\]]",
        rf"(?P<target>.+)[\W_](?P<rater>{_NUMBERED})",
        rf"(?P<rater>{_NUMBERED})[\W_](?P<target>.+)",
    )
]
_NOT_RATERS = {"mean", "average", "avg", "median", "sd", "sum", "total", "consensus", "comments", "notes"}


@dataclass(frozen=True)
class Column:
    target: str
    index: int
    rater: str = ""


def heading(name: str) -> str:
    """What two spellings of a column's name share."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name)).casefold()


def names_in(cells: list[str]) -> set[str]:
    """The headings that the cells would provide, were they the header."""
    return {*map(heading, cells), *(target for cell in cells for target, _ in _per_rater(cell))}


def column_named(sheet: Sheet, name: str, hint: str = "") -> int:
    header = sheet.header.cells
    found = [i for i, cell in enumerate(header) if heading(cell) == heading(name)]
    if len(found) != 1:
        problem = f"{len(found)} columns are" if found else "no column is"
        raise sheet.error(
            sheet.header.line, f"{problem} named {name!r}; the header has {', '.join(header)!r:.300}{hint}"
        )
    return found[0]


def rater_column(sheet: Sheet) -> int | None:
    named = [cell for cell in sheet.header.cells if re.fullmatch(rf"{_RATER}(id|name)?", heading(cell))]
    return column_named(sheet, min(named, key=lambda cell: heading(cell) != "rater")) if named else None


def target_columns(sheet: Sheet, target: str) -> list[Column]:
    """The column of that very name, or failing that one column for each rater."""
    header = sheet.header.cells
    columns = [
        Column(target, index, rater)
        for index, cell in enumerate(header)
        for named, rater in _per_rater(cell)[:1]
        if named == heading(target)
    ]
    if not columns or heading(target) in map(heading, header):
        hint = f". With a column for each rater, name them like '{target} (Ana)'"
        return [Column(target, column_named(sheet, target, hint))]
    if len({heading(column.rater) for column in columns}) < len(columns):
        raise sheet.error(sheet.header.line, f"two columns hold the same rater's {target}")
    return columns


def _per_rater(cell: str) -> list[tuple[str, str]]:
    """The ways to read a cell as a target's heading and a rater."""
    plain = " ".join(unicodedata.normalize("NFKC", cell[:100]).split())
    matches = (pattern.fullmatch(plain) for pattern in _PER_RATER)
    return [
        (heading(match["target"]), match["rater"].strip())
        for match in matches
        if match and heading(match["rater"]) not in _NOT_RATERS
    ]
