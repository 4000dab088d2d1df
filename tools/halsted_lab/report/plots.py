"""The report's plots."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from halsted.scoring.bundle_manifest import Classes
from halsted.scoring.grading import chances
from halsted.trial import Floats
from halsted_lab.assessment import Assessment
from halsted_lab.comparison import Line
from halsted_lab.evaluation import Outcome

STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8b98a3",
    "legend.frameon": False,
    "text.parse_math": False,  # a class may be called anything
}
_ACCENT, _GREY = "#0f6b8a", "#aab5be"
_TRIALS_PER_DOT = 20


def confusion(assessment: Assessment) -> Figure:
    counts, classes = assessment.unseen.confusion(), assessment.target.classes
    figure, (axes,) = _figure()
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    axes.pcolormesh(*[np.arange(len(classes))] * 2, shares, cmap="Blues", vmin=0, vmax=1.1, edgecolor="white")
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.6 else "black" if count else _GREY
        axes.text(column, row, str(count), ha="center", va="center", color=colour)
    axes.set_xticks(range(len(classes)), classes, rotation=45 if len("".join(classes)) > 40 else 0)
    axes.set_yticks(range(len(classes)), classes)
    axes.set(xlabel="Graded", ylabel="Rated", ylim=(len(classes) - 0.5, -0.5), frame_on=False)
    axes.tick_params(length=0)
    return figure


def reliability(unseen: Outcome, scale: Classes) -> Figure:
    sure, right = chances(unseen.scores, scale).max(axis=1), unseen.predicted == unseen.tested.labels
    # Equal probabilities stay together, since a nearest neighbour only ever states one.
    edges = np.quantile(sure, np.linspace(0, 1, np.clip(len(sure) // _TRIALS_PER_DOT, 1, 6) + 1)[1:-1])
    bins = np.searchsorted(edges.round(6), sure.round(6))
    figure, (axes,) = _figure()
    axes.plot([0, 1], [0, 1], color=_GREY, linestyle="--")
    axes.plot(
        *([one[bins == b].mean() for b in np.unique(bins)] for one in (sure, right)), "o-", color=_ACCENT
    )
    axes.set(xlabel="Stated probability", ylabel="Share that was right")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return figure


def scatter(outcome: Outcome) -> Figure:
    rated = outcome.tested.labels
    figure, (axes,) = _figure()
    axes.plot(*[[rated.min(), rated.max()]] * 2, color=_GREY, linestyle="--")
    axes.scatter(rated, outcome.predicted, s=22, color=_ACCENT, alpha=0.7, linewidths=0)
    axes.set(xlabel="Rated", ylabel="Predicted")
    return figure


def score_sums(sums: Floats, criteria: int) -> Figure:
    figure, (axes,) = _figure()
    axes.hist(sums, np.arange(criteria - 0.5, 5 * criteria + 1).tolist(), color=_ACCENT, rwidth=0.9)
    axes.set(xlabel="Sum of the scores", ylabel="Trials")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    return figure


def sweep(rows: Sequence[Sequence[Line]]) -> Figure:
    """Each row is one experiment on every target, and is drawn as their mean."""
    experiments = [row[0].experiment for row in rows]
    merits = {
        "Unseen people": [[line.unseen.merit for line in row] for row in rows],
        "The paper's protocol (optimistic)": [
            [next(iter(line.paper.values())).merit for line in row] for row in rows
        ],
    }
    if len({one.splits for one in experiments}) > 1:  # it is the paper's split that is swept
        validation = [[next(iter(line.paper.values())).validation for line in row] for row in rows]
        merits = {
            "Validation (optimistic)": [[one.merit for one in row if one] for row in validation],
            "Test (optimistic)": merits.popitem()[1],
        }
    names, x = np.array([one.name for one in experiments]), np.array([one.x for one in experiments])
    figure, panels = _figure(len(merits))
    for axes, (title, merit) in zip(panels, merits.items(), strict=True):
        for name in dict.fromkeys(names):
            axes.plot(x[names == name], np.mean(merit, axis=1)[names == name], ".-", label=name)
        axes.set(title=title, xlabel=experiments[0].group, xticks=np.unique(x), ylim=(0, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    panels[0].set_ylabel("Balanced accuracy")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return figure


def _figure(panels: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure((4.9 * panels, 3.2), layout="constrained")
    return figure, [figure.add_subplot(1, panels, index + 1) for index in range(panels)]
