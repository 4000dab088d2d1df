"""The method of Zia et al. 2018: a family of features, forward selection, and cosine nearest neighbour."""

import threading
from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, partial

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from halsted.errors import InputError
from halsted.features.codebook import Codebook
from halsted.features.families import Method, belongs, computed_with, family_features
from halsted.features.video_series import descriptors_of, video_series
from halsted.scoring.recipe import Inputs
from halsted.trial import Floats
from halsted_lab.dataset import Dataset
from halsted_lab.methods.base import Export, Indices, Learner, Model, Source, Split, Training, Voter, half_of
from halsted_lab.methods.motion_classes import fit_codebook
from halsted_lab.methods.selection import nearest_classes, select, standardised
from halsted_lab.work import remembered

POINTS_PER_VIDEO = 1000


@dataclass(frozen=True, eq=False)
class Table:
    names: list[str]
    values: Floats  # for every row of the dataset
    codebook: Codebook | None = None


@dataclass(frozen=True, eq=False)
class Neighbour(Learner):
    family: str
    table_for: Callable[[Training], Table]
    experts_table: Callable[[Training], Table]
    columns: Indices | None = None  # if they were chosen beforehand

    def fit(self, training: Training) -> Model:
        table = self.table_for(training)
        own, columns = table.values[training.rows], self.columns
        if columns is None:
            columns = select(standardised(own, like=own), training.in_levels().labels, training.people)
        scaled = standardised(table.values[:, columns], like=own[:, columns])
        return _Nearest(self.family, table, training, columns, scaled)

    def tuned_on(self, everything: Training, split: Split) -> Learner:
        everything = everything.in_levels()
        table = self.experts_table(everything)
        values = table.values[everything.rows]
        columns = select(standardised(values, like=values), everything.labels, everything.rows)
        return replace(self, table_for=lambda _: table, columns=columns)


@dataclass(frozen=True, eq=False)
class _Nearest(Model):
    family: str
    table: Table
    training: Training
    columns: Indices
    scaled: Floats

    def scores(self, rows: Indices) -> Floats:
        training = self.training
        nearest = nearest_classes(self.scaled[training.rows], training.labels, self.scaled[rows])
        return np.asarray(np.eye(training.classes)[nearest] if training.classes else nearest[:, None], float)

    def export(self) -> Export:
        table, training = self.table, self.training
        nearest = KNeighborsClassifier if training.classes else KNeighborsRegressor
        estimator = make_pipeline(StandardScaler(), nearest(1, metric="cosine", algorithm="brute"))
        estimator.fit(table.values[np.ix_(training.rows, self.columns)], training.labels)
        sources = [
            Source("family", {"family": self.family}, asdict(table.codebook) if table.codebook else {})
        ]
        return Export(
            f"cosine nearest neighbour on {len(self.columns)} of {len(table.names)} {self.family} features",
            sources,
            [Voter([table.names[column] for column in self.columns], estimator)],
        )


def neighbour(dataset: Dataset, family: Method) -> Neighbour:
    return neighbours(dataset, [family])[0]


def neighbours(dataset: Dataset, families: Sequence[Method]) -> list[Neighbour]:
    """One for each family. They share each pass over the recordings."""
    recipe, people = dataset.recipe, dataset.people
    if not recipe.sensors:
        raise InputError(f"{families[0]} is not for septoplasties. Use --method auto.")
    computed = [computed_with(family) for family in families]
    samples = dataset.each(_some_points) if recipe.camera else []
    sensed = [dataset.each(_of_sensors, computed)] if recipe.accel or recipe.poses else []

    @cache
    def tables(teachers: tuple[int, ...]) -> dict[Method, Table]:
        """With a codebook that is learnt from those rows."""
        codebook, filmed = None, []
        if recipe.camera:
            if not teachers:
                raise InputError("Too few people have video to learn its motion classes from.")
            points, size = np.concatenate([samples[row] for row in teachers]), dataset.motion_classes
            codebook = remembered((points, size), lambda: fit_codebook(points, size))
            filmed = [dataset.each(_of_video, computed, codebook)]
        found = {}
        for family in families:
            parts = [[row[computed_with(family)] for row in rows] for rows in sensed + filmed]
            rows = [ChainMap(*reversed(own)) for own in zip(*parts, strict=True)]
            names = [name for name in rows[0] if belongs(name, family)]
            values = np.array([[row[name] for name in names] for row in rows])
            found[family] = Table(names, values, codebook)
        return found

    folders = np.array([example.folder.name for example in dataset.examples])
    halves = (folders[half_of(people) == half] for half in (0, 1))
    unrelated = [tuple(np.flatnonzero(~np.isin(folders, own)).tolist()) for own in halves]
    everyone = tuple(range(len(people)))
    lock = threading.Lock()  # or several folds would each compute the same table

    def table(family: Method, teachers: tuple[int, ...]) -> Table:
        with lock:
            return tables(teachers if recipe.camera else ())[family]

    def table_for(family: Method, training: Training) -> Table:
        tested = half_of(np.array(sorted(training.tested), np.intp))
        return table(family, unrelated[tested[0]] if len(tested) else everyone)

    def experts_table(family: Method, everything: Training) -> Table:
        experts = everything.rows[everything.labels == everything.labels.max()]
        return table(family, tuple(experts) if everything.ordered else everyone)

    if not dataset.paper:
        for teachers in unrelated:  # now, while every core is free to help
            table(families[0], teachers)
    return [Neighbour(one, partial(table_for, one), partial(experts_table, one)) for one in families]


def _some_points(inputs: Inputs) -> np.ndarray:
    assert inputs.vision
    descriptors = descriptors_of(inputs.vision, mirrored=inputs.left_handed)
    return descriptors[:: len(descriptors) // POINTS_PER_VIDEO + 1].copy()


def _of_sensors(inputs: Inputs, families: Sequence[Method]) -> dict[Method, dict[str, float]]:
    return {family: family_features(family, inputs.sensed) for family in families}


def _of_video(
    inputs: Inputs, families: Sequence[Method], codebook: Codebook
) -> dict[Method, dict[str, float]]:
    assert inputs.vision
    series = video_series(inputs.vision, codebook, mirrored=inputs.left_handed)
    return {family: family_features(family, [series]) for family in families}
