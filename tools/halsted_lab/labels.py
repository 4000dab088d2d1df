"""Labels: who made each recording, and how it was rated, in a file or on the station."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from halsted.errors import InputError
from halsted.formats.cells import BLANKS
from halsted.formats.sheet import Sheet, open_sheet, visible
from halsted.formats.table import Row
from halsted.recording.manifest import read_manifest
from halsted.recording.ratings import RATINGS, read_ratings
from halsted_lab.labels_columns import column_named, heading, names_in, rater_column, target_columns
from halsted_lab.raters import consensus, scale_of

_KEY = ["recording", "participant"]
_NO_NAME = BLANKS - {"na"}  # NA may be someone's initials
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d\d?)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_SHOWN_PROBLEMS = 10


@dataclass(frozen=True)
class Label:
    recording: str
    participant: str
    values: dict[str, str | None]  # the consensus, by target; None where it is unrated or tied
    line: int  # of its first row; for ratings made on the station, its place in the list
    by_rater: dict[str, dict[str, str]] = field(default_factory=dict)  # rater, then target

    def ratings_of(self, target: str) -> dict[str, str]:
        return {rater: values[target] for rater, values in self.by_rater.items() if target in values}


@dataclass(frozen=True)
class _Entry:
    """What one rater said of one participant in one recording."""

    recording: str
    participant: str
    rater: str  # empty where raters are not named
    values: dict[str, str | None]
    line: int


class _Spellings(dict[str, str]):
    """Spells each name throughout as it is where it first appears."""

    def of(self, name: str) -> str:
        return self.setdefault(_identity(name), name)


def read_labels(path: Path, targets: Sequence[str]) -> list[Label]:
    """From CSV or xlsx. Raters are named in a `rater` column, or have columns of their own."""
    wanted = {heading(name) for name in (*_KEY, *targets)}
    entries = list(_entries(open_sheet(path, lambda cells: len(wanted & names_in(cells))), targets))
    if not entries:
        raise InputError(f"{path} has a header but no labels")
    _check_unique(path, entries)
    if len({entry.rater for entry in entries}) > 1:
        _check_numbers(path, entries, targets)
    return _merged(entries, targets)


def labels_from_ratings(folder: Path, targets: Sequence[str]) -> list[Label]:
    """From the ratings made on the station, in a folder of recordings."""
    raters, criteria = _Spellings(), set[str]()
    entries, places = [], dict[tuple[str, str], int]()
    for path in sorted(folder.glob(f"[!.]*/{RATINGS}")):
        for rating in [] if read_manifest(path.parent).discarded else read_ratings(path.parent):
            criteria.update(rating.scores)
            scores = {heading(criterion): str(score) for criterion, score in rating.scores.items()}
            values = {target: scores.get(heading(target)) for target in targets}
            key = path.parent.name, rating.participant
            entries.append(
                _Entry(*key, raters.of(rating.rater), values, places.setdefault(key, len(places) + 1))
            )
    if not entries:
        raise InputError(f"No recording in {folder} is rated. Rate them on the station, or give --labels.")
    for target in targets:
        if not any(entry.values[target] for entry in entries):
            raise InputError(
                f"No rating in {folder} has {target!r}. They have {', '.join(sorted(criteria))}."
            )
    return _merged(entries, targets)


def tie_notes(labels: Sequence[Label]) -> list[str]:
    """A sentence for each target on which raters are evenly split somewhere."""
    ties = defaultdict(list)
    for label in labels:
        for target, value in label.values.items():
            if value is None and label.ratings_of(target):
                ties[target].append(f"{label.recording} ({label.participant})")
    return [
        f"Raters are tied on {target}, left unrated: {_first(names, ', ')}." for target, names in ties.items()
    ]


def _entries(sheet: Sheet, targets: Sequence[str]) -> Iterator[_Entry]:
    key_at = [column_named(sheet, name) for name in _KEY]
    columns = [column for target in targets for column in target_columns(sheet, target)]
    rater_at = rater_column(sheet)
    people, raters, classes = _Spellings(), _Spellings(), defaultdict[str, _Spellings](_Spellings)
    for row in sheet.rows:
        recording, participant = (visible(row, index) for index in key_at)
        cells = [visible(row, column.index) for column in columns]
        if not recording and not participant and not any(cells):
            continue
        if not recording or participant.casefold() in _NO_NAME:
            raise sheet.error(row.line, f"the {'participant' if recording else 'recording'} is missing")
        row_rater = "" if rater_at is None else visible(row, rater_at)
        row_rater = "" if row_rater.casefold() in _NO_NAME else row_rater
        by_rater = defaultdict[str, dict[str, str | None]](dict)
        for column, cell in zip(columns, cells, strict=True):
            rater = raters.of(row_rater or column.rater)
            if column.target in by_rater[rater]:
                raise sheet.error(row.line, "raters are named both in a column and in the header; keep one")
            by_rater[rater][column.target] = _value(sheet, row, cell, classes[column.target])
        for rater, values in (by_rater or {row_rater: {}}).items():
            yield _Entry(recording, people.of(participant), rater, values, row.line)


def _merged(entries: list[_Entry], targets: Sequence[str]) -> list[Label]:
    scales = {t: scale_of(value for entry in entries if (value := entry.values.get(t))) for t in targets}
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.recording.casefold(), entry.participant].append(entry)
    labels = []
    for group in groups.values():
        rated = {each.rater: {t: value for t, value in each.values.items() if value} for each in group}
        values = {t: consensus([own[t] for own in rated.values() if t in own], scales[t]) for t in targets}
        named = any(rated)  # a rater left blank among named ones still counts, so it must show
        by_rater = {rater or "unnamed": own for rater, own in rated.items() if own and named}
        labels.append(Label(group[0].recording, group[0].participant, values, group[0].line, by_rater))
    return labels


def _identity(name: str) -> str:
    """What two spellings of one name share. A spreadsheet turns 07 into 7, or 7.0."""
    name = unicodedata.normalize("NFKC", name).casefold().replace(" ", "").removesuffix(".")
    return re.sub(r"^0*(\d+?)(?:[.,]0+)?$", r"\1", name)


def _value(sheet: Sheet, row: Row, cell: str, classes: _Spellings) -> str | None:
    if cell.casefold() in BLANKS:
        return None
    if cell.startswith("#") and cell.endswith(("!", "?")):
        raise sheet.error(row.line, f"{cell!r} is a spreadsheet's error; enter the rating or leave it empty")
    if _MAYBE_THOUSANDS.fullmatch(cell):
        raise sheet.error(
            row.line, f"{cell!r} is ambiguous; write {cell.replace(',', '')} or {cell.replace(',', '.')}"
        )
    if " " not in cell and (number := _NUMBER.fullmatch(_identity(cell).replace("\u2212", "-"))):
        return f"{float(number[0].replace(',', '.')) + 0:.15g}"
    return classes.of(cell)


def _check_unique(path: Path, entries: list[_Entry]) -> None:
    firsts: dict[tuple[str, str, str], _Entry] = {}
    problems: dict[tuple[int, int], str] = {}
    for entry in entries:
        first = firsts.setdefault((entry.recording.casefold(), entry.participant, entry.rater), entry)
        if first is not entry:
            conflicts = [
                f"{target} ({first.values.get(target) or 'unrated'} or {value or 'unrated'})"
                for target, value in entry.values.items()
                if value != first.values.get(target)
            ]
            if conflicts or (first.line, entry.line) not in problems:
                how = f"disagree on {', '.join(conflicts)}" if conflicts else "are duplicates"
                who = ", ".join(filter(None, [entry.recording, entry.participant, entry.rater]))
                problems[first.line, entry.line] = f"lines {first.line} and {entry.line} ({who}) {how}"
    if problems:
        raise InputError(
            f"{path}: {_first(list(problems.values()), '; ')}. Keep one row for each recording and "
            "participant, or say whose each row is in a `rater` column"
        )


def _check_numbers(path: Path, entries: list[_Entry], targets: Sequence[str]) -> None:
    """One stray word would turn a target's numbers into classes, and their mean into a vote."""
    for target in targets:
        rated = [(entry.line, value) for entry in entries if (value := entry.values.get(target))]
        words = [(line, value) for line, value in rated if scale_of([value]) == "class"]
        if 0 < len(words) < len(rated) / 2:
            line, word = words[0]
            raise InputError(
                f"{path}, line {line}: {target} is {word!r:.60}, where most ratings are numbers. "
                "Give a number, or leave it empty"
            )


def _first(items: list[str], separator: str) -> str:
    more = len(items) - _SHOWN_PROBLEMS
    return separator.join(items[:_SHOWN_PROBLEMS] + ([f"and {more} more"] if more > 0 else []))
