"""Keeps the index in step with the files, and builds it again when it is lost or damaged."""

import logging
import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from halsted.errors import HalstedError
from halsted.library import index
from halsted.library.aside import aside
from halsted.library.scan import UNSETTLED, stamps_under

log = logging.getLogger(__name__)

FRESH_FOR_S = 2.0
REST_FACTOR = 20  # a large library is swept for at most this part of the time
WAIT_FOR_SWEEP_S = 0.03  # a small library's lists are always current, and a large one's are never late
FEW = 20  # more changed recordings than this are read in another process


class Keeper:
    def __init__(self, folders: Sequence[Path], path: Path) -> None:
        self._folders = folders
        self._path = path
        self._sweeping = threading.RLock()
        self._using = threading.RLock()  # or an older reading of a folder could be stored last
        self._starting = threading.Lock()
        self._sweeper: threading.Thread | None = None
        self._due_s = 0.0
        self._building = False
        self.indexing = False

    def rows(self, query: str, *values: object) -> list[Any]:
        self._sweep_soon()
        with suppress(sqlite3.DatabaseError), self._using:
            if not self._building:  # half an index would give wrong lists
                return self._rows(query, *values)
        with self._sweeping:
            self._rebuild()
            return self._rows(query, *values)

    def _sweep_soon(self) -> None:
        with self._starting:
            if time.monotonic() < self._due_s or (self._sweeper and self._sweeper.is_alive()):
                return
            sweeper = self._sweeper = threading.Thread(target=self._sweep_behind, name="index", daemon=True)
            sweeper.start()
        sweeper.join(WAIT_FOR_SWEEP_S)

    def sweep(self) -> None:
        with self._sweeping:
            try:
                self._sweep()
            except sqlite3.DatabaseError:
                self._rebuild()

    def update(self, folders: Sequence[Path]) -> None:
        try:
            with self._using:
                index.update(self._path, [str(folder.absolute()) for folder in folders])
        except sqlite3.DatabaseError:
            self._due_s = 0.0  # the next list mends the index, and whoever made the change need not wait

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._using, index.connected(self._path) as db:
            return db.execute(query, values).fetchall()

    def _sweep_behind(self) -> None:
        try:
            self.sweep()
        except HalstedError as error:
            self._due_s = time.monotonic() + FRESH_FOR_S
            log.warning("%s", error)

    def _sweep(self) -> None:
        began_s = time.monotonic()
        known = dict(self._rows("SELECT folder, stamp FROM folders"))
        found = {path: stamp for folder in self._folders for path, stamp in stamps_under(str(folder))}
        changed = [path for path, stamp in found.items() if stamp == UNSETTLED or known.get(path) != stamp]
        changed += [path for path in known if path not in found]
        rest_s = max(FRESH_FOR_S, REST_FACTOR * (time.monotonic() - began_s))
        if len(changed) > FEW:
            self.indexing = True
            try:
                aside(index.update, self._path, changed)
            finally:
                self.indexing = False
        else:
            with self._using:
                index.update(self._path, changed)
        self._due_s = time.monotonic() + rest_s

    def _rebuild(self) -> None:
        try:
            with self._using:
                self._building = index.replace_if_unsound(self._path)
            self._sweep()
        except (sqlite3.DatabaseError, OSError) as error:
            raise HalstedError(f"The index {self._path} cannot be written: {error}.") from None
        finally:
            self._building = False
