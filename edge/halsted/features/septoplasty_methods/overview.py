"""The signal features and the curve code in fixed bins, for when no model has fitted any."""

import numpy as np

from halsted.features.septoplasty import Part
from halsted.features.septoplasty_methods.paths import View
from halsted.features.septoplasty_methods.profiles import GRID, RANGES, binned, profile

_OCTAVES = np.append(0, GRID >> np.arange(9, 0, -1))  # slow and fast tools both spread over several
_BANDS = 16


def overview(part: Part) -> dict[str, float]:
    """A bin is named after its lower edge. Empty if the tool was never followed."""
    from halsted.features.septoplasty_methods.curve_code import ALPHABETS, encode  # loads numba

    if not any(len(segment.time_s) > 2 for segment in part.segments):
        return {}
    view = View()
    found: dict[str, float] = {}
    for feature in ("speed_mm_per_s", "acceleration_mm_per_s2"):
        edges, shares = _OCTAVES * RANGES[feature][1] / GRID, binned(profile(part, feature, view), _OCTAVES)
        found |= {f"{feature}.from{edge:g}": share for edge, share in zip(edges, shares, strict=True)}
    for band, magnitudes in enumerate(profile(part, "spectrum_mm", view).reshape(_BANDS, -1)):
        found[f"spectrum_mm.from{band * RANGES['spectrum_mm'][1] / _BANDS:g}hz"] = magnitudes.mean()
    paths_mm = [view.smooth_mm(segment) for segment in part.segments]
    for alphabet in ALPHABETS:
        counts = np.bincount(encode(paths_mm, alphabet), minlength=1 + alphabet)[1:]  # without the breaks
        found |= {f"curve_code{alphabet}.letter{i}": n / counts.sum() for i, n in enumerate(counts, 1)}
    return {name: float(value) for name, value in found.items()}
