"""The station's models, and which one grades each task."""

import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from pydantic import BaseModel

from halsted.durable import make_folder, write_file
from halsted.errors import InputError
from halsted.scoring.verdict import ModelSummary
from halsted.settings import Name
from halsted.station.scorer import Scorer
from halsted.station.store import on_disk
from halsted.tasks import Task, task_named
from halsted.versions import read_stored

MAX_UPLOAD_BYTES = 64_000_000
_BLOCK_BYTES = 1 << 18


@dataclass(frozen=True)
class Model:
    summary: ModelSummary  # with its id, name and cards
    task: str | None  # that it was trained for
    active_for: list[str]
    can_roll_back: list[str]  # those of `active_for` that it was activated for


class _Described(BaseModel):
    summary: ModelSummary
    task: str | None


class _File(BaseModel):
    format: Literal[1] = 1
    models: dict[Name, _Described] = {}  # by id, oldest first
    activated: dict[str, list[Name]] = {}  # by task; the last one grades


class Choices:
    """What has been activated. For a task where nothing has, the station file's `[models]` holds."""

    def __init__(self, folder: Path, starting: Mapping[str, Path]) -> None:
        self.folder = folder
        self.starting = starting
        self.file = _File()
        self.problem: str | None = None
        try:
            self.file = read_stored(folder / "models.json", _File)
        except FileNotFoundError:
            pass
        except (OSError, InputError):
            self.problem = "models.json cannot be read, so the station file's models grade. Upload again."

    def path(self, model_id: str) -> Path:
        return self.folder / f"{model_id}.halsted"

    def active(self) -> dict[str, Path]:
        return {**self.starting, **{t: self.path(ids[-1]) for t, ids in self.file.activated.items() if ids}}

    def update(self, **fields: object) -> None:
        file = self.file.model_copy(update=fields)
        write_file(self.folder / "models.json", file.model_dump_json(indent=1).encode())
        self.file, self.problem = file, None


class Models:
    """Only the scoring process opens a model, so these wait their turn there."""

    def __init__(self, choices: Choices, scorer: Scorer, tasks: dict[str, Task], *, simulated: bool) -> None:
        self._choices = choices
        self._scorer = scorer
        self._tasks = tasks
        self._simulated = simulated
        self._starting: dict[Path, _Described | None] = {}
        self._lock = threading.RLock()

    def all(self) -> list[Model]:
        """Newest first, and last the station file's."""
        return [self._model(described) for described in self._known().values()][::-1]

    def active(self, task: str) -> Model | None:
        return next((model for model in self.all() if task in model.active_for), None)

    def upload(self, content: IO[bytes]) -> Model:
        """Keeps a bundle that passes every check. It grades nothing until it is activated."""
        with self._lock, on_disk("The model cannot be stored"):
            make_folder(self._choices.folder)
            draft = self._choices.folder / "upload.halsted"
            try:
                _receive(content, draft)
                described = self._describe(draft)
                draft.replace(self._choices.path(described.summary.id))
            finally:
                draft.unlink(missing_ok=True)
            self._choices.update(models=self._choices.file.models | {described.summary.id: described})
        return self._model(described)

    def activate(self, task: str, model_id: str) -> None:
        """It grades every trial of the task that is scored from now on."""
        task_named(task, self._tasks)
        with self._lock, on_disk("The model cannot be activated"):
            if not (described := self._known().get(model_id)):
                raise InputError(f"There is no model {model_id!r:.80}.")
            if described.task not in (None, task):
                raise InputError(f"The model is for {described.task}, not {task}.")
            if described.summary.simulated and not self._simulated:
                raise InputError("The model was trained on simulated data, so it would grade nothing here.")
            if model_id in self._choices.file.models:
                self._describe(self._choices.path(model_id))
            else:  # the station file may come to name another, so the history needs its own copy
                with next(p for p, known in self._starting.items() if known == described).open("rb") as file:
                    self.upload(file)
            history = self._choices.file.activated.get(task, [])
            self._set_history(task, history if history[-1:] == [model_id] else [*history, model_id])

    def roll_back(self, task: str) -> None:
        """Goes back to the model that graded the task before, or to none."""
        with self._lock, on_disk("The model cannot be rolled back"):
            if not (history := self._choices.file.activated.get(task_named(task, self._tasks).name)):
                raise InputError(f"No model has been activated for {task}, so there is nothing to undo.")
            self._set_history(task, history[:-1])

    def _set_history(self, task: str, history: list[str]) -> None:
        self._choices.update(activated=self._choices.file.activated | {task: history})
        self._scorer.warm()

    def _describe(self, path: Path) -> _Described:
        summary, task = self._scorer.check(path)
        return _Described(summary=summary, task=task)

    def _known(self) -> dict[str, _Described]:
        for path in set(self._choices.starting.values()) - set(self._starting):
            described = None
            with suppress(InputError):  # the status says why
                described = self._describe(path)
            self._starting = self._starting | {path: described}
        return {one.summary.id: one for one in self._starting.values() if one} | self._choices.file.models

    def _model(self, described: _Described) -> Model:
        own, active = self._choices.path(described.summary.id), self._choices.active()
        tasks = [t for t, path in active.items() if path == own or self._starting.get(path) == described]
        return Model(described.summary, described.task, tasks, [t for t in tasks if active[t] == own])


def _receive(content: IO[bytes], path: Path) -> None:
    with path.open("wb") as file:
        while block := content.read(_BLOCK_BYTES):
            if file.tell() + len(block) > MAX_UPLOAD_BYTES:
                raise InputError(f"A model may be at most {MAX_UPLOAD_BYTES / 1e6:.0f} MB.")
            file.write(block)
        file.flush()
        os.fsync(file.fileno())
