"""The method of Zia et al. 2018: a family of features, forward selection, and cosine nearest neighbour."""

import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cache

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from halsted.errors import InputError
from halsted.features.codebook import Codebook
from halsted.features.families import Method, belongs, computed_with
from halsted.features.video_series import descriptors_of
from halsted.scoring.recipe import Inputs
from halsted.trial import Floats
from halsted_lab.dataset import Dataset
from halsted_lab.methods.base import Export, Indices, Learner, Model, Source, Training, Voter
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
        scaled = standardised(table.values, like=table.values[training.rows])
        columns = self.columns
        if columns is None:
            columns = select(scaled[training.rows], training.labels, training.people)
        return _Nearest(self.family, table, training, columns, scaled[:, columns])

    def tuned_on(self, everything: Training) -> Learner:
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
        nearest = nearest_classes(self.scaled[self.training.rows], self.training.labels, self.scaled[rows])
        return np.asarray(np.eye(self.training.classes)[nearest])

    def export(self) -> Export:
        table, training = self.table, self.training
        classifier = make_pipeline(
            StandardScaler(), KNeighborsClassifier(1, metric="cosine", algorithm="brute")
        )
        classifier.fit(table.values[np.ix_(training.rows, self.columns)], training.labels)
        return Export(
            f"cosine nearest neighbour on {len(self.columns)} of {len(table.names)} {self.family} features",
            [Source("family", {"family": self.family}, asdict(table.codebook) if table.codebook else {})],
            [Voter([table.names[column] for column in self.columns], classifier)],
        )


def neighbour(dataset: Dataset, family: Method) -> Neighbour:
    recipe, people = dataset.recipe, dataset.people
    if not (recipe.accel or recipe.camera):
        raise InputError(f"{family} features need an accelerometer or video.")
    samples = dataset.each(_some_points) if recipe.camera else []

    @cache
    def table(teachers: tuple[int, ...]) -> Table:
        """With a codebook that is learnt from those rows."""
        codebook = None
        if teachers:
            points, size = np.concatenate([samples[row] for row in teachers]), dataset.motion_classes
            codebook = remembered((points, size), lambda: fit_codebook(points, size))
        rows = dataset.each(_features, computed_with(family), codebook)
        names = [name for name in rows[0] if belongs(name, family)]
        return Table(names, np.array([[row[name] for name in names] for row in rows]), codebook)

    if not recipe.camera:
        plain = table(())
        return Neighbour(family, lambda _: plain, lambda _: plain)

    # A codebook for every fold would be slow. Each half of the people is tested with the other half's.
    folders = np.array([example.folder.name for example in dataset.examples])
    unrelated = [tuple(np.flatnonzero(~np.isin(folders, folders[people % 2 == half]))) for half in (0, 1)]
    everyone = tuple(range(len(people)))
    lock = threading.Lock()  # or several folds would each compute the same table

    def table_for(training: Training) -> Table:
        with lock:
            return table(unrelated[min(training.tested) % 2] if training.tested else everyone)

    def experts_table(everything: Training) -> Table:
        experts = everything.rows[everything.labels == everything.labels.max()]
        return table(tuple(experts) if everything.ordered else everyone)

    if not dataset.paper:
        for teachers in unrelated:  # now, while every core is free to help
            table(teachers)
    return Neighbour(family, table_for, experts_table)


def _some_points(inputs: Inputs) -> np.ndarray:
    assert inputs.vision
    descriptors = descriptors_of(inputs.vision, mirrored=inputs.left_handed)
    return descriptors[:: len(descriptors) // POINTS_PER_VIDEO + 1].copy()


def _features(inputs: Inputs, family: Method, codebook: Codebook | None) -> dict[str, float]:
    return inputs.features(family, codebook)
