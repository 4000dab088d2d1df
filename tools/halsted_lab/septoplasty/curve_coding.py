"""Descriptive curve coding: a dictionary for each class, and an SVM on how like each a string is."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import asdict

import numpy as np

from halsted.features.septoplasty import Part
from halsted.features.septoplasty_methods.curve_code import ALPHABETS, Letters, encode
from halsted.features.septoplasty_methods.motifs import common_motifs, dictionaries, presence, similarities
from halsted.features.septoplasty_methods.paths import Frame, View
from halsted.trial import Floats
from halsted_lab.dataset import Dataset
from halsted_lab.evaluation import cross_validate
from halsted_lab.methods.base import Indices, Learner, Model, Source, Split, Training
from halsted_lab.septoplasty.surgeons import each_surgeon
from halsted_lab.septoplasty.svm import Reduced, Table, Vote, best, reductions
from halsted_lab.septoplasty.tuning import by_rows, class_members, members_without_each_person


def _strings(part: Part, view: View) -> dict[int, Letters]:
    paths_mm = [view.smooth_mm(segment) for segment in part.segments]
    return {alphabet: encode(paths_mm, alphabet) for alphabet in ALPHABETS}


class CurveCoding(Learner):
    def __init__(self, dataset: Dataset, frame: Frame, alphabets: Sequence[int] = tuple(ALPHABETS)) -> None:
        self._view = View(frame, dataset.paper)
        rows = each_surgeon(dataset, _strings, self._view)
        self._vocabularies = {size: _vocabulary([row[size] for row in rows]) for size in alphabets}

    def fit(self, training: Training) -> Model:
        alphabet, voter = self._best(training.in_levels())
        described = f"a kernel SVM on curve codes of {alphabet} letters, in the {self._view.frame} frame"
        return Vote(described, [voter], training)

    def tuned_on(self, everything: Training, split: Split) -> Learner:
        if len(self._vocabularies) == 1:
            return self
        alphabets = map(self._with_only, self._vocabularies)
        return max(alphabets, key=lambda one: round(cross_validate(one, everything, split).merit, 9))

    def _with_only(self, alphabet: int) -> Learner:
        narrowed = copy(self)
        narrowed._vocabularies = {alphabet: self._vocabularies[alphabet]}
        return narrowed

    def _best(self, training: Training) -> tuple[int, Reduced]:
        tables = {alphabet: self._table(alphabet, training) for alphabet in self._vocabularies}
        alphabets = {reductions(table, [training.classes])[0]: size for size, table in tables.items()}
        chosen = best(list(alphabets), training)
        return alphabets[chosen], chosen

    def _table(self, alphabet: int, training: Training) -> Table:
        motifs, present = self._vocabularies[alphabet](training)
        own = present[training.rows]
        # The SVM learns from dictionaries made without each person. Everyone is very like their own.
        without, person = members_without_each_person(training)
        members = np.concatenate([without, [class_members(training)]])
        weights = dictionaries(own, members.reshape(-1, len(own)), training.people, motifs)
        weights = weights.reshape(*members.shape[:2], len(motifs))
        settings = {"alphabet": alphabet, "view": asdict(self._view)}
        source = Source("curve_code", settings, {"motifs": motifs, "weights": weights[-1]})
        return Table(
            "similarity", source, similarities(present, weights[-1]), similarities(own, weights[person])
        )


def _vocabulary(strings: Sequence[Letters]) -> Callable[[Training], tuple[Letters, Floats]]:
    """The motifs that the training people share, whatever their class, and their presence in every row."""

    def fit(rows: Indices, people: Indices) -> tuple[Letters, Floats]:
        motifs = common_motifs([strings[row] for row in rows], people)
        return motifs, presence(strings, motifs)

    return by_rows(fit)
