"""A study's features, computed by the same functions that the station scores with."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median_low
from typing import TypeVar

import numpy as np
from joblib import Parallel, delayed

from halsted.errors import InputError
from halsted.features.codebook import Codebook
from halsted.features.families import Method
from halsted.features.video_series import descriptors_of
from halsted.recording.read import load
from halsted.scoring.parts import Part
from halsted.scoring.recipe import Recipe, Unfit, read_inputs, recipe_for
from halsted.trial import Floats
from halsted_lab.motion_classes import fit_codebook
from halsted_lab.study import EXPERT, Example, Study

log = logging.getLogger(__name__)

POINTS_PER_VIDEO = 2000

T = TypeVar("T")


@dataclass(frozen=True)
class FeatureTable:
    recipe: Recipe
    examples: list[Example]  # those that passed the quality gate, one for each row
    durations_s: list[float]
    names: list[str]
    final: Floats  # for the model that is shipped
    codebook: Codebook | None
    blind_to: dict[str, Floats]  # by participant: the table with nothing fitted on them
    notes: list[str]


def feature_table(study: Study, method: Method, sensors: Sequence[str], motion_classes: int) -> FeatureTable:
    recipe = _usual_recipe(study, method, sensors)
    log.info("Reading %s from %d recordings", ", ".join(recipe.sensors), len(study.examples))
    checked = dict(zip(map(id, study.examples), _each(partial(_check, recipe), study.examples), strict=True))
    examples = [example for example in study.examples if not checked[id(example)].faults]
    notes = [
        f"{e.folder.name} is left out: {faults}" for e in study.examples if (faults := checked[id(e)].faults)
    ]
    if not examples:
        raise InputError(f"No recording can be used. {notes[0]}")

    people = sorted({example.participant for example in examples})
    codebooks: list[Codebook | None] = [None]
    if recipe.camera:
        # A codebook for every fold would be slow. Each half of the people is tested with the other half's.
        log.info("Learning %d motion classes", motion_classes)
        for teachers in (people, people[1::2] or people, people[::2]):
            videos = _expert_videos([example for example in examples if example.participant in teachers])
            points = np.concatenate([checked[id(video)].descriptors for video in videos])
            codebooks.append(fit_codebook(points, motion_classes))
        del codebooks[0]

    log.info("Computing features")
    rows = _each(partial(_features, recipe, codebooks), examples)
    tables = [np.array([list(row[index].values()) for row in rows]) for index in range(len(codebooks))]
    return FeatureTable(
        recipe=recipe,
        examples=examples,
        durations_s=[checked[id(example)].duration_s for example in examples],
        names=list(rows[0][0]),
        final=tables[0],
        codebook=codebooks[0],
        blind_to={
            person: tables[1 + index % 2 if recipe.camera else 0] for index, person in enumerate(people)
        },
        notes=notes,
    )


def _each(job: Callable[[Example], T], examples: list[Example]) -> list[T]:
    # Threads will do: the kernels and the video decoder release the interpreter's lock.
    return list(Parallel(n_jobs=-1, prefer="threads")(delayed(job)(example) for example in examples))


def _usual_recipe(study: Study, method: Method, sensors: Sequence[str]) -> Recipe:
    """For the set of sensors that most recordings have."""
    recipes = _each(
        lambda example: recipe_for(load(example.folder), method, study.task, sensors), study.examples
    )
    ((usual, _),) = Counter((tuple(recipe.sensors), recipe.gyro) for recipe in recipes).most_common(1)
    alike = [recipe for recipe in recipes if (tuple(recipe.sensors), recipe.gyro) == usual]
    if missing := set(sensors) - set(alike[0].sensors):
        has = ", ".join(load(study.examples[0].folder).streams)
        raise InputError(f"'{min(missing)}' is not an accelerometer or camera of these recordings: {has}.")
    if not alike[0].sensors:
        raise InputError("These recordings have no accelerometer or video to learn from.")
    return alike[0].model_copy(update={"rate_hz": median_low(recipe.rate_hz for recipe in alike)})


@dataclass(frozen=True)
class _Checked:
    faults: str
    duration_s: float = 0
    descriptors: np.ndarray | None = None  # an even sample of the video's


def _check(recipe: Recipe, example: Example) -> _Checked:
    try:
        inputs = read_inputs(Part(load(example.folder), None), recipe)
    except Unfit as unfit:
        return _Checked(str(unfit))
    sample = None
    if inputs.vision:
        descriptors = descriptors_of(inputs.vision, mirrored=inputs.left_handed)
        sample = descriptors[:: len(descriptors) // POINTS_PER_VIDEO + 1].copy()
    return _Checked(" ".join(inputs.faults), inputs.duration_s, sample)


def _expert_videos(examples: list[Example]) -> list[Example]:
    """Those rated expert on most targets, as in the paper. Where there are none, all of them."""
    ratings = [[value.lower() for value in example.classes.values()] for example in examples]
    experts = [e for e, rated in zip(examples, ratings, strict=True) if 2 * rated.count(EXPERT) > len(rated)]
    return experts or examples


def _features(recipe: Recipe, codebooks: list[Codebook | None], example: Example) -> list[dict[str, float]]:
    inputs = read_inputs(Part(load(example.folder), None), recipe)
    return [inputs.features(recipe.method, codebook) for codebook in codebooks]
