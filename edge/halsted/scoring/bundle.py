"""A model bundle: one zip file with a manifest, an ONNX graph for each target, and arrays."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Literal

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError

from halsted.durable import write_file
from halsted.errors import InputError
from halsted.features.codebook import Codebook
from halsted.features.vision.spec import SETTINGS
from halsted.scoring.recipe import Recipe
from halsted.scoring.verdict import Card, ModelSummary
from halsted.settings import explain
from halsted.versions import check_format

MAX_BYTES = 64 << 20  # unpacked
_MANIFEST = "manifest.json"


class Target(BaseModel):
    graph: str
    features: list[str] = Field(min_length=1)  # the graph's inputs, in order
    classes: list[str]  # the graph answers with an index into these
    card: Card
    # Replayed before the bundle is accepted, to show that this runtime answers as the workstation's did.
    check_inputs: list[list[float]] = Field(min_length=1)
    check_outputs: list[int]


class BundleManifest(BaseModel):
    format: Literal[1] = 1
    name: str
    task: str | None
    simulated: bool
    recipe: Recipe
    duration_s: tuple[float, float]  # of the shortest and the longest training trial
    targets: dict[str, Target] = Field(min_length=1)
    sha256: dict[str, str] = {}


class Bundle:
    def __init__(self, manifest: BundleManifest, members: Mapping[str, bytes]) -> None:
        self.manifest = manifest
        self.id = hashlib.sha256(manifest.model_dump_json().encode()).hexdigest()[:12]
        self.codebook = None
        if manifest.recipe.camera:
            arrays = (
                np.load(io.BytesIO(members[f"codebook/{field.name}.npy"])) for field in fields(Codebook)
            )
            self.codebook = Codebook(*arrays)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._graphs = {
            name: onnxruntime.InferenceSession(members[target.graph], options, ["CPUExecutionProvider"])
            for name, target in manifest.targets.items()
        }

    def run(self, target: str, inputs: NDArray[np.float64] | list[list[float]]) -> list[int]:
        """The index of each row's class."""
        (labels,) = self._graphs[target].run(["label"], {"features": np.asarray(inputs, np.float64)})
        return [int(label) for label in labels]

    def predict(self, target: str, features: Mapping[str, float]) -> str:
        described = self.manifest.targets[target]
        (index,) = self.run(target, [[features[name] for name in described.features]])
        return described.classes[index]

    def summary(self) -> ModelSummary:
        return ModelSummary(
            name=self.manifest.name,
            id=self.id,
            method=self.manifest.recipe.method,
            sensors=self.manifest.recipe.sensors,
            simulated=self.manifest.simulated,
            cards={name: target.card for name, target in self.manifest.targets.items()},
        )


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


def write_bundle(
    path: Path, manifest: BundleManifest, graphs: Mapping[str, bytes], codebook: Codebook | None
) -> None:
    members = dict(graphs)
    for field in fields(Codebook) if codebook else ():
        np.save(array := io.BytesIO(), getattr(codebook, field.name))
        members[f"codebook/{field.name}.npy"] = array.getvalue()
    manifest.sha256 = {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
    members[_MANIFEST] = manifest.model_dump_json(indent=1).encode()
    _checked(members)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            # A bare ZipInfo has a fixed date, so the same model is the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    write_file(path, packed.getvalue())


def _unzip(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise InputError(f"it unpacks to more than {MAX_BYTES >> 20} MB")
        return {member.filename: archive.open(member).read(member.file_size) for member in archive.infolist()}


def _checked(members: Mapping[str, bytes]) -> Bundle:
    check_format(members[_MANIFEST], 1, "it")
    manifest = BundleManifest.model_validate_json(members[_MANIFEST])
    for name, content in members.items():
        if name != _MANIFEST and hashlib.sha256(content).hexdigest() != manifest.sha256.get(name):
            raise InputError(f"{name} does not match its checksum")
    if manifest.recipe.camera and manifest.recipe.detector != SETTINGS:
        raise InputError("it was trained with another version of the video analysis. Train it again")
    bundle = Bundle(manifest, members)
    for name, target in manifest.targets.items():
        if bundle.run(name, target.check_inputs) != target.check_outputs:
            raise InputError(f"here it does not give the answers for '{name}' that it gave in training")
    return bundle
