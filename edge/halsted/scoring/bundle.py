"""A model bundle: one zip file with a manifest, ONNX graphs and arrays."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import onnxruntime
from pydantic import ValidationError

from halsted.durable import write_file
from halsted.errors import InputError
from halsted.features.codebook import Codebook
from halsted.features.vision.spec import SETTINGS
from halsted.scoring.bundle_manifest import BundleManifest, Classes, StoredGraph, StoredSource, Target
from halsted.scoring.extractors import EXTRACTORS, Arrays, extract
from halsted.scoring.recipe import Inputs, Unfit
from halsted.scoring.verdict import ModelSummary
from halsted.settings import explain
from halsted.trial import Floats
from halsted.versions import check_format

MAX_BYTES = 64 << 20  # unpacked
TOLERANCE = 1e-6  # between two runtimes' answers
_MANIFEST = "manifest.json"


class Bundle:
    """It exists only once its graphs have given the answers that they gave in training."""

    def __init__(self, manifest: BundleManifest, members: Mapping[str, bytes]) -> None:
        self.manifest = manifest
        self.id = hashlib.sha256(manifest.model_dump_json().encode()).hexdigest()[:12]
        self._arrays = {name: np.load(io.BytesIO(members[name])) for name in members if name.endswith(".npy")}
        self._sessions: dict[str, onnxruntime.InferenceSession] = {}
        self.sources = [source for target in manifest.targets.values() for source in target.sources]
        for source in self.sources:
            if source.extractor not in EXTRACTORS:
                raise InputError(f"it needs the features '{source.extractor}'. Upgrade Halsted")
            self._arrays_of(source)
        for name, target in manifest.targets.items():
            for graph in (voter.graph for voter in target.voters if voter.graph):
                self._sessions[graph.member] = _session(members[graph.member])
                answers = self._run(graph, self._arrays[graph.check_inputs])
                if not np.allclose(answers, self._arrays[graph.check_outputs], TOLERANCE, TOLERANCE):
                    raise InputError(
                        f"here it does not give the answers for '{name}' that it gave in training"
                    )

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
                    extracted[key] = extract(
                        source.extractor, inputs, source.settings, self._arrays_of(source)
                    )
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

    def _vote(self, target: Target, features: Mapping[str, float]) -> Floats:
        total = np.zeros(len(target.scale.names) if isinstance(target.scale, Classes) else 1)
        for voter in target.voters:
            row = np.array([[features.get(name, np.nan) for name in voter.features]])
            if not np.isfinite(row).all():
                lacking = voter.features[np.isfinite(row).argmin()]
                raise Unfit("quality", f"The model needs {lacking}, which this trial does not give.")
            (answer,) = self._run(voter.graph, row) if voter.graph else row
            if voter.graph and voter.graph.output == "vote":
                total[int(answer[0])] += 1
            else:
                total += answer
        return total / len(target.voters)

    def _run(self, graph: StoredGraph, rows: Floats) -> Floats:
        answers = self._sessions[graph.member].run(None, {"features": rows})[0]
        return np.asarray(answers, np.float64).reshape(len(rows), -1)

    def _arrays_of(self, source: StoredSource) -> Arrays:
        return {name: self._arrays[member] for name, member in source.arrays.items()}


def read_bundle(path: Path) -> Bundle:
    try:
        return _checked(_unzip(path))
    except OSError as error:
        problem = error.strerror or str(error)
    except ValidationError as error:
        problem = f"its manifest is damaged: {explain(error)}"
    except KeyError as error:
        problem = f"it lacks {error}"
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        problem = f"it is damaged, or not a model bundle ({error})"
    except Exception as error:  # ONNX Runtime's errors have no common base
        problem = str(error)
    raise InputError(f"The model {path.name} cannot be used: {problem.rstrip('.')}.")


def write_bundle(path: Path, manifest: BundleManifest, members: Mapping[str, bytes]) -> None:
    manifest.sha256 = {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in {_MANIFEST: manifest.model_dump_json(indent=1).encode(), **members}.items():
            # A bare ZipInfo has a fixed date, so the same model is the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    _checked(_unzip(packed))
    write_file(path, packed.getvalue())


def _unzip(file: Path | io.BytesIO) -> dict[str, bytes]:
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise InputError(f"it unpacks to more than {MAX_BYTES >> 20} MB")
        return {member.filename: archive.open(member).read(member.file_size) for member in archive.infolist()}


def _checked(members: Mapping[str, bytes]) -> Bundle:
    check_format(members[_MANIFEST], 1, "it")
    manifest = BundleManifest.model_validate_json(members[_MANIFEST])
    for name in sorted({*members, *manifest.sha256} - {_MANIFEST}):
        if hashlib.sha256(members[name]).hexdigest() != manifest.sha256.get(name):
            raise InputError(f"{name} does not match its checksum")
    if manifest.recipe.camera and manifest.recipe.detector != SETTINGS:
        raise InputError("it was trained with another version of the video analysis. Train it again")
    return Bundle(manifest, members)


def _session(graph: bytes) -> onnxruntime.InferenceSession:
    # A tensor kept in another file names it under this key, which protobuf can only store as these bytes.
    if b"location" in graph:
        raise InputError("one of its graphs points at a file outside the bundle")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
