"""What a method is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from halsted.scoring.extractors import Arrays, Settings
from halsted.trial import Floats

Indices = NDArray[np.intp]
Split = str  # what is left out in turn: "person", "trial", "5-fold", or "hold-out 20" for 20% at random


@dataclass(frozen=True, eq=False)
class Training:
    """Rows of the dataset with their labels. The four arrays run in step."""

    rows: Indices
    labels: NDArray[Any]  # class numbers, or the values of a number
    people: Indices
    recordings: Indices  # two parts of one operation share theirs
    classes: int  # 0 where the target is a number
    ordered: bool = False  # whether the class numbers rise with skill
    tested: frozenset[int] = frozenset()  # the people whom the model will be tested on

    def only(self, keep: NDArray[Any]) -> Self:
        arrays = {name: value[keep] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays)

    def in_levels(self) -> Self:
        """A number cut into thirds by rank, for the steps of a method that need classes."""
        if self.classes:
            return self
        thirds = (rankdata(self.labels) - 0.5) * 3 / len(self.labels)
        return replace(self, labels=thirds.astype(np.intp), classes=3)

    def apart_from(self, test: Indices) -> NDArray[np.bool_]:
        """Which rows may train for those at the positions `test`: none of the same recording."""
        return ~np.isin(self.recordings, self.recordings[test])

    def folds(self, most: int | None = None) -> Iterator[tuple[Self, Indices]]:
        """Leaves out each person, or each of `most` groups of people: what remains, and their positions."""
        _, person = np.unique(self.people, return_inverse=True)
        group = person % most if most else person
        for one in range(group.max() + 1):
            test = np.flatnonzero(group == one)
            # An inner fold keeps the outer fold's `tested`.
            tested = self.tested or frozenset(self.people[test].tolist())
            yield replace(self.only(self.apart_from(test)), tested=tested), test


def half_of(people: Indices) -> Indices:
    """A codebook for every fold would be slow, so each half of the people is tested with the other half's."""
    return people % 2


@dataclass(frozen=True, eq=False)
class Source:
    extractor: str
    settings: Settings = field(default_factory=dict)
    arrays: Arrays = field(default_factory=dict)  # of numbers, with nothing that names a person


@dataclass(frozen=True, eq=False)
class Voter:
    features: Sequence[str]
    estimator: Any = None  # fitted by scikit-learn on those features, in that order


@dataclass(frozen=True)
class Export:
    description: str  # for the report, such as "cosine nearest neighbour on 12 entropy features"
    sources: Sequence[Source]
    voters: Sequence[Voter]
    factor: float = 1  # the model's scores are the voters' times this


class Model(ABC):
    @abstractmethod
    def scores(self, rows: Indices) -> Floats:
        """(rows, classes), all finite. For a number, (rows, 1): its value."""

    @abstractmethod
    def export(self) -> Export: ...


class Learner(ABC):
    regresses = True  # whether it can learn a number

    @abstractmethod
    def fit(self, training: Training) -> Model: ...

    def tuned_on(self, everything: Training, split: Split) -> "Learner":
        return self


@dataclass(frozen=True)
class Experiment:
    """A line of the comparison table. It is run on unseen people, and by its paper's protocol on `splits`."""

    group: str  # such as "HMM states"
    name: str
    learner: Callable[[Any], Learner]  # from a Dataset, whose `paper` says which of the two runs this is
    splits: tuple[Split, ...] = ("trial",)
    x: float | None = None  # in a sweep: the group is plotted against it, with a line for each name
