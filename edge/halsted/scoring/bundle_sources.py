"""A bundle's arrays and settings, checked before any feature function is given them."""

import io
import math
from typing import get_args

import numpy as np
from numpy.lib import format as npy

from halsted.errors import InputError
from halsted.features.codebook import Codebook
from halsted.features.families import Method
from halsted.features.vision.spec import HOF_SIZE, HOG_SIZE
from halsted.scoring.bundle_manifest import StoredSource
from halsted.scoring.extractors import EXTRACTORS, Arrays

MAX_VALUES = 1_000_000
MAX_MOTION_CLASSES = 100  # entropy compares every pair

# The settings and the arrays without which each extractor cannot run.
_NEEDS = {
    "family": "family",
    "summary": "features logged centre spread weight",
    "profile": "feature view starts",
    "curve_code": "view alphabet motifs weights",
    "hmm": "view motion normalised start transition weight mean variance",
}


def read_array(name: str, content: bytes) -> np.ndarray:
    file = io.BytesIO(content)
    if npy.read_magic(file) != (1, 0):
        raise InputError(f"{name:.80} is not a plain array")
    shape, _, dtype = npy.read_array_header_1_0(file)
    if dtype.kind not in "biuf":
        raise InputError(f"{name:.80} holds something other than numbers")
    if math.prod(max(1, side) for side in shape) > MAX_VALUES:
        raise InputError(f"{name:.80} has more than the limit of {MAX_VALUES:,} values")
    return np.asarray(np.load(io.BytesIO(content)))


def check_source(source: StoredSource, arrays: Arrays) -> None:
    if source.extractor not in EXTRACTORS:
        raise InputError(f"it needs the features {source.extractor!r:.80}. Upgrade Halsted")
    for key in _NEEDS.get(source.extractor, "").split():
        if key not in source.settings and key not in arrays:
            raise InputError(f"its {source.extractor} features lack '{key}'")
    if source.extractor == "family":
        if source.settings.get("family") not in get_args(Method):
            raise InputError(f"it needs the features {source.settings.get('family')!r:.80}. Upgrade Halsted")
        if arrays:
            _check_codebook(Codebook(**arrays))


def _check_codebook(codebook: Codebook) -> None:
    classes, wide, size = codebook.directions.shape
    if not 0 < classes <= MAX_MOTION_CLASSES:
        raise InputError(f"it has {classes} motion classes, and the limit is {MAX_MOTION_CLASSES}")
    shapes = size, codebook.means.shape, codebook.variances.shape
    if wide > size or shapes != (HOG_SIZE + HOF_SIZE, (classes, size), (classes, wide + 1)):
        raise InputError("the arrays of its motion classes do not fit each other")
