"""The paper's classifier: standardising, PCA and a kernel SVM for each feature, and a majority vote.

For a number, each SVM becomes a ridge regression with the same kernel, and the vote their mean.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from halsted.scoring.septoplasty_extractors import numbered
from halsted.trial import Floats
from halsted_lab.methods.base import Export, Indices, Model, Source, Training, Voter
from halsted_lab.septoplasty.tuning import members_without_each_person, most_accurate

_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    source: Source
    values: Floats  # of every row of the dataset, as the station would compute them
    taught: Floats  # of the training rows


@dataclass(frozen=True, eq=False)
class Reduced:
    """A table on its first principal components."""

    table: Table
    values: Floats
    taught: Floats

    @property
    def components(self) -> int:
        return int(self.taught.shape[1])

    @property
    def gamma(self) -> float:
        """The kernel is as wide as the training rows are spread."""
        return len(self.taught) / (float(np.vdot(self.taught, self.taught)) or 1)


def reductions(table: Table, sizes: Sequence[int]) -> list[Reduced]:
    """One for each size that the training rows allow."""
    centre, spread = table.taught.mean(axis=0), table.taught.std(axis=0)
    spread[spread <= _ROUNDING * np.abs(centre)] = 1
    values, taught = ((each - centre) / spread for each in (table.values, table.taught))
    _, strengths, axes = np.linalg.svd(taught, full_matrices=False)
    rank = max(1, np.count_nonzero(strengths > _ROUNDING))
    allowed = sorted({min(size, rank) for size in sizes})
    return [Reduced(table, values @ axes[:size].T, taught @ axes[:size].T) for size in allowed]


def best(candidates: Sequence[Reduced], training: Training) -> Reduced:
    """The one that does best on each training person left out.

    Each row goes to the class whose mean is nearest in the kernel's space. That is what the SVM tends to as
    its margin softens, and it takes two products of matrices where the SVM takes a fit for each person.
    """
    if len(candidates) == 1:
        return candidates[0]
    members, person = members_without_each_person(training)
    sizes = members.sum(axis=2)
    means = (members / sizes.clip(1)[..., None]).reshape(-1, len(person))
    scores = []
    for candidate in candidates:
        products = candidate.gamma * candidate.taught @ candidate.taught.T
        squares = products.diagonal()
        to_means = means @ np.exp(2 * products - squares - squares[:, None])
        nearness = (to_means - (to_means * means).sum(axis=1, keepdims=True) / 2).reshape(members.shape)
        nearness[sizes == 0] = -np.inf
        scores.append(nearness[person, :, np.arange(len(person))])
    return candidates[most_accurate(np.array(scores), training)]


class Vote(Model):
    def __init__(self, description: str, voters: Sequence[Reduced], training: Training) -> None:
        self._description, self._training = description, training
        # scikit-learn's checks take longer than the fit.
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            self._voters = [(one, self._svm(one).fit(one.taught, training.labels)) for one in voters]

    def scores(self, rows: Indices) -> Floats:
        votes = [svm.predict(voter.values[rows]) for voter, svm in self._voters]
        classes = self._training.classes
        return np.asarray((np.eye(classes)[votes,] if classes else np.array(votes)[..., None]).mean(axis=0))

    def export(self) -> Export:
        voters, labels = [], self._training.labels
        for voter, _ in self._voters:
            steps = make_pipeline(
                StandardScaler(), PCA(voter.components, svd_solver="full"), self._svm(voter)
            )
            with np.errstate(invalid="ignore"):  # PCA's shares of no variance at all
                steps.fit(voter.table.taught, labels.astype(np.int64) if self._training.classes else labels)
            voters.append(Voter(numbered(voter.table.name, voter.table.taught.shape[1]), steps))
        return Export(self._description, [voter.table.source for voter, _ in self._voters], voters)

    def _svm(self, voter: Reduced) -> Any:
        if not self._training.classes:
            kernel = RBF((2 * voter.gamma) ** -0.5)
            return GaussianProcessRegressor(kernel, alpha=1, optimizer=None, normalize_y=True)
        counts = np.bincount(self._training.labels)
        (present,) = counts.nonzero()
        if len(present) == 1:
            return DummyClassifier()
        balanced = {int(one): counts.sum() / len(present) / counts[one] for one in present}
        return SVC(gamma=voter.gamma, class_weight=balanced)
