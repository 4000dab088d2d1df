"""The stroke-based and the signal-based approach: an SVM for each feature, and a majority vote."""

from collections.abc import Sequence
from copy import copy
from dataclasses import asdict

import numpy as np

from halsted.features.septoplasty import Part
from halsted.features.septoplasty_methods.paths import Frame, View
from halsted.features.septoplasty_methods.profiles import (
    SIGNAL_FEATURES,
    STROKE_FEATURES,
    SUMMARIES,
    binned,
    fit_bins,
    profile,
)
from halsted.trial import Floats
from halsted_lab.dataset import Dataset
from halsted_lab.methods.base import Indices, Learner, Model, Source, Training
from halsted_lab.septoplasty.surgeons import each_surgeon
from halsted_lab.septoplasty.svm import Reduced, Table, Vote, best, reductions
from halsted_lab.septoplasty.tuning import by_rows

PAPER_BINS, PAPER_COMPONENTS = range(10, 31, 5), range(1, 31, 2)
# A dozen people cannot choose among the paper's 51 settings.
_BINS, _COMPONENTS = (10, 20, 30), (1, 3, 7)


def strokes(dataset: Dataset) -> Learner:
    return Profiles(dataset, STROKE_FEATURES)


def signals(dataset: Dataset, frame: Frame) -> Learner:
    return Profiles(dataset, SIGNAL_FEATURES, frame)


def read_profiles(dataset: Dataset, features: Sequence[str], view: View) -> dict[str, Floats]:
    # A whole family at once, so that the experiments on single features share one pass over the recordings.
    family = STROKE_FEATURES if features[0] in STROKE_FEATURES else SIGNAL_FEATURES
    rows = each_surgeon(dataset, _profiles, family, view)
    return {feature: np.array([row[feature] for row in rows]) for feature in features}


def _profiles(part: Part, features: Sequence[str], view: View) -> dict[str, Floats]:
    return {feature: profile(part, feature, view) for feature in features}


class Profiles(Learner):
    def __init__(
        self,
        dataset: Dataset,
        features: Sequence[str],
        frame: Frame = "septal",
        bins: Sequence[int] = (),
        components: Sequence[int] = (),
    ) -> None:
        self._view = View(frame, dataset.paper)
        self._profiles = read_profiles(dataset, features, self._view)
        counts = bins or (PAPER_BINS if dataset.paper else _BINS)
        sizes = components or (PAPER_COMPONENTS if dataset.paper else _COMPONENTS)
        self._settings = dict.fromkeys(features, (counts, sizes))
        self._candidates = by_rows(self._reduce)

    def fit(self, training: Training) -> Model:
        voters = [best(list(own), training) for own in self._candidates(training)]
        described = f"a vote of kernel SVMs on {', '.join(self._profiles)}, in the {self._view.frame} frame"
        return Vote(described, voters, training)

    def tuned_on(self, everything: Training) -> Learner:
        tuned = copy(self)
        tuned._settings, tuned._candidates = {}, by_rows(tuned._reduce)
        for feature, own in zip(self._profiles, self._candidates(everything), strict=True):
            chosen = best(list(own), everything)
            tuned._settings[feature] = [own[chosen]], [chosen.components]
        return tuned

    def _reduce(self, rows: Indices, _: Indices) -> list[dict[Reduced, int]]:
        """For each feature: its candidates, each with the number of bins that was asked for."""
        found = []
        for feature, (counts, sizes) in self._settings.items():
            tables = {n: self._table(feature, n, rows) for n in counts[: 1 if feature in SUMMARIES else None]}
            found.append({one: n for n, table in tables.items() for one in reductions(table, sizes)})
        return found

    def _table(self, feature: str, bins: int, rows: Indices) -> Table:
        profiles = self._profiles[feature]
        starts = np.arange(profiles.shape[1]) if feature in SUMMARIES else fit_bins(profiles[rows], bins)
        source = Source("profile", {"feature": feature, "view": asdict(self._view)}, {"starts": starts})
        values = binned(profiles, starts)
        return Table(feature, source, values, values[rows])
