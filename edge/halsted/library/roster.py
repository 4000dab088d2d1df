"""The people who may be recorded."""

import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from halsted.durable import spare_of, write_file
from halsted.errors import InputError
from halsted.library.aside import aside
from halsted.names import checked_participant
from halsted.settings import Settings
from halsted.trial import Hand
from halsted.versions import read_stored

ROSTER = "roster.json"
MAX_PEOPLE = 2000


class Person(Settings):
    id: Annotated[str, AfterValidator(checked_participant)]
    hand: Hand = "right"
    level: str = Field(default="", max_length=64)  # in the lab's own words, such as PGY-2


class _File(BaseModel):
    format: Literal[1] = 1
    people: list[Person]


class Roster:
    """Ids that differ only in case are one person's."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / ROSTER
        self._lock = threading.Lock()

    def people(self) -> list[Person]:
        if not self._path.exists():
            return []
        return read_stored(self._path, _File, if_damaged="Delete it, and import the roster again.").people

    def get(self, participant: str) -> Person | None:
        return _by_id(self.people()).get(participant.casefold())

    def put(self, *people: Person) -> None:
        """Adds them, or updates those who are there."""
        with self._lock:
            self._save(_by_id([*self.people(), *people]).values())

    def remove(self, participant: str) -> bool:
        """Whether they were on it. Their recordings stay."""
        with self._lock:
            people = _by_id(self.people())
            found = people.pop(participant.casefold(), None)
            if found or spare_of(self._path).exists():  # a power cut may leave them in that copy alone
                self._save(people.values())
            return bool(found)

    def import_file(self, path: Path) -> list[Person]:
        """Puts everyone in a .csv or .xlsx file, or no one if it has a mistake. Messages name the file."""
        from halsted.library.roster_sheet import read_people

        people = aside(read_people, path)
        self.put(*people)
        return people

    def _save(self, people: Iterable[Person]) -> None:
        file = _File(people=list(people))
        if len(file.people) > MAX_PEOPLE:
            raise InputError(f"A roster holds at most {MAX_PEOPLE:,} people. Remove those who have left.")
        write_file(self._path, file.model_dump_json(indent=1).encode(), spare=True)


def _by_id(people: Iterable[Person]) -> dict[str, Person]:
    return {person.id.casefold(): person for person in people}
