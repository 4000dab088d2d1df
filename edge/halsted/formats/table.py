"""Tables of text as people save them: any common separator, title rows, empty rows, quoted cells."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from halsted.errors import InputError

SEPARATORS = ",;\t| "
MAX_LINE_CHARS = 100_000
_HEAD_LINES = 200
_BLOCK_CHARS = 1 << 18


@dataclass(frozen=True)
class Row:
    line: int  # where it starts, counted from 1
    last_line: int  # later than `line` if a quoted cell holds a line break
    cells: list[str]


@dataclass(frozen=True)
class Table:
    path: Path
    separator: str
    header: list[str]
    body_line: int  # the first line below the header
    sample: list[Row]  # the first rows of the body
    ragged: bool = False  # rows may go on past the header

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {problem}")

    def blocks(self) -> Iterator[tuple[int, str]]:
        """The body in pieces of whole rows, each with the number of its first line."""
        with opened(self.path) as file:
            for _ in range(self.body_line - 1):
                file.readline()
            line = self.body_line
            while text := file.read(_BLOCK_CHARS):
                rest = file.readline(MAX_LINE_CHARS)
                if len(rest) == MAX_LINE_CHARS:
                    raise self.error(line + text.count("\n"), f"longer than {MAX_LINE_CHARS:,} characters")
                text += rest
                if '"' in text and text.count('"') % 2:
                    text += _up_to_closing_quote(file)
                yield line, text
                line += text.count("\n")

    def rows_in(self, first_line: int, text: str) -> Iterator[Row]:
        """The rows of a block, less those that are empty or repeat the header."""
        last_line = first_line + text.count("\n")
        for row in _split(text, self.separator, first_line):
            if row.last_line > last_line:
                raise self.error(row.line, 'a quotation mark (") is never closed')
            if not self.ragged and any(row.cells[len(self.header) :]):
                raise self.error(
                    row.line,
                    f"{len(row.cells)} cells, but the header has {len(self.header)}; "
                    f"name every column, and put quotes around any cell that contains {self.separator!r}",
                )
            if row.cells != self.header:
                yield row

    def rows(self) -> Iterator[Row]:
        for line, text in self.blocks():
            yield from self.rows_in(line, text)


def open_table(path: Path, header_score: Callable[[list[str]], int], *, max_bytes: int) -> Table:
    """The header is the first row, under any separator, with the highest score.

    Where no row scores, it is the widest row, so that the caller can say what it found instead.
    """
    with opened(path) as file:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path} is larger than the limit of {max_bytes / 1e6:,.0f} MB; split it")
        head = "".join(islice(io.StringIO(file.read(MAX_LINE_CHARS)), _HEAD_LINES))
    if "\0" in head.rstrip("\0"):
        raise _not_text(path)
    splits = {separator: list(_split(head, separator, 1)) for separator in SEPARATORS}
    if not splits[","]:
        raise InputError(f"{path} is empty")

    def merit(place: tuple[str, int]) -> tuple[int, bool, int]:
        separator, index = place
        cells = splits[separator][index].cells
        score = header_score(cells)
        # Names and titles contain spaces too, so a space separates only where nothing else does.
        return score, len(cells) > 1 and separator != " ", 0 if score else len(cells)

    separator, index = max(((each, i) for each, rows in splits.items() for i in range(len(rows))), key=merit)
    header, *sample = splits[separator][index:]
    return Table(path, separator, header.cells, header.last_line + 1, sample)


def _split(text: str, separator: str, first_line: int) -> Iterator[Row]:
    lines: Iterable[str] = io.StringIO(text + "\n\n")  # only an unclosed quote reads on into the last
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for cells in reader:
            stripped = [cell.strip() for cell in cells]
            if any(stripped):
                yield Row(line, first_line + reader.line_num - 1, stripped)
            line = first_line + reader.line_num
    except csv.Error:  # a cell past the csv module's limit, which is what an unclosed quote grows into
        yield Row(line, first_line + len(text), ['"'])


def _up_to_closing_quote(file: TextIO) -> str:
    lines = []
    for _ in range(_HEAD_LINES):
        lines.append(file.readline(MAX_LINE_CHARS))
        if lines[-1].count('"') % 2:
            break
    return "".join(lines)


@contextmanager
def opened(path: Path) -> Iterator[TextIO]:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file")
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise _not_text(path) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}") from None


def _not_text(path: Path) -> InputError:
    return InputError(f"{path} is not UTF-8 text; if it is a table, save it as 'CSV UTF-8'")
