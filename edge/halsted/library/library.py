"""The questions that can be asked of folders of recordings."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from halsted.errors import InputError
from halsted.library.archive import zipped
from halsted.library.keeper import Keeper
from halsted.library.scan import scan
from halsted.library.views import Attempt, DiskUse, Entry, Page, Queue, Shortfall, Standing, ToRate
from halsted.recording.ratings import LEVELS, Rating, save_rating
from halsted.scoring.result import Result
from halsted.tasks import Task, known_tasks

INDEX = ".halsted-index.sqlite"
MAX_PAGE = 500
# A rule of thumb. With fewer, a good model can seldom be shown to beat guessing on people it has not seen.
PEOPLE_PER_LEVEL = 5
_PRIME = 2**31 - 1
_FIELDS = [field.name for field in fields(Entry)]
_ENTRY = ", ".join(_FIELDS)
_ATTEMPTS = f"SELECT {_ENTRY}, json FROM entries JOIN measurements USING (id)"


class Library:
    """Over every recording in or below the folders. The index is in the first, unless it is given a place.

    Changes made by other programs show within seconds. Only `refresh` waits for them.
    """

    def __init__(
        self, folders: Sequence[Path], index: Path | None = None, tasks: Mapping[str, Task] | None = None
    ) -> None:
        self.folders = [folder.absolute() for folder in folders]
        for folder in self.folders:
            if not folder.is_dir():
                raise InputError(f"{folder} is not a folder.")
        self.tasks = known_tasks() if tasks is None else tasks
        self._keeper = Keeper(self.folders, (index or self.folders[0] / INDEX).absolute())
        self._rows = self._keeper.rows

    @property
    def indexing(self) -> bool:
        """Whether many recordings are being read, so that lists are not yet complete."""
        return self._keeper.indexing

    def refresh(self) -> None:
        self._keeper.sweep()

    def note(self, *folders: Path) -> None:
        """For whoever has just made, changed or removed these recordings."""
        self._keeper.update(folders)

    def purge(self) -> None:
        """Leaves no trace in the index's file of what has been removed."""
        self._rows("VACUUM")

    def entries(
        self,
        *,
        task: str | None = None,
        participant: str | None = None,
        station: str | None = None,
        discarded: bool = False,
        offset: int = 0,
        limit: int = 50,
    ) -> Page:
        """Newest first. With `discarded`, only those that are."""
        _check_page(offset, limit)
        wanted = {"discarded": discarded, "task": task, "participant": participant, "station": station}
        given = {column: value for column, value in wanted.items() if value is not None}
        where = "FROM entries WHERE " + " AND ".join(f"{column} = ?" for column in given)
        ids = f"SELECT id {where} ORDER BY sort_key DESC LIMIT ? OFFSET ?"
        page = f"SELECT {_ENTRY} FROM entries WHERE id IN ({ids}) ORDER BY sort_key DESC"
        entries = [_entry(row) for row in self._rows(page, *given.values(), limit, offset)]
        return Page(entries, self._rows(f"SELECT count(*) {where}", *given.values())[0][0])

    def choices(self) -> dict[str, list[str]]:
        """The values that `task`, `participant` and `station` have, to filter by."""
        query = "SELECT DISTINCT {0} FROM entries WHERE discarded = 0 AND {0} NOT NULL ORDER BY 1"
        columns = ("task", "participant", "station")
        return {column: [value for (value,) in self._rows(query.format(column))] for column in columns}

    def entries_of(self, uid: str) -> list[Entry]:
        return [_entry(row) for row in self._about(uid, _ENTRY)]

    def folder(self, uid: str) -> Path:
        return Path(self._about(uid, "folder")[0][0])

    def results(self, uid: str) -> list[Result]:
        """The latest, one for each participant. There are none until it is scored, or while discarded."""
        return scan(self.folder(uid)).results

    def zipped(self, uid: str) -> Iterator[bytes]:
        """The recording's folder as a zip file, in pieces of bounded size."""
        return zipped(self.folder(uid))

    def naming(self, participant: str) -> list[Path]:
        """Every folder that holds this id, even in a discarded recording or an earlier result."""
        query = "SELECT folder FROM folders, json_each(named) WHERE value = ? ORDER BY folder"
        return [Path(folder) for (folder,) in self._rows(query, participant)]

    def not_graded_by(self, model_id: str, task: str) -> list[Path]:
        """The task's scored recordings whose result is from another model or none, newest first."""
        query = """SELECT folder FROM entries WHERE discarded = 0 AND task = ? AND revision > 0
            AND model_id IS NOT ? GROUP BY folder ORDER BY sort_key DESC"""
        return [Path(folder) for (folder,) in self._rows(query, task, model_id)]

    def history(self, participant: str, task: str) -> list[Attempt]:
        """The scored trials, oldest first."""
        where = "discarded = 0 AND task = ? AND participant = ? AND revision > 0"
        return _attempts(self._rows(f"{_ATTEMPTS} WHERE {where} ORDER BY sort_key", task, participant))

    def cohort(self, task: str) -> list[Standing]:
        """Everyone who has a scored trial of the task, by id."""
        # SQLite takes a bare column from the row that has the minimum or maximum.
        ends = """SELECT id, count(*), {}(sort_key) FROM entries WHERE discarded = 0
            AND task = ?1 AND participant NOT NULL AND revision > 0 GROUP BY participant"""
        rows = self._rows(
            f"""WITH ends (id, trials, at) AS ({ends.format("min")} UNION ALL {ends.format("max")})
            SELECT {_ENTRY}, json, trials FROM ends CROSS JOIN entries USING (id) JOIN measurements USING (id)
            ORDER BY participant, sort_key""",
            task,
        )
        return [
            Standing(first[_FIELDS.index("participant")], first[-1], *_attempts([first, latest]))
            for first, latest in zip(rows[::2], rows[1::2], strict=True)
        ]

    def queue(self, rater: str, task: str | None = None, limit: int = 20) -> Queue:
        """Videos that this rater has not rated, in a random order that is the rater's own and stays put."""
        _check_page(0, limit)
        tasks = [name for name, known in self.tasks.items() if known.criteria and task in (None, name)]
        where = """FROM entries WHERE NOT discarded AND has_video AND duration_s AND participant NOT NULL
            AND +task IN (SELECT value FROM json_each(?))
            AND NOT EXISTS (SELECT 1 FROM rated WHERE rated.id = entries.id AND rater = ?)"""
        values = json.dumps(tasks), rater.casefold()
        stride = int.from_bytes(hashlib.sha256(rater.casefold().encode()).digest()) % (_PRIME - 1) + 1
        order = f"ORDER BY shuffle * {stride} % {_PRIME} LIMIT {limit}"
        rows = self._rows(f"SELECT token, task {where} {order}", *values)
        videos = [ToRate(token, name, self.tasks[name].criteria) for token, name in rows]
        return Queue(videos, self._rows(f"SELECT count(*) {where}", *values)[0][0])

    def folder_to_rate(self, token: str) -> Path:
        """Where the video is. The folder's name must not reach the rater."""
        return self._behind(token)[0]

    def rate(self, token: str, rater: str, scores: Mapping[str, int]) -> None:
        """Scores are from 1 to 5, by criterion. They replace this rater's earlier ones."""
        folder, participant, task = self._behind(token)
        criteria = self.tasks[task].criteria if task in self.tasks else ()
        if unknown := sorted(set(scores) - set(criteria)):
            raise InputError(f"{unknown[0]!r:.80} is not one of this task's criteria: {', '.join(criteria)}.")
        now = datetime.now(UTC).isoformat(timespec="seconds")
        save_rating(folder, Rating(rater, participant, dict(scores), now))
        self.note(folder)

    def shortfall(self, task: str) -> list[Shortfall]:
        """For each criterion and level, how many more people must be recorded and rated."""
        query = """SELECT criterion, level, count(DISTINCT participant) FROM levels
            WHERE task = ? GROUP BY criterion, level"""
        counts = {(criterion, level): people for criterion, level, people in self._rows(query, task)}
        criteria = self.tasks[task].criteria if task in self.tasks else ()
        classes = ((criterion, level) for criterion in criteria for level in dict.fromkeys(LEVELS.values()))
        return [Shortfall(*c, counts.get(c, 0), max(0, PEOPLE_PER_LEVEL - counts.get(c, 0))) for c in classes]

    def disk_use(self) -> DiskUse:
        """Free and total space are those of the first folder's disk."""
        sums = "SELECT count(DISTINCT uid), total(size_bytes), total(size_bytes * discarded) FROM folders"
        count, used, discarded = map(int, self._rows(sums)[0])
        problems = self._rows(f"SELECT problem FROM folders WHERE uid IS NULL LIMIT {MAX_PAGE}")
        disk = shutil.disk_usage(self.folders[0])
        return DiskUse(count, used, discarded, disk.free, disk.total, [problem for (problem,) in problems])

    def _about(self, uid: str, columns: str) -> list[Any]:
        if rows := self._rows(f"SELECT {columns} FROM entries WHERE uid = ? ORDER BY id", uid):
            return rows
        raise InputError(f"There is no recording {uid!r:.80}.")

    def _behind(self, token: str) -> tuple[Path, str, str]:
        query = "SELECT folder, participant, task FROM entries WHERE token = ? AND NOT discarded"
        for folder, participant, task in self._rows(query, token):
            return Path(folder), participant, task
        raise InputError("This video is no longer in the queue. Load the queue again.")


def _check_page(offset: int, limit: int) -> None:
    if not (0 <= offset < _PRIME and 0 < limit <= MAX_PAGE):
        raise InputError(f"A page has 1 to {MAX_PAGE} rows, and starts at row 0 or later.")


def _entry(row: Sequence[Any]) -> Entry:
    values = dict(zip(_FIELDS, row, strict=False))
    for flag in ("clock_trusted", "simulated", "has_video", "discarded"):
        values[flag] = bool(values[flag])
    values["grades"] = json.loads(values["grades"])
    return Entry(**values)


def _attempts(rows: Sequence[Sequence[Any]]) -> list[Attempt]:
    attempts, last_model = [], None
    for row in rows:
        entry = _entry(row)
        model = entry.model_id if entry.grades else last_model
        attempts.append(Attempt(entry, json.loads(row[len(_FIELDS)]), last_model not in (None, model)))
        last_model = model
    return attempts
