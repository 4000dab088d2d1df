"""Task profiles: what is practised, which sensors are worn for it, and what it is graded on."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from halsted.errors import InputError
from halsted.settings import Name, Settings, read_settings
from halsted.shipped import FIRMWARE_CONFIG
from halsted.trial import Kind

Axis = Literal["x", "y", "z"]

# The roles that make a task a septoplasty.
COTTLE, HEAD = "cottle", "head"


class TaskSensor(Settings):
    role: Name
    kind: Literal["accel", "pose"] = "accel"
    placement: str = ""
    mirror_axis: Axis = "y"  # the axis that points the other way when a left-hander wears it


class Task(Settings):
    name: Name
    criteria: tuple[Name, ...] = ()  # rated 1 to 5, and graded beginner, intermediate or expert
    time_limit_s: float | None = Field(default=None, gt=0)
    video: bool = True
    sensor: tuple[TaskSensor, ...] = ()

    @model_validator(mode="after")
    def _roles_differ(self) -> Self:
        if len({sensor.role for sensor in self.sensor}) < len(self.sensor):
            raise ValueError("two sensors have the same role; give each its own")
        return self

    @property
    def is_operation(self) -> bool:
        return COTTLE in self.roles("pose")

    def may_film(self, consent: bool) -> bool:
        """A patient is filmed only with consent for that case."""
        return self.video and (consent or not self.is_operation)

    def roles(self, kind: Kind) -> list[str]:
        return [sensor.role for sensor in self.sensor if sensor.kind == kind]


def known_tasks(files: Iterable[Path] = ()) -> dict[str, Task]:
    """The shipped tasks, and those in the files, which take precedence."""
    shipped = sorted((FIRMWARE_CONFIG / "tasks").glob("*.toml"))
    tasks = (read_settings(path, Task) for path in (*shipped, *files))
    return {task.name: task for task in tasks}


def task_named(name: str, tasks: dict[str, Task]) -> Task:
    if name not in tasks:
        raise InputError(f"There is no task {name!r:.80}. There are: {', '.join(tasks)}.")
    return tasks[name]


def find_task(name_or_file: str, files: Iterable[Path] = ()) -> Task:
    """What a `--task` argument means."""
    if name_or_file.lower().endswith(".toml"):
        return read_settings(Path(name_or_file), Task)
    return task_named(name_or_file, known_tasks(files))
