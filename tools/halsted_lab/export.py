"""Fits the final classifier in scikit-learn, and turns it into an ONNX graph."""

import numpy as np
from skl2onnx import to_onnx
from skl2onnx.common.data_types import DoubleTensorType
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from halsted.trial import Floats
from halsted_lab.selection import Codes

CHECKS = 32
_OPSETS = {"": 17, "ai.onnx.ml": 3}  # old enough for any ONNX Runtime that a Pi can install


def fit_classifier(features: Floats, classes: Codes) -> Pipeline:
    neighbour = KNeighborsClassifier(n_neighbors=1, metric="cosine", algorithm="brute")
    return make_pipeline(StandardScaler(), neighbour).fit(features, classes.astype(np.int64))


def to_graph(classifier: Pipeline) -> bytes:
    """In double precision, so that near ties fall as they do in scikit-learn."""
    inputs = [("features", DoubleTensorType([None, classifier.n_features_in_]))]
    model = to_onnx(classifier, initial_types=inputs, options={"zipmap": False}, target_opset=_OPSETS)
    return bytes(model.SerializeToString())


def check_inputs(features: Floats) -> Floats:
    """Points between and around the training trials, where a faulty export would answer differently."""
    random = np.random.default_rng(0)
    pairs = features[random.integers(len(features), size=(2, CHECKS))].mean(axis=0)
    return np.asarray(pairs + random.normal(size=pairs.shape) * 0.3 * features.std(axis=0))
