"""The report's comparison of the papers' experiments. With several targets it leads with their means."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np

from halsted_lab import wording
from halsted_lab.comparison import Line, papers_figures
from halsted_lab.dataset import Dataset
from halsted_lab.evaluation import Outcome
from halsted_lab.report import plots
from halsted_lab.report.markup import Html, picture, table, tag

Row = Sequence[Line]  # one experiment, on each target

_COLUMNS = {
    "unseen_people": "Unseen people",
    "trial": "One trial out",
    "person": "One person out",
    "validation": "Hold-out, validation",
    "hold-out": "Hold-out, test",
}


def experiments(dataset: Dataset, comparison: Mapping[str, list[Line]]) -> Iterator[Html]:
    rows: list[Row] = list(zip(*comparison.values(), strict=True))
    several = len(comparison) > 1
    yield tag("h2", f"The papers' experiments on {', '.join(comparison)}")
    yield tag(
        "p",
        "Only the column for unseen people is honest. ",
        "The others follow the paper's protocol, which is optimistic. ",
        " ".join(wording.OPTIMISTIC),
        class_="warn",
    )
    yield tag(
        "p",
        "Each cell is the micro average (accuracy) / the macro average (balanced accuracy), in percent. ",
        "They are means over the targets, and ± is the spread between targets, not an interval. " * several,
        "McNemar's exact test compares a line with the best of its group, leaving one trial out. "
        "Picking the best line of a table is itself tuning on the test data.",
        class_="soft",
    )
    criteria, sums = dataset.study.score_sums
    if len(sums := sums[dataset.kept][np.isfinite(sums[dataset.kept])]):
        caption = f"Trials by the sum of {', '.join(criteria)}, as in Fig. 4 of Zia et al. 2018."
        yield picture(caption, plots.score_sums(sums, len(criteria)))
    fixed = [row for row in rows if row[0].experiment.x is None]
    swept = [row for row in rows if row[0].experiment.x is not None]
    yield _accuracies(fixed)
    for index, name in enumerate(comparison if several else ()):
        yield _folded(f"{name} alone, with McNemar's test", _accuracies([[row[index]] for row in fixed]))
    for split in rows[0][0].by_class():
        yield _folded(f"Precision / recall of each class: {_COLUMNS[split].lower()}", _classes(fixed, split))
    for group, own in groupby(swept, lambda row: row[0].experiment.group):
        yield picture(f"{group}.", plots.sweep(list(own)))
    if swept:
        yield _folded("The figures behind these plots", _accuracies(swept))
    for line in rows[0]:
        for caption, figure in papers_figures(dataset, line.target):
            yield picture(f"{line.target.name}: {caption}" if several else caption, figure)


def _folded(summary: str, content: Html) -> Html:
    return tag("details", tag("summary", summary), content)


def _accuracies(rows: Sequence[Row]) -> Html:
    columns = list(dict.fromkeys(column for row in rows for column in _by_column(row[0])))
    alone = all(len(row) == 1 for row in rows)  # McNemar's test is of one target

    def cells(row: Row) -> list[object]:
        first = row[0]
        paper = {key: _averages([_by_column(line)[key] for line in row]) for key in _by_column(first)}
        p_value = "best" * ("trial" in paper) if first.mcnemar is None else f"{first.mcnemar:.3f}"
        unseen = tag("b", _averages([line.unseen for line in row]))
        return [unseen, *(paper.get(column, "") for column in columns), *[p_value] * alone]

    heading = [_COLUMNS.get(column, column) for column in ("unseen_people", *columns)]
    return _grouped(heading + ["McNemar p"] * alone, rows, cells)


def _by_column(line: Line) -> dict[str, Outcome]:
    validation = next(iter(line.paper.values())).validation
    validated = {"validation": validation} if validation else {}
    return validated | {split.split()[0]: one for split, one in line.paper.items()}


def _averages(outcomes: Sequence[Outcome]) -> str:
    micro, macro = 100 * np.transpose([list(outcome.figures().values()) for outcome in outcomes])
    spread = f" ± {micro.std(ddof=1):.0f}" if len(outcomes) > 1 else ""
    return f"{micro.mean():.0f}{spread} / {macro.mean():.0f}"


def _classes(rows: Sequence[Row], split: str) -> Html:
    classes = list(dict.fromkeys(name for row in rows for line in row for name in line.target.classes))

    def cells(row: Row) -> list[object]:
        targets = [line.by_class()[split].per_class(line.target.classes) for line in row]

        def mean(name: str, what: str) -> str:
            known = [share for one in targets if name in one and (share := one[name][what]) is not None]
            return f"{100 * np.mean(known):.0f}" if known else "-"

        return [f"{mean(name, 'precision')} / {mean(name, 'recall')}" for name in classes]

    return _grouped(classes, rows, cells)


def _grouped(heading: Sequence[str], rows: Sequence[Row], cells: Callable[[Row], list[object]]) -> Html:
    body: list[Sequence[object]] = []
    for group, own in groupby(rows, lambda row: row[0].experiment.group):
        body.append([group])
        for row in own:
            name, x = row[0].experiment.name, row[0].experiment.x
            body.append([name if x is None else f"{name}, {x:g}", *cells(row)])
    return table(["", *heading], body)
