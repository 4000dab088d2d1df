"""Every experiment of both papers, each on unseen people and by its paper's own protocol."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import groupby
from typing import TYPE_CHECKING, Any

from halsted.errors import InputError
from halsted_lab.dataset import Dataset
from halsted_lab.evaluation import Outcome, by_the_paper, cross_validate
from halsted_lab.methods import PAPERS
from halsted_lab.methods.base import Experiment, Learner, Split
from halsted_lab.metrics import mcnemar
from halsted_lab.targets import Target

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger("halsted.lab")


@dataclass(eq=False)
class Line:
    experiment: Experiment
    unseen: Outcome
    paper: dict[Split, Outcome]
    mcnemar: float | None = None  # against the best of its group, leaving one trial out

    def data(self) -> dict[str, Any]:
        return {
            "group": self.experiment.group,
            "name": self.experiment.name,
            "x": self.experiment.x,
            "unseen_people": self.unseen.figures(),
            "optimistic": {split: outcome.figures() for split, outcome in self.paper.items()},
            "mcnemar_p": self.mcnemar,
        }


def compare(dataset: Dataset) -> tuple[dict[str, list[Line]], list[str]]:
    """The lines of each target that has classes, and notes on experiments that could not be run."""
    rated = {target.name: dataset.rated(target) for target in dataset.study.targets if target.classes}
    lines: dict[str, list[Line]] = {name: [] for name in rated}
    notes = []
    experiments = [one for paper in PAPERS for one in import_module(paper).experiments(dataset)]
    runs: dict[Callable[[Dataset], Learner], list[Experiment]] = {}
    for experiment in experiments if rated else ():
        runs.setdefault(experiment.learner, []).append(experiment)  # these differ only in their splits
    for number, (make, alike) in enumerate(runs.items(), 1):
        log.info("Experiment %d of %d: %s, %s", number, len(runs), alike[0].group, alike[0].name)
        try:
            honest, literal = make(dataset), make(replace(dataset, paper=True))
            for name, everything in rated.items():
                unseen = cross_validate(honest, everything)
                for one in alike:
                    paper = {split: by_the_paper(literal, everything, split) for split in one.splits}
                    lines[name].append(Line(one, unseen, paper))
        except InputError as error:
            notes.append(f"{alike[0].group}, {alike[0].name} is left out: {error}")
    groups = list(dict.fromkeys(experiment.group for experiment in experiments))
    for own in lines.values():
        own.sort(key=lambda line: groups.index(line.experiment.group))
        for _, group in groupby(own, lambda line: line.experiment.group):
            _test_against_the_best([line for line in group if "trial" in line.paper])
    return lines, notes


def papers_figures(dataset: Dataset, target: Target) -> Iterator[tuple[str, "Figure"]]:
    for paper in PAPERS:
        yield from import_module(paper).figures(dataset, dataset.rated(target), target.classes)


def _test_against_the_best(group: list[Line]) -> None:
    right = {line: line.paper["trial"].predicted == line.paper["trial"].tested.labels for line in group}
    best = max(group, key=lambda line: right[line].sum(), default=None)
    for line in group:
        if best and line is not best:
            line.mcnemar = mcnemar(right[best], right[line])
