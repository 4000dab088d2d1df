"""A hidden Markov model for each class. The likeliest wins.

One model is fitted to all the training people without their labels, and each class's is one more step of
Baum-Welch from there, on that class alone. The step needs only sums that were taken once, so shuffling the
labels costs no new fit. The paper's protocol fits each class from scratch.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import asdict, dataclass, fields
from functools import partial

import numpy as np

from halsted.features.septoplasty import Part
from halsted.features.septoplasty_methods.hmm import Counts, Hmm, Motion, Sequences, observe
from halsted.features.septoplasty_methods.paths import Frame, View
from halsted.scoring.extractors import Settings
from halsted.scoring.septoplasty_extractors import numbered
from halsted.trial import Floats
from halsted_lab.dataset import Dataset
from halsted_lab.methods.base import Export, Indices, Learner, Model, Source, Split, Training, Voter
from halsted_lab.septoplasty.baum_welch import coefficients, fit_hmm, maximise
from halsted_lab.septoplasty.surgeons import each_surgeon
from halsted_lab.septoplasty.tuning import by_rows, class_members, most_accurate

Size = tuple[int, int]  # states, and Gaussians in each

_SIZES = ((3, 3), (8, 3))
_PRIOR_FRAMES = 16.0
_INNER_FOLDS = 5


def _observed(part: Part, view: View, motion: Motion, normalised: bool) -> Sequences:
    return observe(part.segments, view, motion, normalised)


class Likeliest(Learner):
    regresses = False

    def __init__(
        self,
        dataset: Dataset,
        frame: Frame,
        motion: Motion = "velocity",
        normalised: bool = False,
        sizes: Sequence[Size] = _SIZES,
    ) -> None:
        self._view = View(frame, dataset.paper)
        self._settings = {"view": asdict(self._view), "motion": motion, "normalised": normalised}
        self._seen = each_surgeon(dataset, _observed, self._view, motion, normalised)
        self._shared = {size: by_rows(partial(self._fit_shared, size)) for size in sizes}

    def fit(self, training: Training) -> Model:
        size = self._best_size(training)
        if self._view.paper:
            rows = (training.rows[own] if own.any() else training.rows for own in class_members(training))
            models = [fit_hmm([self._seen[row] for row in own], *size) for own in rows]
        else:
            models = _adapted(*self._shared[size](training), class_members(training))
        return _Models(models, self._seen, self._settings)

    def tuned_on(self, everything: Training, split: Split) -> Learner:
        tuned, size = copy(self), self._best_size(everything)
        tuned._shared = {size: self._shared[size]}
        return tuned

    def _fit_shared(self, size: Size, rows: Indices, _: Indices) -> tuple[Hmm, Counts]:
        """The counts have an entry for each row."""
        model = fit_hmm([self._seen[row] for row in rows], *size)
        counts = [model.expect(self._seen[row])[1] for row in rows]
        return model, Counts(*map(np.array, zip(*counts, strict=True)))

    def _best_size(self, training: Training) -> Size:
        sizes = list(self._shared)
        if len(sizes) == 1:
            return sizes[0]
        scores = np.empty((len(sizes), len(training.rows), training.classes))
        folds = [test for _, test in training.folds(_INNER_FOLDS)]
        for size, own in zip(sizes, scores, strict=True):
            shared, counts = self._shared[size](training)
            table = np.hstack([each.reshape(len(each), -1) for each in counts])
            for test in folds:
                models = _adapted(shared, counts, class_members(training) & training.apart_from(test))
                own[test] = table[test] @ np.array([np.concatenate(coefficients(m), None) for m in models]).T
        return sizes[most_accurate(scores, training)]


def _adapted(shared: Hmm, counts: Counts, members: np.ndarray) -> list[Hmm]:
    return [
        maximise(Counts(*(each[own].sum(axis=0) for each in counts)), shared, _PRIOR_FRAMES)
        for own in members
    ]


@dataclass(frozen=True, eq=False)
class _Models(Model):
    models: Sequence[Hmm]
    seen: Sequence[Sequences]
    settings: Settings

    def scores(self, rows: Indices) -> Floats:
        return np.array(
            [[model.likelihood_per_frame(self.seen[row]) for model in self.models] for row in rows]
        )

    def export(self) -> Export:
        arrays = {f.name: np.array([getattr(model, f.name) for model in self.models]) for f in fields(Hmm)}
        states, mixtures = self.models[0].weight.shape
        described = (
            f"the likeliest HMM of {states} states with {mixtures} Gaussians each, "
            f"in the {self.settings['view']['frame']} frame"
        )
        voter = Voter(numbered("likelihood", len(self.models)))
        return Export(described, [Source("hmm", self.settings, arrays)], [voter])
