"""The SQLite index. It holds nothing that the recordings do not, so it may be deleted at any time."""

import hashlib
import json
import re
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

from halsted.durable import locked
from halsted.errors import InputError
from halsted.library.scan import Scanned, scan, stamp_of

VERSION = 1
_BATCH = 200  # recordings to a transaction, which readers wait for
_NOT_DAMAGE = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY}
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE secret (key);
CREATE TABLE folders (
    folder TEXT PRIMARY KEY, stamp, uid, revision, sort_at, size_bytes, discarded, named, problem
) WITHOUT ROWID;
CREATE INDEX folders_by_uid ON folders (uid);
CREATE TABLE entries (
    id INTEGER PRIMARY KEY, uid, recording, station, task, participant, started_at, clock_trusted, simulated,
    duration_s, has_video, discarded, revision, grades, model_id, model_name, raters,
    folder, sort_key, token, shuffle
);
CREATE INDEX entries_by_uid ON entries (uid);
CREATE INDEX entries_by_token ON entries (token);
CREATE INDEX entries_in_order ON entries (discarded, sort_key, task, station, participant);
CREATE INDEX entries_by_person ON entries (discarded, task, participant, sort_key, revision);
CREATE TABLE measurements (id INTEGER PRIMARY KEY REFERENCES entries ON DELETE CASCADE, json);
CREATE TABLE rated (
    id INTEGER REFERENCES entries ON DELETE CASCADE, rater, PRIMARY KEY (id, rater)
) WITHOUT ROWID;
CREATE TABLE levels (
    id INTEGER REFERENCES entries ON DELETE CASCADE, task, criterion, level, participant,
    PRIMARY KEY (id, criterion)
) WITHOUT ROWID;
CREATE INDEX levels_by_class ON levels (task, criterion, level, participant);
PRAGMA user_version = {VERSION};
"""


@contextmanager
def connected(index: Path) -> Iterator[sqlite3.Connection]:
    """One transaction. Raises sqlite3.DatabaseError if the index is lost, damaged or of another version."""
    # A reader of an index that has been replaced would delete the new one's journal.
    with locked(index.parent, shared=True), _opened(index) as db:
        yield db


def replace_if_unsound(index: Path) -> bool:
    """With an empty one. False if there was no need, as when someone else was here first."""
    with locked(index.parent):
        try:
            with _opened(index) as db:
                if db.execute("PRAGMA integrity_check(1)").fetchall() == [("ok",)]:
                    return False
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _NOT_DAMAGE:
                raise
        for stale in (index, index.with_name(f"{index.name}-journal")):
            stale.unlink(missing_ok=True)
        index.touch(0o600)
        with closing(sqlite3.connect(index)) as db, db:
            db.executescript(_SCHEMA)
            db.execute("INSERT INTO secret VALUES (?)", [secrets.token_bytes(16)])
        return True


@contextmanager
def _opened(index: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(f"{index.as_uri()}?mode=rw", uri=True, timeout=30)) as db, db:
        if db.execute("PRAGMA user_version").fetchone()[0] != VERSION:
            raise sqlite3.DatabaseError("it is of another version")
        db.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL")
        yield db


def update(index: Path, folders: Sequence[str]) -> None:
    """Reads these folders again, and forgets those that are gone."""
    in_order, copies = sorted(folders), []
    for first in range(0, len(in_order), _BATCH):
        read = [(folder, stamp_of(folder), _read(folder)) for folder in in_order[first : first + _BATCH]]
        with connected(index) as db:
            db.execute("BEGIN IMMEDIATE")
            for folder, stamp, found in read:
                uid = _forget(db, folder)
                if isinstance(found, Scanned):
                    _store(db, folder, stamp, found)
                elif stamp is not None:
                    _insert(db, "folders", folder=folder, stamp=stamp, problem=found)
                if not db.execute("SELECT 1 FROM entries WHERE uid = ?", [uid]).fetchone():
                    copies += [
                        copy for (copy,) in db.execute("SELECT folder FROM folders WHERE uid = ?", [uid])
                    ]
    if copies:  # of recordings whose listed folder has gone
        update(index, copies)


def _read(folder: str) -> Scanned | str:
    try:
        return scan(Path(folder))
    except (InputError, OSError) as error:
        return str(error)


def _forget(db: sqlite3.Connection, folder: str) -> str | None:
    """The uid that it had."""
    (uid,) = db.execute("SELECT uid FROM folders WHERE folder = ?", [folder]).fetchone() or [None]
    db.execute("DELETE FROM folders WHERE folder = ?", [folder])
    db.execute("DELETE FROM entries WHERE uid = ? AND folder = ?", [uid, folder])
    return cast(str | None, uid)


def _store(db: sqlite3.Connection, folder: str, stamp: int | None, found: Scanned) -> None:
    manifest = found.manifest
    revision, sort_at = max((r.revision for r in found.results), default=0), _sort_at(db, folder, found)
    _insert(
        db,
        "folders",
        folder=folder,
        stamp=stamp,
        uid=manifest.uid,
        revision=revision,
        sort_at=sort_at,
        size_bytes=found.size_bytes,
        discarded=manifest.discarded,
        named=json.dumps(sorted(found.named)),
    )
    # A recording that was copied in twice is listed once.
    best = "SELECT folder FROM folders WHERE uid = ? ORDER BY discarded DESC, revision DESC, folder"
    if db.execute(best, [manifest.uid]).fetchone()[0] == folder:
        db.execute("DELETE FROM entries WHERE uid = ?", [manifest.uid])
        _store_entries(db, folder, sort_at, found)


def _store_entries(db: sqlite3.Connection, folder: str, sort_at: str, found: Scanned) -> None:
    manifest, name = found.manifest, Path(folder).name
    (secret,) = db.execute("SELECT key FROM secret").fetchone()
    stopped_s = manifest.stop_host_ns and (manifest.stop_host_ns - manifest.start_host_ns) / 1e9
    for result in [*found.results] or (None,):
        participant = result.participant if result else manifest.participant
        token = hashlib.blake2b(f"{manifest.uid}/{participant}".encode(), key=secret, digest_size=12).digest()
        raters = {rating.key[0] for rating in found.ratings if rating.participant == participant}
        streams = result.streams.values() if result else ()
        model = result.model if result else None
        entry = _insert(
            db,
            "entries",
            **manifest.model_dump(
                include={"uid", "station", "task", "started_at", "clock_trusted", "simulated", "discarded"}
            ),
            recording=name,
            participant=participant,
            duration_s=stopped_s or max((stream.duration_s for stream in streams), default=None),
            has_video=found.has_video,
            revision=result.revision if result else 0,
            grades=json.dumps({target: g.label for target, g in result.grades.items()} if result else {}),
            model_id=model and model.id,
            model_name=model and model.name,
            raters=len(raters),
            folder=folder,
            sort_key=f"{sort_at} {name}",
            token=token.hex(),
            shuffle=int.from_bytes(token[:4]) >> 1,
        )
        values = {key: measured.value for key, measured in result.measurements.items()} if result else {}
        _insert(db, "measurements", id=entry, json=json.dumps(values))
        db.executemany("INSERT INTO rated VALUES (?, ?)", [(entry, rater) for rater in raters])
        levels = {} if manifest.discarded else found.levels(participant)
        rows = [(entry, manifest.task, *level, participant) for level in levels.items()]
        db.executemany("INSERT INTO levels VALUES (?, ?, ?, ?, ?)", rows)


def _sort_at(db: sqlite3.Connection, folder: str, found: Scanned) -> str:
    """A station numbers its recordings in order, so each follows the one before it, whatever their dates."""
    started_at = found.manifest.started_at or ""
    if not (found.manifest.station and (numbered := re.fullmatch(r"(.*[/+])\d{6,}[^/+]*", folder))):
        return started_at
    if not found.manifest.clock_trusted and started_at > datetime.now(UTC).isoformat():
        started_at = ""  # or all that follow it would stay ahead of other stations' for good
    before = db.execute(
        "SELECT sort_at FROM folders WHERE folder > ? AND folder < ? AND uid NOT NULL ORDER BY folder DESC",
        [numbered[1], folder],
    ).fetchone()
    return max(started_at, str(before[0])) if before else started_at


def _insert(db: sqlite3.Connection, table: str, **row: object) -> int | None:
    statement = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    return db.execute(statement, list(row.values())).lastrowid
