"""What happens to a recording once it is closed: results, corrections and erasure.

Changes are made under one lock, and a result is published only if the recording is still as it was scored.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from halsted.errors import HalstedError, InputError
from halsted.library import Library, Roster
from halsted.library.scan import ERASED
from halsted.names import checked_mark, checked_participant
from halsted.recording.manifest import MANIFEST, read_manifest
from halsted.recording.marks import MARKS, write_marks
from halsted.recording.ratings import move_ratings
from halsted.scoring.result import Result, next_revision
from halsted.station.erasure import Erased, blot_out, people_in, rename_surgeon
from halsted.station.outbox import Outbox
from halsted.station.publisher import Publisher
from halsted.station.store import Store, on_disk
from halsted.station.worker import Worker
from halsted.trial import Mark


class Records:
    """A `recording` is a uid, or the name of a folder on this station."""

    def __init__(
        self,
        store: Store,
        library: Library,
        roster: Roster,
        outbox: Outbox,
        score: Callable[[Path], None],
        *,
        publish: bool,
    ) -> None:
        self.open_folder: Path | None = None  # nothing here touches it
        self._store = store
        self._library = library
        self._roster = roster
        self._score = score
        self._lock = threading.RLock()
        self.publisher = Publisher(store, outbox if publish else None, score, self._lock)
        with suppress(OSError):
            for folder in self.publisher.half_erased():
                self._remove(folder)

    def folder(self, recording: str) -> Path:
        try:
            return self._store.recording_named(recording)
        except InputError:
            return self._library.folder(recording)

    def rescore(self, recording: str, marks: Sequence[Mark] | None = None) -> None:
        """Scores a finished recording again, with these marks in place of its own."""
        for mark in marks or ():
            checked_mark(mark.kind, mark.value)
        with self._changing(self.folder(recording)) as folder:
            if marks is not None:
                write_marks(folder, marks)

    def discard(self, recording: str) -> None:
        """Retracts its results, and leaves it out of lists and training. It stays on the disk."""
        with self._changing(self.folder(recording)) as folder:
            read_manifest(folder).model_copy(update={"discarded": True}).save(folder)
            self.publisher.publish(folder, [])

    def restore(self, recording: str) -> None:
        """Undoes `discard`, and scores it again."""
        with self._changing(self.folder(recording)) as folder:
            read_manifest(folder).model_copy(update={"discarded": False}).save(folder)

    def reassign(self, recording: str, participant: str, previous: str | None = None) -> None:
        """Gives it and its ratings to someone else. Of an operation, `previous` says whose part."""
        person = self._roster.get(checked_participant(participant))
        participant = person.id if person else participant
        with self._changing(self.folder(recording)) as folder:
            manifest = read_manifest(folder)
            present = people_in(folder)  # whatever is damaged is refused before anything has changed
            if previous is not None and previous not in present:
                raise InputError(f"{previous!r:.80} has no part in {folder.name}.")
            if previous := previous or manifest.participant:
                move_ratings(folder, previous, participant)
                rename_surgeon(folder, previous, participant)
            if previous == manifest.participant:
                manifest.participant = participant
                manifest.hand = person.hand if person else manifest.hand
                manifest.save(folder)

    def erase_recording(self, recording: str) -> Erased:
        """For good: from the disk, the index and the outbox. Only word of that is still published."""
        is_retired = recording in self.publisher.retired()
        folder = self._store.recordings / recording if is_retired else self.folder(recording)
        with self._erasing([folder]):
            self._remove(folder)
        return Erased(deleted=[folder.name])

    def erase_participant(self, participant: str) -> Erased:
        """Erases their recordings, and takes their id out of all others and off the roster."""
        self._library.refresh()
        person = self._roster.get(checked_participant(participant))
        spellings = sorted({participant, person.id if person else participant})
        found = [(folder, spelling) for spelling in spellings for folder in self._library.naming(spelling)]
        erased = Erased(unreadable=len(self._library.disk_use().unreadable))
        with self._erasing([folder for folder, _ in found]):
            for folder, spelling in found:
                if folder.exists():
                    self._erase_from(folder, spelling, erased)
            for spelling in spellings:
                erased.retired += self.publisher.erase_from_retired(spelling)
            erased.from_roster = self._roster.remove(participant)
        return erased

    @contextmanager
    def undisturbed(self, folder: Path) -> Iterator[None]:
        """For a brief change to a closed recording that leaves its results as they are.

        It may delete the recording. That is no erasure: copies elsewhere stay.
        """
        with self._lock:
            self._check_closed([folder])
            with self.publisher.remembering(folder):
                yield
            self._library.note(folder)

    def grade(self, folder: Path, worker: Worker) -> list[Result] | None:
        """Scores it, and publishes the results. None if it changed meanwhile, and is left to the scorer."""
        with self._lock:
            before = _state(folder)
        results, failure = [], None
        try:
            results = [result for result in worker.score(folder) if result.participant != ERASED]
        except HalstedError as error:
            failure = error
        with self._lock:
            if _state(folder) != before:
                self._score(folder)
                return None
            if failure:
                raise failure
            self.publisher.publish(folder, results)
            self._library.note(folder)
            self._store.settle_result(folder)
        return results

    def _erase_from(self, folder: Path, participant: str, erased: Erased) -> None:
        present = people_in(folder)
        if present == {participant}:
            self._remove(folder)
            erased.deleted.append(folder.name)
            return
        self.publisher.withdraw(folder, participant)
        if participant in present:
            self._store.owe_result(folder)
            self._score(folder)
        blot_out(folder, participant)
        self.publisher.send_erasure(folder.name)
        (erased.shared if participant in present else erased.reassigned).append(folder.name)

    def _remove(self, folder: Path) -> None:
        self.publisher.withdraw(folder)
        if folder.exists():
            self._store.condemn(folder)
        self.publisher.send_erasure(folder.name)

    @contextmanager
    def _changing(self, folder: Path) -> Iterator[Path]:
        with self._lock, on_disk("The recording cannot be changed"):
            self._check_closed([folder])
            was_owed = self._store.owes_result(folder)
            self._store.owe_result(folder)  # so that a crash halfway still ends in the right results
            try:
                yield folder
            except InputError:
                if not was_owed:
                    self._store.settle_result(folder)
                raise
            self._library.note(folder)
            self._score(folder)

    @contextmanager
    def _erasing(self, folders: list[Path]) -> Iterator[None]:
        with on_disk("Erasing failed"):
            try:
                with self._lock:
                    self._check_closed(folders)
                    yield
            finally:
                self._store.remove_condemned()  # this can take long, and a new result must not wait for it
                self._library.refresh()
                self._library.purge()

    def _check_closed(self, folders: list[Path]) -> None:
        if (folder := self.open_folder) and folder.absolute() in map(Path.absolute, folders):
            raise InputError(f"{folder.name} is being recorded. Stop it first.")


def _state(folder: Path) -> object:
    files = (folder / MANIFEST, folder / MARKS)
    return next_revision(folder), [file.exists() and file.read_bytes() for file in files]
