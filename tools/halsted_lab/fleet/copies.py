"""A recording's copy on the workstation. Nothing leaves it because it is absent from the station."""

import hashlib
import shutil
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from halsted.durable import spare_of, sync_folder, write_file
from halsted.errors import HalstedError, InputError
from halsted.library.copying import Contents, is_json
from halsted.library.scan import ERASED
from halsted.names import checked_name
from halsted.recording.manifest import MANIFEST, read_manifest
from halsted.recording.marks import MARKS, read_marks
from halsted.recording.ratings import RATINGS, Rating, move_ratings, read_ratings, save_rating
from halsted.scoring.replay import Erasure
from halsted.scoring.result import standing
from halsted.station.erasure import blot_out, named_in
from halsted.versions import Damaged, read_stored
from halsted_lab.fleet.client import Client
from halsted_lab.fleet.download import download

_STATE = ".collected.json"


class Changed(HalstedError):
    """On the station, while it was being fetched."""


class _State(BaseModel):
    format: Literal[1] = 1
    stamp: str = ""
    versions: dict[str, str] = {}  # by file
    ratings: set[str] = set()  # digests of those that came from the station


class Copy:
    def __init__(self, collection: Path, station: str, recording: str) -> None:
        # No name has a plus, so no station can reach another's copies.
        self.folder = collection / f"{checked_name(station)}+{checked_name(recording)}"
        self._route = f"/api/collect/{recording}"
        self._drafts = collection / ".partial" / self.folder.name
        self._state = _State()
        with suppress(FileNotFoundError, Damaged):  # then the files are compared by checksum
            self._state = read_stored(self.folder / _STATE, _State)

    @property
    def stamp(self) -> str:
        return self._state.stamp

    def fetch(self, client: Client, count: Callable[[int], None]) -> Erasure | None:
        """Nothing of it changes until all that is new has arrived. Returns the erasure that it has had."""
        contents = client.get(Contents, self._route)
        if MANIFEST not in contents.files:
            raise HalstedError(f"It has no {MANIFEST}.")
        arrived = [
            name
            for name, file in contents.files.items()
            if (self._state.versions.get(name) != file.version or not (self.folder / name).exists())
            and download(client, self._route, name, file, self.folder / name, self._drafts / name, count)
        ]
        after = client.get(Contents, self._route)
        if after.stamp != contents.stamp:
            raise Changed
        for name in set(self._drafted()) - set(arrived):
            (self._drafts / name).unlink()
        if RATINGS in set(contents.files) - {*arrived, *self._state.versions}:  # ours is the station's own
            with suppress(InputError):
                self._state.ratings |= set(map(_digest, read_ratings(self.folder)))
        self._install(arrived)
        self._state.versions = {name: file.version for name, file in contents.files.items()}
        self._state.stamp = contents.stamp
        self._save()
        return after.erasure

    def erase(self, erasure: Erasure) -> bool:
        """Whether anything of it was here."""
        if erasure.revision is None:
            condemned = self._drafts.with_name(f"{self._drafts.name}.erased")
            if found := self.folder.exists():  # in one step, so that no half is ever trained on
                condemned.parent.mkdir(exist_ok=True)
                self.folder.rename(condemned)
            for folder in (condemned, self._drafts):
                with suppress(FileNotFoundError):
                    shutil.rmtree(folder)
            return found
        for draft in self._drafts.glob("*.json"):
            draft.unlink()
        if not self.folder.exists():
            return False
        newcomers = {result.participant for result in standing(self.folder) if not erasure.covers(result)}
        erased = named_in(self.folder) - newcomers - set(erasure.remaining)
        if erased:
            self._state.stamp, self._state.versions = "", {}
            self._save()
        for participant in erased:
            blot_out(self.folder, participant)
        return bool(erased)

    def _drafted(self) -> list[str]:
        return [
            path.relative_to(self._drafts).as_posix() for path in self._drafts.rglob("*") if path.is_file()
        ]

    def _install(self, arrived: list[str]) -> None:
        ratings = self._checked(arrived)
        self._state.ratings |= set(map(_digest, ratings))
        if not self.folder.exists():
            sync_folder(self._drafts)
            self._drafts.rename(self.folder)
            sync_folder(self.folder.parent)
            return
        self._save()
        for old, new in self._reassignments(arrived).items():
            move_ratings(self.folder, old, new)
        for name in sorted(set(arrived) - {RATINGS}, key=lambda name: name == MANIFEST):
            self._replace(self.folder / name, self._drafts / name)
        held = read_ratings(self.folder)
        made_here = {rating.key for rating in held if _digest(rating) not in self._state.ratings}
        for rating in ratings:
            if rating.key not in made_here and rating not in held:
                save_rating(self.folder, rating)
        shutil.rmtree(self._drafts, ignore_errors=True)

    def _checked(self, arrived: list[str]) -> list[Rating]:
        """The ratings that arrived. A file that is damaged on the station must not replace a sound one."""
        if not self.folder.exists():
            return self._first_ratings()
        for name in arrived:
            if name.endswith(".json") and not is_json(self._drafts / name):
                raise HalstedError(f"{name} is damaged on the station. The copy stays as it was.")
        if MANIFEST in arrived:
            uid = read_manifest(self._drafts).uid
            with suppress(InputError):  # ours is damaged
                if uid != read_manifest(self.folder).uid:
                    raise HalstedError(
                        "The station has another recording of this name. The copy stays as it was."
                    )
        read_marks(self._drafts)
        return read_ratings(self._drafts)

    def _first_ratings(self) -> list[Rating]:
        """A first copy is worth having even if it is damaged, as long as it is a recording."""
        read_manifest(self._drafts)
        try:
            return read_ratings(self._drafts)
        except InputError:
            (self._drafts / RATINGS).unlink()  # or nobody could rate it here
            return []

    def _reassignments(self, arrived: list[str]) -> dict[str, str]:
        """Who has taken whose place on the station, so that ratings made here go along."""
        try:
            before = _seats(self.folder, self.folder)
        except InputError:
            return {}
        after = _seats(*(self._drafts if name in arrived else self.folder for name in (MANIFEST, MARKS)))
        heirs = defaultdict(set)
        for seat, person in before.items():
            if person not in after.values():
                heirs[person].add(after.get(seat, ERASED))
        return {old: min(new) for old, new in heirs.items() if len(new) == 1 and ERASED not in new}

    def _replace(self, held: Path, draft: Path) -> None:
        held.parent.mkdir(exist_ok=True)
        first = held.with_name(f".{held.name}.first")
        # It may be a repair, or it may be damage, and the samples cannot be made again.
        if held.suffix == ".mcap" and held.exists() and not first.exists():
            held.rename(first)
        spare_of(held).unlink(missing_ok=True)  # it may name someone who is erased
        draft.replace(held)
        sync_folder(held.parent)

    def _save(self) -> None:
        write_file(self.folder / _STATE, self._state.model_dump_json().encode())


def _seats(manifest_in: Path, marks_in: Path) -> dict[float | None, str]:
    """Who began it, and who took each turn."""
    seats: dict[float | None, str] = {None: read_manifest(manifest_in).participant or ERASED}
    return seats | {mark.start_s: mark.value for mark in read_marks(marks_in).marks if mark.kind == "surgeon"}


def _digest(rating: Rating) -> str:
    """Without the participant, who may be changed or erased."""
    return hashlib.sha256(
        repr((rating.rater, sorted(rating.scores.items()), rating.rated_at)).encode()
    ).hexdigest()
