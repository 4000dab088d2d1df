"""A study's usable parts, read by the same functions that the station scores with."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import median_low
from typing import Any, TypeVar

import numpy as np

from halsted.errors import InputError
from halsted.recording.read import load
from halsted.scoring.familiar import traits
from halsted.scoring.parts import is_operation
from halsted.scoring.recipe import Recipe, Sensor, Unfit, read_inputs, recipe_for, sensors_of
from halsted.trial import Measurement
from halsted_lab.methods.base import Indices, Training
from halsted_lab.study import Example, Study, some
from halsted_lab.targets import Target
from halsted_lab.work import fingerprint, in_parallel, remembered

MOTION_CLASSES = 14  # the first paper's best were 14 and 16
FEWEST_PEOPLE = 3  # one to test, and two to choose settings between
_USUAL = 0.8  # a sensor is used if this share of the recordings has it
_PEOPLE_KEPT = 0.9  # and if its faults leave this share of the people
_RARE = {
    1: "Only one person has {}, so that cannot be tested.",
    2: "Only two people have {}, so each is tested by a model that saw just the other.",
}

T = TypeVar("T")


@dataclass(frozen=True)
class Overview:
    """What every method and report wants to know of a part."""

    duration_s: float
    named: dict[str, Measurement]
    traits: dict[str, float]

    @property
    def measurements(self) -> dict[str, float]:
        return {key: one.value for key, one in self.named.items()}


@dataclass(frozen=True, eq=False)
class Dataset:
    study: Study
    recipe: Recipe
    kept: Indices  # which of the study's examples passed the quality gate: these are the rows
    overviews: list[Overview]
    notes: list[str]
    motion_classes: int = MOTION_CLASSES
    paper: bool = False

    @property
    def examples(self) -> list[Example]:
        return [self.study.examples[index] for index in self.kept]

    @property
    def people(self) -> Indices:
        return np.unique([example.person for example in self.examples], return_inverse=True)[1]

    @cached_property
    def is_operation(self) -> bool:
        return is_operation(load(self.examples[0].folder))

    def each(self, job: Callable[..., T], *args: Any) -> list[T]:
        """`job(inputs, *args)` for every row. It is cached by its name, so it must be a module's function."""
        paper = self.paper and self.is_operation  # only an operation's parts differ
        return _each(self.examples, _on_inputs, self.recipe, paper, job, args, title="Computing features")

    def using(self, sensors: Collection[str]) -> "Dataset":
        """The same rows, with fewer sensors."""
        recipe = self.recipe
        accel = {role: axis for role, axis in recipe.accel.items() if role in sensors}
        poses = [role for role in recipe.poses if role in sensors]
        camera = recipe.camera if recipe.camera in sensors else None
        return replace(
            self, recipe=recipe.model_copy(update={"accel": accel, "poses": poses, "camera": camera})
        )

    def rated(self, target: Target) -> Training:
        """Every row that has a label for the target."""
        values = target.values[self.kept]
        recordings = np.unique([example.folder.name for example in self.examples], return_inverse=True)[1]
        rows = np.flatnonzero(np.isfinite(values))
        labels = values[rows].astype(np.intp if target.classes else np.float64)
        return Training(
            rows, labels, self.people[rows], recordings[rows], len(target.classes), target.ordered
        )


def read_dataset(study: Study, kinds: Collection[str], sensors: Sequence[str] = ()) -> Dataset:
    """Reads the `sensors` named, or else all the usual ones of those kinds."""
    usual = _usual_sensors(study, kinds, sensors)
    recipe = recipe_for(usual, study.task)
    found = _check_all(study.examples, recipe)
    costly = {} if sensors else _costly_sensors(study, usual, found)
    if costly:
        recipe = recipe_for({name: one for name, one in usual.items() if name not in costly}, study.task)
        found = _check_all(study.examples, recipe)
    notes = [
        f"{example.folder.name} is left out: {fault}"
        for example, fault in zip(study.examples, found, strict=True)
        if isinstance(fault, str)
    ]
    usable = {index: one for index, one in enumerate(found) if isinstance(one, Overview)}
    if not usable:
        raise InputError(f"No recording can be used. {notes[0]}")
    every_note = [*study.notes, *costly.values(), *notes]
    dataset = Dataset(study, recipe, np.array(list(usable)), list(usable.values()), every_note)
    for target in study.targets:
        dataset.notes.extend(_check_target(target, dataset.rated(target), notes))
    return dataset


def _each(examples: list[Example], job: Callable[..., T], *args: Any, title: str) -> list[T]:
    return in_parallel(lambda example: _once(example, job, *args), examples, title)


def _once(example: Example, job: Callable[..., T], *args: Any) -> T:
    """What `job` returns is kept on disk, where it outlives an erasure. So it must name nobody."""
    return remembered((fingerprint(example.folder), example.person, job, args), lambda: job(example, *args))


def _on_inputs(
    example: Example, recipe: Recipe, paper: bool, job: Callable[..., T], args: tuple[Any, ...]
) -> T:
    part = example.part(paper)
    if part.problem:  # the paper's rule found too few strokes, and both protocols must have the same rows
        part = example.part()
    return job(read_inputs(part, recipe), *args)


def _sensors(example: Example) -> dict[str, Sensor]:
    """An operation is learnt from each surgeon's strokes, and not from its streams."""
    trial = load(example.folder)
    return {} if is_operation(trial) else sensors_of(trial)


def _check_all(examples: list[Example], recipe: Recipe) -> list[Overview | str]:
    return in_parallel(partial(_checked, recipe=recipe), examples, "Checking recordings")


def _costly_sensors(study: Study, usual: dict[str, Sensor], found: list[Overview | str]) -> dict[str, str]:
    """Those whose faults would cost a small study too much, with a note on each. Never all of them."""
    failed = [example for example, one in zip(study.examples, found, strict=True) if isinstance(one, str)]
    people = {example.person for example in study.examples}
    costly = {}
    for name, sensor in usual.items() if len(usual) > 1 else ():
        alone = zip(failed, _check_all(failed, recipe_for({name: sensor}, study.task)), strict=True)
        faults = {example: fault for example, fault in alone if isinstance(fault, str)}
        kept = [example.person for example in study.examples if example not in faults]
        if len(kept) < _USUAL * len(study.examples) or len(set(kept)) < _PEOPLE_KEPT * len(people):
            example, fault = next(iter(faults.items()))
            costly[name] = (
                f"{name} is not used, since {len(faults)} of {len(study.examples)} trials would be left out "
                f"for it. --sensors overrules that. In {example.folder.name}: {fault}"
            )
    return costly if len(costly) < len(usual) else {}


def _checked(example: Example, recipe: Recipe) -> Overview | str:
    """Or why the part cannot be used. That is never cached, since it may name a file."""
    try:
        return _once(example, _overview, recipe)
    except Unfit as unfit:
        return str(unfit)


def _overview(example: Example, recipe: Recipe) -> Overview:
    inputs = read_inputs(example.part(), recipe)
    if inputs.faults:
        raise Unfit("quality", *inputs.faults)
    return Overview(inputs.duration_s, inputs.measurements, traits(inputs))


def _usual_sensors(study: Study, kinds: Collection[str], named: Sequence[str]) -> dict[str, Sensor]:
    by_part = _each(study.examples, _sensors, title="Reading recordings")
    seen = defaultdict(list)
    for name, sensor in (item for sensors in by_part for item in sensors.items()):
        if sensor.kind in kinds:
            seen[name].append(sensor)
    if missing := set(named) - set(seen):
        raise InputError(
            f"This method cannot read '{min(missing)}'. It can read: {', '.join(seen) or 'none'}."
        )
    if kinds and not seen and any(by_part):
        raise InputError(f"This method needs {' or '.join(kinds)} streams, and these recordings have none.")
    ((commonest, _),) = Counter(tuple(name for name in one if name in seen) for one in by_part).most_common(1)
    usual = named or [name for name in seen if len(seen[name]) >= _USUAL * len(by_part)] or commonest
    return {
        name: Sensor(
            seen[name][0].kind,
            median_low(sensor.rate_hz for sensor in seen[name]),
            sum(sensor.gyro for sensor in seen[name]) >= _USUAL * len(seen[name]),
        )
        for name in sorted(usual)
    }


def _check_target(target: Target, rated: Training, left_out: list[str]) -> list[str]:
    why = f" {left_out[0]}" if left_out else ""
    if (people := len(set(rated.people))) < FEWEST_PEOPLE:
        raise InputError(
            f"{target.name} needs ratings of at least {FEWEST_PEOPLE} people, and has {people}.{why}"
        )
    if len(set(rated.labels)) < 2:
        raise InputError(
            f"Every usable recording has the same {target.name}, so there is nothing to learn.{why}"
        )
    having = {name: len(set(rated.people[rated.labels == code])) for code, name in enumerate(target.classes)}
    return [
        note.format(f"{target.name} {some(names)}")
        for count, note in _RARE.items()
        if (names := [name for name in having if having[name] == count])
    ]
