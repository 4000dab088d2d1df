"""Tells subscribers of results and erasures: through the outbox as they happen, and again when asked."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from halsted.scoring.public import public_json
from halsted.scoring.replay import Erasure, Replay
from halsted.scoring.result import Result, last_is_damaged, next_revision, retractions, save_results, standing
from halsted.station.erasure import named_in
from halsted.station.journal import Journal
from halsted.station.outbox import Outbox
from halsted.station.retired import Retired, trace_of
from halsted.station.store import Store

# A new result waits for at most one page, here and on the wire.
PAGE_RECORDINGS = 50
PAGE_BYTES = 128 << 10


class Publisher:
    """`replay` and `erasure` take the lock that changes are made under. For the rest, the caller holds it."""

    def __init__(
        self, store: Store, outbox: Outbox | None, score: Callable[[Path], None], lock: threading.RLock
    ) -> None:
        self._store = store
        self._outbox = outbox
        self._score = score
        self._lock = lock
        self._journal = Journal(store.folder / "journal")
        self._retired = Retired(store.folder / "journal" / "retired")
        if outbox is not None:
            outbox.on_damaged = self._send_again

    def publish(self, folder: Path, results: list[Result]) -> None:
        """As the next revision, with a retraction for whoever no longer has a result."""
        present = {result.participant for result in results}
        if everyone := results + [r for r in retractions(folder) if r.participant not in present]:
            # The outbox comes first: a crash after it repeats the result, and loses nothing.
            self._send(folder.name, everyone)
            self._journal.note(folder.name)
            save_results(folder, everyone)

    def withdraw(self, folder: Path, participant: str | None = None) -> None:
        """Ahead of an erasure: retracts their results, or everyone's, and drops those that are unsent."""
        self._note_erasure(folder.name, participant, next_revision(folder) - 1)
        self._send(folder.name, [r for r in retractions(folder) if participant in (None, r.participant)])
        self._retired.forget(folder.name)

    def send_erasure(self, recording: str) -> None:
        if self._outbox is not None and (erasure := self.erasure(recording)):
            self._outbox.put(public_json(erasure), recording, "erasure")

    def half_erased(self) -> list[Path]:
        """Those whose erasure was cut short."""
        erased = (name for name, revision in self._journal.erasures().items() if revision is None)
        return [folder for name in erased if (folder := self._store.recordings / name).exists()]

    def erasure(self, recording: str) -> Erasure | None:
        with self._lock:
            return self._erasure(recording, self._journal.erasures())

    def replay(self, cursor: str | None) -> Replay:
        """It is read from the recordings as they are now, so nothing that was erased comes back."""
        with self._lock:
            self._journal.adopt(path.name for path in self._store.recordings.glob("[!.]*"))
            changes, erasures = self._journal.after(cursor or ""), self._journal.erasures()
            page, size_bytes = Replay(results=[], erasures=[], cursor=cursor or "", more=False), 0
            for count, (reached, recording) in enumerate(changes):
                if count == PAGE_RECORDINGS or size_bytes > PAGE_BYTES:
                    page.more = True
                    break
                if erasure := self._erasure(recording, erasures):
                    page.erasures.append(erasure)
                page.results += (results := self._standing(recording))
                page.cursor = reached
                size_bytes += sum(len(result.model_dump_json()) for result in results)
        return page

    @contextmanager
    def remembering(self, folder: Path) -> Iterator[None]:
        """Around what may delete the recording. A full disk must not stand in its way."""
        trace = trace_of(folder) if folder.exists() else None
        with suppress(OSError):
            if trace:
                self._retired.put(folder.name, trace)
        try:
            yield
        finally:
            with suppress(OSError):
                if folder.exists():
                    self._retired.forget(folder.name)
                elif trace and not self._retired.get(folder.name):
                    self._retired.put(folder.name, trace)

    def retired(self) -> list[str]:
        return [name for name in self._retired.names() if not (self._store.recordings / name).exists()]

    def erase_from_retired(self, participant: str) -> list[str]:
        """The recordings that they were in."""
        found = []
        for name in self._retired.names():
            if not (trace := self._retired.get(name)) or participant not in trace.named:
                continue
            if (self._store.recordings / name).exists():  # its deletion was cut short
                self._retired.forget(name)
                continue
            if trace.present == {participant}:
                self.withdraw(self._store.recordings / name)
            else:
                self._note_erasure(name, participant, trace.revision)
                trace.present.discard(participant)
                trace.named.discard(participant)
                self._retired.put(name, trace)
            self.send_erasure(name)
            found.append(name)
        return found

    def _note_erasure(self, recording: str, participant: str | None, revision: int) -> None:
        self._journal.note_erasure(recording, None if participant is None else revision)
        if self._outbox is not None:
            self._outbox.drop(recording, participant)

    def _erasure(self, recording: str, erasures: dict[str, int | None]) -> Erasure | None:
        if recording not in erasures:
            return None
        if (revision := erasures[recording]) is None:
            return Erasure(recording=recording, revision=None, remaining=[])
        if (folder := self._store.recordings / recording).exists():
            # With a damaged file, too few would be known to remain, and the others' data would be deleted.
            remaining = None if last_is_damaged(folder) else named_in(folder)
        else:
            remaining = trace.named if (trace := self._retired.get(recording)) else None
        if remaining is None:
            return None
        return Erasure(recording=recording, revision=revision, remaining=sorted(remaining))

    def _standing(self, recording: str) -> list[Result]:
        """If the last revision is damaged, there are none until it has been scored again."""
        if last_is_damaged(folder := self._store.recordings / recording):
            self._store.owe_result(folder)
            self._score(folder)
            return []
        return standing(folder)

    def _send(self, recording: str, results: list[Result]) -> None:
        if self._outbox is not None:
            for result in results:
                self._outbox.put(result.public_json(), recording)

    def _send_again(self, recording: str) -> None:
        with self._lock:
            self._send(recording, self._standing(recording))
            self.send_erasure(recording)
