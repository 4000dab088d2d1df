"""What the report says, and in what order."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path

from matplotlib import rc_context

from halsted.durable import write_file
from halsted.scoring.bundle_manifest import BundleManifest, Classes
from halsted_lab import metrics, wording
from halsted_lab.assessment import Assessment
from halsted_lab.comparison import Line
from halsted_lab.dataset import Dataset
from halsted_lab.raters import Agreement
from halsted_lab.references import references
from halsted_lab.report import plots
from halsted_lab.report.experiments import experiments
from halsted_lab.report.markup import Html, picture, table, tag, tile


def write_report(
    path: Path,
    dataset: Dataset,
    method: str,
    assessments: Sequence[Assessment],
    *,
    model: BundleManifest | None = None,
    comparison: Mapping[str, list[Line]] | None = None,
) -> None:
    title = (
        f"The model {model.name}"
        if model
        else f"A study of {', '.join(t.name for t in dataset.study.targets)}"
    )
    body = [tag("h1", title), *_about(dataset, method)]
    with rc_context(plots.STYLE):  # type: ignore[arg-type]
        for one in assessments:
            body.append(tag("section", *_target(dataset, one, model)))
        if comparison and any(comparison.values()):
            body.append(tag("section", *experiments(dataset, comparison)))
    if experts := list(_experts(dataset)):
        body.append(tag("section", *experts))
    if dataset.notes:
        body.append(
            tag("section", tag("h2", "Notes on the data"), tag("ul", *(tag("li", n) for n in dataset.notes)))
        )
    head = tag(
        "head",
        Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'),
        tag("title", title),
        tag("style", Html(files(__package__).joinpath("style.css").read_text())),
    )
    write_file(
        path, f"<!doctype html>{tag('html', head, tag('body', tag('main', *body)), lang='en')}".encode()
    )


def _about(dataset: Dataset, method: str) -> Iterator[Html]:
    facts = [
        dataset.study.task_name,
        f"{len(dataset.kept)} trials of {len(set(dataset.people))} people",
        ", ".join(dataset.recipe.sensors),
        f"method: {method}",
    ]
    yield tag("p", " · ".join(filter(None, facts)), class_="soft")
    yield tag(
        "p", "Each person was tested by a model that was scaled, selected, tuned and fitted without them."
    )
    if dataset.study.simulated:
        yield tag(
            "p", "These recordings are simulated. The figures say nothing about surgeons.", class_="warn"
        )


def _target(dataset: Dataset, one: Assessment, model: BundleManifest | None) -> Iterator[Html]:
    name = one.target.name
    yield tag("h2", name)
    if model:
        yield tag("p", f"The model is {model.targets[name].description}.", class_="soft")
    yield tag("p", wording.verdict(one.card), class_="good" if one.card.beats_baseline else "warn")
    yield tag("div", *_tiles(dataset, one), class_="tiles")
    if isinstance(one.scale, Classes):
        pictures = {
            "How each rated class was graded.": plots.confusion(one),
            "Calibration. On the dashed line, a grade is right as often as it says.": plots.reliability(
                one.unseen, one.scale
            ),
        }
    else:
        pictures = {
            "The model. On the dashed line, it agrees with the rating.": plots.scatter(one.unseen),
            "Duration alone.": plots.scatter(one.duration_alone),
        }
    yield tag("div", *(picture(*item) for item in pictures.items()), class_="pair")
    if one.target.classes:
        counts = zip(one.per_class().items(), one.unseen.confusion().sum(axis=1), strict=True)
        rows = ((label, count, *map(wording.share, both.values())) for (label, both), count in counts)
        yield table(("Class", "Trials", "Precision", "Recall"), rows)
    predictions = one.predictions(dataset)
    listed = table([key.capitalize() for key in predictions[0]], (list(row.values()) for row in predictions))
    yield tag("details", tag("summary", "Every fold's predictions"), listed)


def _tiles(dataset: Dataset, one: Assessment) -> Iterator[Html]:
    card, duration = one.card, one.duration_alone.figures()
    if classes := one.target.classes:
        within = "95% interval {:.0%} to {:.0%}"
        yield tile("Balanced accuracy", f"{card.balanced_accuracy:.1%}", within.format(*card.interval))
        yield tile("Accuracy", f"{card.accuracy:.1%}", within.format(*one.unseen.interval(metrics.accuracy)))
        yield tile(
            "Duration alone",
            f"{duration['balanced_accuracy']:.1%}",
            f"balanced; chance is {1 / len(classes):.0%}",
        )
    else:
        within = "95% interval {:.2f} to {:.2f}"
        yield tile("Mean absolute error", f"{card.mae:.2f}", within.format(*card.interval))
        yield tile("Spearman", f"{card.spearman:.2f}", within.format(*one.unseen.interval(metrics.spearman)))
        yield tile("Duration alone", f"{duration['mae']:.2f}", f"Spearman {duration['spearman']:.2f}")
    if raters := dataset.study.agreements[one.target.name]:
        model = one.agreement()
        yield tile("Between raters", _kappa(raters), wording.agreement(raters))
        yield tile("Model and labels", _kappa(model), wording.coefficients(model))


def _kappa(raters: Agreement) -> str:
    return "-" if raters.kappa is None else f"κ {raters.kappa:.2f}"


def _experts(dataset: Dataset) -> Iterator[Html]:
    if not (found := references(dataset)):
        return
    measurements = {key: one for overview in dataset.overviews for key, one in overview.named.items()}
    yield tag("h2", "What the experts did")
    yield tag(
        "p", "Feedback uses only the measurements that separate the levels in this study.", class_="soft"
    )
    rows = (
        (
            measurements[key].name,
            f"{one.median:g} {measurements[key].unit}",
            f"{one.low:g} to {one.high:g}",
            one.better or "-",
        )
        for key, one in sorted(found.items(), key=lambda item: not item[1].better)
    )
    yield table(("Measurement", "Median", "10th to 90th percentile", "With more skill"), rows)
