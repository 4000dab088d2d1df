"""The labels file: who made each recording, and how it was rated."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from halsted.errors import InputError
from halsted.formats.cells import BLANKS
from halsted.formats.table import Row, Table, open_table

MAX_BYTES = 20_000_000
_KEY = ["recording", "participant"]
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d\d?)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_SHOWN_PROBLEMS = 10


@dataclass(frozen=True)
class Label:
    recording: str
    participant: str
    values: dict[str, str | None]  # by target; None where it is not rated
    line: int


def read_labels(path: Path, targets: Sequence[str]) -> list[Label]:
    """Each participant and class is spelled throughout as it is where it first appears."""
    names = [*_KEY, *targets]
    wanted = {_heading(name) for name in names}
    table = open_table(path, lambda cells: len(wanted & set(map(_heading, cells))), max_bytes=MAX_BYTES)
    indices = [_index(table, name) for name in names]
    spellings: list[dict[str, str]] = [{} for _ in names]
    labels = []
    for row in table.rows():
        recording, participant, *rated = (_cell(row, index) for index in indices)
        if not recording and not participant and not any(rated):
            continue
        if not recording or participant.casefold() in BLANKS - {"na"}:  # NA may be someone's initials
            raise table.error(row.line, f"the {'participant' if recording else 'recording'} is missing")
        values = {
            target: _class(table, row, cell, seen)
            for target, cell, seen in zip(targets, rated, spellings[2:], strict=True)
        }
        participant = spellings[1].setdefault(_identity(participant), participant)
        labels.append(Label(recording, participant, values, row.line))
    if not labels:
        raise InputError(f"{path} has a header but no labels")
    _check_unique(path, labels)
    return labels


def _heading(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name)).casefold()


def _index(table: Table, name: str) -> int:
    found = [i for i, cell in enumerate(table.header) if _heading(cell) == _heading(name)]
    if len(found) != 1:
        problem = f"{len(found)} columns are" if found else "no column is"
        raise table.error(
            table.body_line - 1, f"{problem} named {name!r}; the header has {', '.join(table.header)!r:.300}"
        )
    return found[0]


def _cell(row: Row, index: int) -> str:
    """Without what cannot be seen: runs of spaces, and marks such as the zero-width space."""
    text = unicodedata.normalize("NFC", row.cells[index]) if index < len(row.cells) else ""
    return " ".join("".join(char for char in text if unicodedata.category(char) != "Cf").split())


def _identity(name: str) -> str:
    """What two spellings of one name share. A spreadsheet turns 07 into 7, or 7.0."""
    name = unicodedata.normalize("NFKC", name).casefold().replace(" ", "").removesuffix(".")
    return re.sub(r"^0*(\d+?)(?:[.,]0+)?$", r"\1", name)


def _class(table: Table, row: Row, cell: str, spellings: dict[str, str]) -> str | None:
    if cell.casefold() in BLANKS:
        return None
    if cell.startswith("#") and cell.endswith(("!", "?")):
        raise table.error(row.line, f"{cell!r} is a spreadsheet's error; enter the rating or leave it empty")
    if _MAYBE_THOUSANDS.fullmatch(cell):
        raise table.error(
            row.line, f"{cell!r} is ambiguous; write {cell.replace(',', '')} or {cell.replace(',', '.')}"
        )
    if " " not in cell and (number := _NUMBER.fullmatch(_identity(cell).replace("\u2212", "-"))):
        return f"{float(number[0].replace(',', '.')) + 0:.15g}"
    return spellings.setdefault(_identity(cell), cell)


def _check_unique(path: Path, labels: list[Label]) -> None:
    firsts: dict[tuple[str, str], Label] = {}
    problems = []
    for label in labels:
        first = firsts.setdefault((label.recording.casefold(), label.participant), label)
        if first is not label:
            conflicts = [
                f"{target} ({first.values[target] or 'unrated'} or {value or 'unrated'})"
                for target, value in label.values.items()
                if value != first.values[target]
            ]
            how = f"disagree on {', '.join(conflicts)}" if conflicts else "are duplicates"
            problems.append(
                f"lines {first.line} and {label.line} ({label.recording}, {label.participant}) {how}"
            )
    if problems:
        more = f"; and {len(problems) - _SHOWN_PROBLEMS} more" if len(problems) > _SHOWN_PROBLEMS else ""
        raise InputError(
            f"{path}: {'; '.join(problems[:_SHOWN_PROBLEMS])}{more}. "
            "Keep one row for each recording and participant"
        )
