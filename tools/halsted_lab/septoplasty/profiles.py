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
from halsted_lab.evaluation import Outcome, folds_of
from halsted_lab.methods.base import Indices, Learner, Model, Source, Split, Training
from halsted_lab.septoplasty.surgeons import each_surgeon
from halsted_lab.septoplasty.svm import Reduced, Table, Vote, best, reductions
from halsted_lab.septoplasty.tuning import by_rows
from halsted_lab.work import in_parallel

PAPER_BINS, PAPER_COMPONENTS = range(10, 31, 5), range(1, 31, 2)
# A dozen people cannot choose among the paper's 51 settings.
_BINS, _COMPONENTS = (10, 20, 30), (1, 3, 7)

_Grid = tuple[Sequence[int], Sequence[int]]  # numbers of bins, and of components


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
        self._settings: dict[str, _Grid] = {
            feature: (counts[:1] if feature in SUMMARIES else counts, sizes) for feature in features
        }
        self._candidates = by_rows(self._reduce)

    def fit(self, training: Training) -> Model:
        levels = training.in_levels()
        voters = [best(own, levels) for own in self._candidates(training)]
        described = f"a vote of kernel SVMs on {', '.join(self._profiles)}, in the {self._view.frame} frame"
        return Vote(described, voters, training)

    def tuned_on(self, everything: Training, split: Split) -> Learner:
        tuned = copy(self)
        tuned._settings = {name: self._best_tested(name, everything, split) for name in self._settings}
        tuned._candidates = by_rows(tuned._reduce)
        return tuned

    def _best_tested(self, feature: str, everything: Training, split: Split) -> _Grid:
        """The paper's choice: the setting whose SVM has the best test score. Ties go to the first."""
        counts, sizes = self._settings[feature]
        widths = {n: self._profiles[feature].shape[1] if feature in SUMMARIES else n for n in counts}
        grid = {n: sorted({min(size, width) for size in sizes}) for n, width in widths.items()}
        settings = [(n, size) for n, own in grid.items() for size in own]

        def run(fold: tuple[Training, Indices]) -> list[Floats]:
            training, test = fold
            found = []
            for n, own in grid.items():
                reduced = reductions(self._table(feature, n, training.rows), own)
                scores = [Vote("", [one], training).scores(everything.rows[test]) for one in reduced]
                found += scores + scores[-1:] * (len(own) - len(scores))  # past the rank, all sizes are alike
            return found

        folds = [fold for fold in folds_of(everything, split) if len(fold[0].rows)]
        chosen = 0
        if folds and len(settings) > 1:
            tested = everything.only(np.concatenate([test for _, test in folds]))
            scores = np.concatenate(in_parallel(run, folds, f"Tuning on {feature}"), axis=1)
            chosen = int(np.argmax([round(Outcome(tested, one).merit, 9) for one in scores]))
        bins, components = settings[chosen]
        return [bins], [components]

    def _reduce(self, rows: Indices, _: Indices) -> list[list[Reduced]]:
        """The candidates of each feature."""
        return [
            [one for n in counts for one in reductions(self._table(feature, n, rows), sizes)]
            for feature, (counts, sizes) in self._settings.items()
        ]

    def _table(self, feature: str, bins: int, rows: Indices) -> Table:
        profiles = self._profiles[feature]
        starts = np.arange(profiles.shape[1]) if feature in SUMMARIES else fit_bins(profiles[rows], bins)
        source = Source("profile", {"feature": feature, "view": asdict(self._view)}, {"starts": starts})
        values = binned(profiles, starts)
        return Table(feature, source, values, values[rows])
