"""From an assessed method to a bundle: fit on everyone, export, and check the export."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from halsted.errors import HalstedError, InputError
from halsted.scoring.bundle import TOLERANCE, Bundle, write_bundle
from halsted.scoring.bundle_manifest import BundleManifest, Classes, Target
from halsted.scoring.extractors import extract
from halsted.scoring.familiar import limits
from halsted.scoring.recipe import Inputs, read_inputs
from halsted_lab.assessment import Assessment
from halsted_lab.dataset import Dataset
from halsted_lab.export import Members
from halsted_lab.methods.base import Indices, Model
from halsted_lab.references import references
from halsted_lab.septoplasty.moments import expert_timeline

PARTS_CHECKED = 4  # through the station's own code, for each model


def train(dataset: Dataset, method: str, assessments: Sequence[Assessment], out: Path) -> BundleManifest:
    durations_s = [overview.duration_s for overview in dataset.overviews]
    manifest = BundleManifest.model_construct(
        name=out.stem,
        method=method,
        task=dataset.study.task_name,
        simulated=dataset.study.simulated,
        recipe=dataset.recipe,
        duration_s=(min(durations_s), max(durations_s)),
        familiar=limits([overview.traits for overview in dataset.overviews]),
        references=references(dataset),
        expert_timeline=expert_timeline(dataset),
        targets={},
    )
    members = Members()
    for assessment in assessments:
        everything, fit = assessment.unseen.tested, assessment.learner.fit
        # The final model has seen every row, so one fold's model is exported too, and tried on its test rows.
        training, test = max(everything.folds(), key=lambda fold: len(fold[0].rows))
        _export(dataset, manifest, assessment, fit(training), everything.rows[test], Members())
        final = _export(dataset, manifest, assessment, fit(everything), everything.rows, members)
        manifest.targets[assessment.target.name] = final
    write_bundle(out, manifest, members)
    return manifest


def _export(
    dataset: Dataset,
    manifest: BundleManifest,
    assessment: Assessment,
    model: Model,
    rows: Indices,
    members: Members,
) -> Target:
    name, export, scale = assessment.target.name, model.export(), assessment.scale
    rows = rows[:: -(-len(rows) // PARTS_CHECKED)]
    parts = [read_inputs(dataset.examples[row].part(), dataset.recipe) for row in rows]

    def features(inputs: Inputs) -> dict[str, float]:
        found = (extract(one.extractor, inputs, one.settings, one.arrays) for one in export.sources)
        return {key: value for some in found for key, value in some.items()}

    if isinstance(scale, Classes):
        scale = scale.model_copy(update={"sharpness": scale.sharpness * export.factor})
    examples = list(map(features, parts))
    target = Target(
        description=export.description,
        scale=scale,
        sources=[members.source(source) for source in export.sources],
        voters=[members.voter(voter, examples) for voter in export.voters],
        card=assessment.card,
    )
    try:
        bundle = Bundle(manifest.model_copy(update={"targets": {name: target}}), members)
    except InputError as error:
        raise HalstedError(
            f"No model was written, since ONNX Runtime and scikit-learn differ: {error}."
        ) from error
    exported = np.array([bundle.scores(inputs, [name])[name] for inputs in parts])
    if not np.allclose(export.factor * exported, model.scores(rows), TOLERANCE, TOLERANCE):
        raise HalstedError(
            f"No model was written, since the station would not score {name} as it was tested."
        )
    return target
