"""A roster as someone keeps it in a spreadsheet. Other columns, such as names, are not read."""

import re
import unicodedata
from pathlib import Path

from pydantic import ValidationError

from halsted.errors import InputError
from halsted.formats.sheet import Sheet, open_sheet, visible
from halsted.formats.table import Row
from halsted.library.roster import MAX_PEOPLE, Person
from halsted.settings import explain
from halsted.trial import Hand

# The likeliest heading comes first.
_HEADINGS = {
    "id": ("participantid", "id", "participant", "studyid", "subjectid", "traineeid", "residentid", "code"),
    "hand": ("handedness", "hand", "dominanthand", "handdominance", "handed"),
    "level": ("level", "traininglevel", "skilllevel", "experience", "pgy", "year"),
}
_HANDS: dict[str, Hand] = {"r": "right", "rh": "right", "right": "right"}
_HANDS |= {"l": "left", "lh": "left", "left": "left"}


def read_people(path: Path) -> list[Person]:
    sheet = open_sheet(path, lambda cells: len(_columns(cells)))
    columns = _columns(sheet.header.cells)
    for key in ("id", "hand"):
        if key not in columns:
            found = ", ".join(sheet.header.cells)
            raise InputError(f"{path} needs the columns id and handedness, and may have level: {found:.200}")
    people: dict[str, tuple[Person, int]] = {}
    for row in sheet.rows:
        cells = {key: visible(row, index) for key, index in columns.items()}
        if any(cells.values()):
            person = _person(sheet, row, cells)
            first, line = people.setdefault(person.id.casefold(), (person, row.line))
            if first != person:
                raise sheet.error(row.line, f"{person.id} is on line {line} too, differently; keep one")
            if len(people) > MAX_PEOPLE:
                raise InputError(f"{path} has more than the limit of {MAX_PEOPLE:,} people")
    if not people:
        raise InputError(f"{path} has a header but no people")
    return [person for person, _ in people.values()]


def _columns(cells: list[str]) -> dict[str, int]:
    words = [_letters(re.sub(r"\(.*\)", "", cell[:100])) for cell in cells]
    found = {key: [words.index(name) for name in names if name in words] for key, names in _HEADINGS.items()}
    return {key: indices[0] for key, indices in found.items() if indices}


def _person(sheet: Sheet, row: Row, cells: dict[str, str]) -> Person:
    if not cells["id"]:
        raise sheet.error(row.line, "the id is missing")
    # A left-hander taken for right-handed is graded unfairly, so a blank is not guessed at.
    if not (hand := _HANDS.get(re.sub("hand(ed)?$", "", _letters(cells["hand"])))):
        raise sheet.error(
            row.line, f"the handedness is {cells['hand']!r:.40}; write left or right, for the working hand"
        )
    try:
        return Person(id=cells["id"], hand=hand, level=cells.get("level", ""))
    except ValidationError as error:
        raise sheet.error(row.line, explain(error)) from None


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())
