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
from halsted_lab.methods.base import Experiment, Learner, Split, Training
from halsted_lab.metrics import mcnemar
from halsted_lab.targets import Target

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger("halsted.lab")


@dataclass(eq=False)
class Line:
    experiment: Experiment
    target: Target
    unseen: Outcome
    paper: dict[Split, Outcome]
    mcnemar: float | None = None  # against the best of its group, leaving one trial out

    def by_class(self) -> dict[str, Outcome]:
        """The outcomes whose precision and recall are given."""
        return {"unseen_people": self.unseen} | (
            {"trial": self.paper["trial"]} if "trial" in self.paper else {}
        )

    def data(self) -> dict[str, Any]:
        return {
            "group": self.experiment.group,
            "name": self.experiment.name,
            "x": self.experiment.x,
            "unseen_people": self.unseen.figures(),
            "optimistic": {split: outcome.figures() for split, outcome in self.paper.items()},
            "validation": {
                split: one.validation.figures() for split, one in self.paper.items() if one.validation
            },
            "per_class": {
                split: one.per_class(self.target.classes) for split, one in self.by_class().items()
            },
            "mcnemar_p": self.mcnemar,
        }


def compare(dataset: Dataset) -> tuple[dict[str, list[Line]], list[str]]:
    """The same lines for each target that has classes, and notes on experiments that could not be run."""
    targets = dataset.study.targets
    rated = {target: dataset.rated(target) for target in targets if target.classes}
    lines: dict[str, list[Line]] = {target.name: [] for target in rated}
    notes = [
        f"{target.name} is a number, and the papers' experiments need classes."
        for target in targets
        if not target.classes
    ]
    experiments = [one for paper in PAPERS for one in import_module(paper).experiments(dataset)]
    runs: dict[Callable[[Dataset], Learner], list[Experiment]] = {}
    for experiment in experiments if rated else ():
        runs.setdefault(experiment.learner, []).append(experiment)  # these differ only in their splits
    for number, (make, alike) in enumerate(runs.items(), 1):
        first = alike[0]
        setting = f" = {first.x:g}" if first.x is not None and len(alike) == 1 else ""
        title = f"{first.group}{setting}: {first.name}"
        log.info("Experiment %d of %d. %s", number, len(runs), title)
        try:
            found = list(_run(make(dataset), make(replace(dataset, paper=True)), alike, rated))
        except InputError as error:
            notes.append(f"{title} is left out. {error}")
            continue
        for line in found:
            lines[line.target.name].append(line)
    groups = list(dict.fromkeys(experiment.group for experiment in experiments))
    for own in lines.values():
        own.sort(key=lambda line: groups.index(line.experiment.group))
        for _, group in groupby(own, lambda line: line.experiment.group):
            _test_against_the_best([line for line in group if "trial" in line.paper])
    return lines, notes


def papers_figures(dataset: Dataset, target: Target) -> Iterator[tuple[str, "Figure"]]:
    for paper in PAPERS:
        yield from import_module(paper).figures(dataset, dataset.rated(target), target.classes)


def _run(
    honest: Learner, literal: Learner, alike: list[Experiment], rated: dict[Target, Training]
) -> Iterator[Line]:
    for target, everything in rated.items():
        unseen = cross_validate(honest, everything)
        for one in alike:
            paper = {split: by_the_paper(literal, everything, split) for split in one.splits}
            yield Line(one, target, unseen, paper)


def _test_against_the_best(group: list[Line]) -> None:
    right = {line: line.paper["trial"].predicted == line.paper["trial"].tested.labels for line in group}
    best = max(group, key=lambda line: right[line].sum(), default=None)
    for line in group:
        if best and line is not best:
            line.mcnemar = mcnemar(right[best], right[line])
