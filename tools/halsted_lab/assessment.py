"""All that is known of how a method does on a study's targets."""

import logging
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from halsted.errors import InputError
from halsted.scoring.bundle_manifest import Classes, Number
from halsted.scoring.grading import chances
from halsted.scoring.verdict import Card
from halsted_lab import metrics
from halsted_lab.dataset import Dataset
from halsted_lab.evaluation import Outcome, by_the_paper, card, cross_validate
from halsted_lab.methods import METHODS
from halsted_lab.methods.auto import duration_alone
from halsted_lab.methods.base import Learner
from halsted_lab.raters import Agreement, agreement_in
from halsted_lab.targets import Target

log = logging.getLogger("halsted.lab")

COVERED = 0.8  # of unseen people's ratings, by the interval about a number


@dataclass(frozen=True, eq=False)
class Assessment:
    target: Target
    learner: Learner
    unseen: Outcome
    card: Card
    scale: Classes | Number
    duration_alone: Outcome
    paper: Outcome | None

    def data(self, dataset: Dataset) -> dict[str, Any]:
        """For `--json`."""
        data = self.card.model_dump(exclude_none=True) | {"duration_alone": self.duration_alone.figures()}
        if classes := self.target.classes:
            data |= {
                "classes": classes,
                "per_class": self.per_class(),
                "confusion": self.unseen.confusion().tolist(),
            }
        else:
            data["spearman_interval"] = self.unseen.interval(metrics.spearman)
        if raters := dataset.study.agreements[self.target.name]:
            data["raters"] = asdict(raters)
            data["model_as_rater"] = asdict(self.agreement())
        if self.paper:
            honest = {**self.unseen.figures(), "interval": data.pop("interval")}
            data |= {**self.paper.figures(), "optimistic": True, "honest": honest}
        return data | {"predictions": self.predictions(dataset)}

    def per_class(self) -> dict[str, dict[str, float | None]]:
        return self.unseen.per_class(self.target.classes)

    def agreement(self) -> Agreement:
        """Of the model with the labels, measured as it is between raters."""
        table = np.column_stack([self.unseen.tested.labels, self.unseen.predicted]).astype(np.float64)
        return agreement_in(table, ("labels", "model"), ordered=self.target.ordered)

    def predictions(self, dataset: Dataset) -> list[dict[str, Any]]:
        """Each was made by the fold that left its participant out."""
        tested, examples, classes = self.unseen.tested, dataset.examples, self.target.classes
        rows = []
        for i, (row, *pair) in enumerate(zip(tested.rows, tested.labels, self.unseen.predicted, strict=True)):
            rated, predicted = (classes[one] if classes else round(float(one), 3) for one in pair)
            example = examples[row]
            rows.append({"recording": example.folder.name, "participant": example.participant})
            rows[i] |= {"rated": rated, "predicted": predicted}
            if isinstance(self.scale, Classes):
                rows[i]["probability"] = round(float(chances(self.unseen.scores[i], self.scale).max()), 3)
        return rows


def assess(dataset: Dataset, method: str, *, paper: bool = False) -> list[Assessment]:
    learner, by_duration = METHODS[method](dataset), duration_alone(dataset)
    literal = METHODS[method](replace(dataset, paper=True)) if paper else None
    for target in dataset.study.targets:
        if not (target.classes or learner.regresses):
            raise InputError(
                f"{target.name} is a number, and {method} learns only classes. "
                f"Use --method auto, or --target {target.name}:classes."
            )
    assessments = []
    for target in dataset.study.targets:
        log.info("Testing %s on each person in turn, and against shuffled labels", target.name)
        everything = dataset.rated(target)
        unseen = cross_validate(learner, everything)
        assessments.append(
            Assessment(
                target=target,
                learner=learner,
                unseen=unseen,
                card=card(learner, unseen),
                scale=calibrated(unseen, target.classes),
                duration_alone=cross_validate(by_duration, everything),
                paper=by_the_paper(literal, everything) if literal else None,
            )
        )
    return assessments


def calibrated(unseen: Outcome, classes: list[str]) -> Classes | Number:
    """How sure a grade may be, from how the folds did."""
    labels = unseen.tested.labels
    if classes:
        # As if one more person had been seen, and had been graded at random.
        doubt = 1 / (len(set(unseen.tested.people)) + 1)
        return Classes(names=classes, sharpness=metrics.sharpness(unseen.scores, labels), doubt=doubt)
    margin = np.quantile(np.abs(labels - unseen.predicted), COVERED, method="higher")
    return Number(limits=(labels.min(), labels.max()), margin=margin)
