"""Turns a fitted model into a bundle's members: ONNX graphs, arrays, and the answers to check them by."""

import hashlib
import io
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
from skl2onnx import to_onnx
from skl2onnx.common.data_types import DoubleTensorType
from sklearn.base import is_classifier

from halsted.scoring.bundle_manifest import StoredGraph, StoredSource, StoredVoter
from halsted.trial import Floats
from halsted_lab.methods.base import Source, Voter

CHECKS = 16
_OPSETS = {"": 17, "ai.onnx.ml": 3}  # old enough for any ONNX Runtime that a Pi can install


class Members(dict[str, bytes]):
    """Each is named after its content, so what several targets share is stored once."""

    def source(self, source: Source) -> StoredSource:
        arrays = {name: self._array(array) for name, array in source.arrays.items()}
        return StoredSource(extractor=source.extractor, settings=dict(source.settings), arrays=arrays)

    def voter(self, voter: Voter, examples: Sequence[Mapping[str, float]]) -> StoredVoter:
        """`examples` are the features of some real parts."""
        if voter.estimator is None:
            return StoredVoter(features=list(voter.features), graph=None)
        checks = _perturbed(np.array([[row[name] for name in voter.features] for row in examples]))
        votes = is_classifier(voter.estimator)
        # In double precision, so that near ties fall as they do in scikit-learn.
        # skl2onnx reads attributes of an SVM that scikit-learn has deprecated, which is nothing to the user.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            model = to_onnx(
                voter.estimator,
                initial_types=[("features", DoubleTensorType([None, len(voter.features)]))],
                options={"zipmap": False} if votes else None,
                target_opset=_OPSETS,
            )
        graph = StoredGraph(
            member=self._add("graphs", model.SerializeToString(), "onnx"),
            output="vote" if votes else "scores",
            check_inputs=self._array(checks),
            check_outputs=self._array(voter.estimator.predict(checks).reshape(CHECKS, -1)),
        )
        return StoredVoter(features=list(voter.features), graph=graph)

    def _array(self, array: np.ndarray) -> str:
        np.save(content := io.BytesIO(), array, allow_pickle=False)
        return self._add("arrays", content.getvalue(), "npy")

    def _add(self, folder: str, content: bytes, ending: str) -> str:
        name = f"{folder}/{hashlib.sha256(content).hexdigest()[:16]}.{ending}"
        self[name] = content
        return name


def _perturbed(features: Floats) -> Floats:
    """Points between and around real trials, where a faulty export would answer differently."""
    random = np.random.default_rng(0)
    pairs = features[random.integers(len(features), size=(2, CHECKS))].mean(axis=0)
    return np.asarray(pairs + random.normal(size=pairs.shape) * 0.3 * features.std(axis=0))
