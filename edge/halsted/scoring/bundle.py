"""A model bundle: one zip file with a manifest, ONNX graphs and arrays."""

import hashlib
import io
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from onnxruntime import RunOptions
from pydantic import ValidationError

from halsted.durable import write_file
from halsted.errors import InputError
from halsted.features.codebook import Codebook
from halsted.features.vision.spec import SETTINGS
from halsted.formats.archive import unzip
from halsted.limits import read_small
from halsted.scoring.bundle_graph import Graph, time_limit
from halsted.scoring.bundle_manifest import (
    LARGEST_SCORE,
    BundleManifest,
    Classes,
    StoredSource,
    StoredVoter,
    Target,
)
from halsted.scoring.bundle_sources import check_source, read_array
from halsted.scoring.extractors import Arrays, extract
from halsted.scoring.familiar import unfamiliar
from halsted.scoring.recipe import Inputs, Unfit
from halsted.scoring.verdict import ModelSummary
from halsted.settings import explain
from halsted.trial import Floats
from halsted.versions import check_format

MAX_BYTES = 64_000_000  # packed or unpacked
MAX_MANIFEST_BYTES = 4_000_000
TOLERANCE = 1e-6  # between two runtimes' answers
_MANIFEST = "manifest.json"


class Bundle:
    """It exists only once its graphs have given the answers that they gave in training."""

    def __init__(self, manifest: BundleManifest, members: Mapping[str, bytes]) -> None:
        self.manifest = manifest
        self.id = hashlib.sha256(manifest.model_dump_json().encode()).hexdigest()[:12]
        self._arrays = {name: read_array(name, members[name]) for name in members if name.endswith(".npy")}
        self._graphs: dict[str, Graph] = {}
        self.sources = [source for target in manifest.targets.values() for source in target.sources]
        for source in self.sources:
            check_source(source, self._arrays_of(source))
        try:
            unfamiliar({}, manifest.familiar)
        except KeyError as trait:
            raise InputError(f"it needs the trait {trait!s:.80}. Upgrade Halsted") from None
        with time_limit() as limit:
            for name, target in manifest.targets.items():
                for voter in target.voters:
                    self._replay(name, voter, members, limit)

    @property
    def codebook(self) -> Codebook | None:
        arrays = (self._arrays_of(s) for s in self.sources if s.extractor == "family" and s.arrays)
        return next((Codebook(**one) for one in arrays), None)

    def scores(self, inputs: Inputs, targets: Iterable[str]) -> dict[str, Floats]:
        """By target: a score for each class, or the number. Features that targets share are computed once."""
        extracted: dict[str, dict[str, float]] = {}
        scores = {}
        for name in targets:
            features: dict[str, float] = {}
            for source in self.manifest.targets[name].sources:
                if (key := source.model_dump_json()) not in extracted:
                    extracted[key] = self._extract(source, inputs)
                features |= extracted[key]
            scores[name] = self._vote(self.manifest.targets[name], features)
        return scores

    def summary(self) -> ModelSummary:
        return ModelSummary(
            name=self.manifest.name,
            id=self.id,
            method=self.manifest.method,
            sensors=self.manifest.recipe.sensors,
            simulated=self.manifest.simulated,
            cards={name: target.card for name, target in self.manifest.targets.items()},
        )

    def _replay(self, name: str, voter: StoredVoter, members: Mapping[str, bytes], limit: RunOptions) -> None:
        rows = answers = np.zeros((1, len(voter.features)))
        if graph := voter.graph:
            rows, expected = self._arrays[graph.check_inputs], self._arrays[graph.check_outputs]
            if rows.shape[1:] != (len(voter.features),) or not len(rows):
                raise InputError(f"a graph for {name!r:.80} does not take the features listed for it")
            if graph.member not in self._graphs:
                self._graphs[graph.member] = Graph(members[graph.member])
            answers = self._graphs[graph.member].run(rows, limit)
            if answers.shape != expected.shape or not np.allclose(answers, expected, TOLERANCE, TOLERANCE):
                raise InputError(f"here it does not give the answers from training for {name!r:.80}")
        for answer in answers:
            _as_scores(answer, voter, self.manifest.targets[name])

    def _extract(self, source: StoredSource, inputs: Inputs) -> dict[str, float]:
        try:
            return extract(source.extractor, inputs, source.settings, self._arrays_of(source))
        except Unfit:
            raise
        except (LookupError, TypeError, ValueError, AttributeError) as error:  # the settings are the file's
            raise _faulty(f"its {source.extractor} features fail with {error!r:.200}") from error

    def _vote(self, target: Target, features: Mapping[str, float]) -> Floats:
        votes = []
        with time_limit() as limit:
            for voter in target.voters:
                row = np.array([[features.get(name, np.nan) for name in voter.features]])
                if not np.isfinite(row).all():
                    lacking = voter.features[np.isfinite(row).argmin()]
                    raise Unfit("quality", f"The model needs {lacking}, which this trial does not give.")
                try:
                    (answer,) = self._graphs[voter.graph.member].run(row, limit) if voter.graph else row
                    votes.append(_as_scores(answer, voter, target))
                except ValueError as error:
                    raise _faulty(str(error)) from None
        return np.asarray(np.mean(votes, axis=0))

    def _arrays_of(self, source: StoredSource) -> Arrays:
        return {name: self._arrays[member] for name, member in source.arrays.items()}


def _as_scores(answer: Floats, voter: StoredVoter, target: Target) -> Floats:
    places = np.arange(len(target.scale.names) if isinstance(target.scale, Classes) else 1)
    if voter.graph and voter.graph.output == "vote":
        if len(answer) == 1 and answer[0] in places:
            return np.asarray(places == answer[0], np.float64)
    elif answer.shape == places.shape and (np.abs(answer) < LARGEST_SCORE).all():
        return answer
    raise InputError("one of its voters gives an answer that does not fit the target's scale")


def _faulty(problem: str) -> Unfit:
    return Unfit("no_model", f"The model is faulty: {problem}. Train it again.")


def read_bundle(path: Path) -> Bundle:
    try:
        return _checked(read_small(path, MAX_BYTES))
    except ValidationError as error:
        problem = f"its manifest is damaged: {explain(error)}"
    except KeyError as error:
        problem = f"it lacks {error}"
    except Exception as error:  # ONNX Runtime's errors have no common base
        problem = str(error)
    raise InputError(f"The model {path.name} cannot be used: {problem.rstrip('.'):.600}.")


def write_bundle(path: Path, manifest: BundleManifest, members: Mapping[str, bytes]) -> None:
    manifest.sha256 = {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in {_MANIFEST: manifest.model_dump_json(indent=1).encode(), **members}.items():
            # A bare ZipInfo has a fixed date, so the same model is the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    _checked(packed.getvalue())
    write_file(path, packed.getvalue())


def _checked(packed: bytes) -> Bundle:
    members = unzip(packed, MAX_BYTES, "model bundle")
    if len(members[_MANIFEST]) > MAX_MANIFEST_BYTES:
        raise InputError(f"its manifest is larger than the limit of {MAX_MANIFEST_BYTES / 1e6:.0f} MB")
    check_format(members[_MANIFEST], 1, "it")
    manifest = BundleManifest.model_validate_json(members[_MANIFEST])
    for name in sorted({*members, *manifest.sha256} - {_MANIFEST}):
        if hashlib.sha256(members[name]).hexdigest() != manifest.sha256.get(name):
            raise InputError(f"{name} does not match its checksum")
    if manifest.recipe.camera and manifest.recipe.detector != SETTINGS:
        raise InputError("it was trained with another version of the video analysis. Train it again")
    return Bundle(manifest, members)
