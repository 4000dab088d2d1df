"""The inputs of the septoplasty classifiers. Each imports what it needs, so that strokes need no numba."""

import numpy as np

from halsted.features import septoplasty
from halsted.features.septoplasty_methods.paths import View
from halsted.features.septoplasty_methods.profiles import binned, profile
from halsted.scoring.extractors import Arrays, Settings
from halsted.scoring.recipe import Inputs, Unfit
from halsted.trial import Floats


def surgeon_of(inputs: Inputs) -> septoplasty.Part:
    part = inputs.part
    if part.surgeon is None:
        raise Unfit("sensors", "This method reads a septoplasty, and the recording has no tool named cottle.")
    return part.surgeon


def numbered(name: str, count: int) -> list[str]:
    return [f"septoplasty.{name}.{index}" for index in range(count)]


def profile_bins(inputs: Inputs, settings: Settings, arrays: Arrays) -> dict[str, float]:
    found = profile(surgeon_of(inputs), settings["feature"], View(**settings["view"]))
    return _named(settings["feature"], binned(found, arrays["starts"]))


def curve_similarities(inputs: Inputs, settings: Settings, arrays: Arrays) -> dict[str, float]:
    from halsted.features.septoplasty_methods.curve_code import encode
    from halsted.features.septoplasty_methods.motifs import presence, similarities

    paths_mm = map(View(**settings["view"]).smooth_mm, surgeon_of(inputs).segments)
    (present,) = presence([encode(paths_mm, settings["alphabet"])], arrays["motifs"])
    return _named("similarity", similarities(present, arrays["weights"]))


def hmm_likelihoods(inputs: Inputs, settings: Settings, arrays: Arrays) -> dict[str, float]:
    """Each array has one entry for each class."""
    from halsted.features.septoplasty_methods.hmm import Hmm, observe

    view = View(**settings["view"])
    seen = observe(surgeon_of(inputs).segments, view, settings["motion"], settings["normalised"])
    models = (Hmm(**dict(zip(arrays, own, strict=True))) for own in zip(*arrays.values(), strict=True))
    return _named("likelihood", np.array([model.likelihood_per_frame(seen) for model in models]))


def _named(name: str, values: Floats) -> dict[str, float]:
    return dict(zip(numbered(name, len(values)), values.tolist(), strict=True))


def warm_up(extractor: str) -> None:
    """Compiles or loads the kernels of one of these extractors."""
    if extractor == "curve_code":
        from halsted.features.septoplasty_methods.curve_code import encode
        from halsted.features.septoplasty_methods.motifs import presence

        presence([encode([np.eye(3)], 7)], np.ones((2, 3), np.uint8))
    if extractor == "hmm":
        from halsted.features.septoplasty_methods.hmm import Hmm, Sequences

        model = Hmm(*(np.ones((2,) * axes) for axes in (1, 2, 2, 3, 3)))
        model.likelihood_per_frame(Sequences.of([np.eye(2)]))
