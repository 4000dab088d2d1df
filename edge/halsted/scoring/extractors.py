"""The functions that turn a part into a model's named inputs. Training and scoring share them.

An extractor takes the part's `Inputs`, and the settings and arrays that its method stored in the bundle. It
raises `Unfit` where the part cannot give its features.
"""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

import numpy as np

from halsted.features.codebook import Codebook
from halsted.features.families import family_features
from halsted.scoring.recipe import Inputs

Settings = Mapping[str, Any]  # whatever JSON can hold
Arrays = Mapping[str, np.ndarray]

# A bundle gives only the key, so it cannot name code of its own. Each is imported when first used.
EXTRACTORS = {
    "family": "halsted.scoring.extractors:family",
    "summary": "halsted.scoring.summary:standardised_summary",
    "profile": "halsted.scoring.septoplasty_extractors:profile_bins",
    "curve_code": "halsted.scoring.septoplasty_extractors:curve_similarities",
    "hmm": "halsted.scoring.septoplasty_extractors:hmm_likelihoods",
}


def extract(extractor: str, inputs: Inputs, settings: Settings, arrays: Arrays) -> dict[str, float]:
    return dict(resolve_name(EXTRACTORS[extractor])(inputs, settings, arrays))


def family(inputs: Inputs, settings: Settings, arrays: Arrays) -> dict[str, float]:
    """One of the first paper's feature families. The arrays are the video's codebook."""
    return family_features(settings["family"], inputs.series(Codebook(**arrays) if arrays else None))
