"""Sentences that the terminal and the HTML report share."""

from halsted.scoring.verdict import Card
from halsted_lab.evaluation import Outcome
from halsted_lab.raters import Agreement

OPTIMISTIC = (
    "It selects and tunes on all the data, and trains on other trials of the person being tested.",
    "It scores well even on noise, so it never qualifies a model for grading.",
    "The published accuracies cannot be checked, since neither paper's data set is public.",
)


def figures(outcome: Outcome, interval: tuple[float, float] | None = None) -> str:
    first, second = outcome.figures().values()
    if outcome.tested.classes:
        within = " (95% interval {:.0%} to {:.0%})".format(*interval) if interval else ""
        return f"accuracy {first:.1%}, balanced {second:.1%}{within}"
    within = " (95% interval {:.3g} to {:.3g})".format(*interval) if interval else ""
    return f"Spearman {first:.2f}, mean absolute error {second:.3g}{within}"


def share(value: float | None) -> str:
    return "-" if value is None else f"{value:.0%}"


def agreement(raters: Agreement) -> str:
    same = ", ".join(filter(None, [f"same rating {raters.exact:.1%}", coefficients(raters)]))
    return f"{same} ({len(raters.raters)} raters, {raters.rated} trials)"


def coefficients(raters: Agreement) -> str:
    measures = {f"{'weighted ' * raters.weighted}kappa": raters.kappa, raters.icc_form: raters.icc}
    return ", ".join(f"{name} {value:.2f}" for name, value in measures.items() if value is not None)


def verdict(card: Card) -> str:
    if card.beats_baseline:
        return f"It beats shuffled labels (p = {card.p_value:.2f}), so a model may give this grade."
    return f"It does not beat shuffled labels (p = {card.p_value:.2f}), so a model will not give this grade."
