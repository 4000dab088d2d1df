"""Ratings made on the station, kept in the recording's folder."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from halsted.durable import locked, spare_of, write_file
from halsted.errors import InputError
from halsted.names import checked_name, checked_participant
from halsted.recording.manifest import read_manifest
from halsted.versions import read_stored

RATINGS = "ratings.json"
SCORES = range(1, 6)
# The cut of Zia et al. 2018.
LEVELS = {1: "beginner", 2: "beginner", 3: "intermediate", 4: "expert", 5: "expert"}


@dataclass(frozen=True)
class Rating:
    """One rater's scores for one participant. Raises InputError unless it is fit to be stored."""

    rater: str
    participant: str
    scores: dict[str, int]  # by criterion
    rated_at: str  # ISO 8601; a label only

    def __post_init__(self) -> None:
        checked_participant(self.participant)
        try:
            checked_participant(self.rater)
        except InputError:
            raise InputError(
                "A rater's name is 1 to 64 printable characters, with no space at either end."
            ) from None
        if not self.scores:
            raise InputError("Score at least one criterion.")
        for criterion, score in self.scores.items():
            checked_name(criterion)
            if type(score) is not int or score not in SCORES:
                raise InputError(f"{criterion} is {score!r:.40}; give a whole score from 1 to 5.")

    @property
    def key(self) -> tuple[str, str]:
        return self.rater.casefold(), self.participant


class _File(BaseModel):
    format: Literal[1] = 1
    ratings: list[Rating]


def read_ratings(folder: Path) -> list[Rating]:
    path = folder / RATINGS
    return read_stored(path, _File, name=str(path)).ratings if path.is_file() else []


def save_rating(folder: Path, rating: Rating) -> None:
    """Replaces this rater's earlier rating of this participant."""
    read_manifest(folder)  # refuses what is not a recording
    with locked(folder):
        _write(folder, [*(each for each in read_ratings(folder) if each.key != rating.key), rating])


def move_ratings(folder: Path, participant: str, to: str | None) -> None:
    """Gives this participant's ratings to another. With None, deletes them."""
    with locked(folder):
        # A power cut may leave someone in the spare copy alone.
        if (ratings := read_ratings(folder)) or spare_of(folder / RATINGS).exists():
            moved = [replace(r, participant=to) for r in ratings if to and r.participant == participant]
            others = [r for r in ratings if r.participant != participant]
            _write(folder, list({rating.key: rating for rating in moved + others}.values()))


def _write(folder: Path, ratings: list[Rating]) -> None:
    write_file(folder / RATINGS, _File(ratings=ratings).model_dump_json(indent=2).encode(), spare=True)
