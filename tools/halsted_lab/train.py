"""From a study's features to a bundle: evaluate, select, fit, export."""

import logging
from collections import defaultdict
from pathlib import Path

import numpy as np

from halsted.errors import InputError
from halsted.scoring.bundle import BundleManifest, Target, write_bundle
from halsted_lab.evaluation import evaluate
from halsted_lab.export import check_inputs, fit_classifier, to_graph
from halsted_lab.feature_table import FeatureTable
from halsted_lab.selection import select, standardised
from halsted_lab.study import Study, some

log = logging.getLogger(__name__)

FEWEST_PEOPLE = 3  # one to test, and two to choose features between


def train(study: Study, table: FeatureTable, out: Path) -> tuple[BundleManifest, list[str]]:
    """Writes the bundle, and returns its manifest with notes on the data."""
    notes = study.notes + table.notes
    for target in study.targets:
        notes += _check_classes(table, target)
    targets, graphs = {}, {}
    for index, name in enumerate(study.targets):
        log.info("Testing %s on each person in turn, and against shuffled labels", name)
        graph = f"graphs/{index}.onnx"
        targets[name], graphs[graph] = _train_target(table, name, graph)
    manifest = BundleManifest(
        name=out.stem,
        task=study.task_name,
        simulated=study.simulated,
        recipe=table.recipe,
        duration_s=(min(table.durations_s), max(table.durations_s)),
        targets=targets,
    )
    write_bundle(out, manifest, graphs, table.codebook)
    return manifest, notes


def _check_classes(table: FeatureTable, target: str) -> list[str]:
    people_in = defaultdict(set)
    for example in table.examples:
        if target in example.classes:
            people_in[example.classes[target]].add(example.participant)
    if len(people := set().union(*people_in.values())) < FEWEST_PEOPLE:
        raise InputError(
            f"{target} is rated for {len(people)} people. Training needs at least {FEWEST_PEOPLE}."
        )
    if len(people_in) < 2:
        raise InputError(f"Every usable recording has the same {target}, so there is nothing to learn.")
    lonely = sorted(name for name, members in people_in.items() if len(members) == 1)
    return [f"Only one person has {target} {some(lonely)}, so that cannot be tested."] if lonely else []


def _train_target(table: FeatureTable, target: str, graph: str) -> tuple[Target, bytes]:
    rows = [row for row, example in enumerate(table.examples) if target in example.classes]
    names, classes = _coded([table.examples[row].classes[target] for row in rows])
    participants, people = _coded([table.examples[row].participant for row in rows])
    card = evaluate([table.blind_to[person][rows] for person in participants], classes, people)

    features = table.final[rows]
    columns = select(standardised(features, like=features), classes, people)
    classifier = fit_classifier(features[:, columns], classes)
    checks = check_inputs(features[:, columns])
    described = Target(
        graph=graph,
        features=[table.names[column] for column in columns],
        classes=names,
        card=card,
        check_inputs=checks.tolist(),
        check_outputs=classifier.predict(checks).tolist(),
    )
    return described, to_graph(classifier)


def _coded(values: list[str]) -> tuple[list[str], np.ndarray]:
    names, codes = np.unique(values, return_inverse=True)
    return names.tolist(), codes.astype(np.int32)
