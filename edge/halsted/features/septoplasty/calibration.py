"""Pivot calibration: where a tip is, seen from its sensor.

While the tip rests in a dimple, every pose gives R tip + t = pivot (Yaniv 2015, algebraic one step).
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from halsted.features.septoplasty.poses import Flags
from halsted.features.septoplasty.refusals import NoCalibration
from halsted.features.septoplasty.rigid import as_matrices, length, unit
from halsted.trial import Floats

Cue = Literal["waiting", "wider", "across", "slipping", "more", "done"]

PIVOT_WINDOW_S = 3.0

_FEWEST_POSES = 10
_LEAST_SWING_DEG = 5.0
_GUIDED_POSES = 100  # guidance asks for more than is accepted from a file
_GUIDED_SWING_DEG = 10.0
_GUIDED_INLIERS = 0.8
_ROUNDS = 200
_JUDGES = 200  # poses that each round is judged on
_INLIER_MM = 4.0
_INLIER_MEDIANS = 4.0
_MOST_RMS_MM = 2.5
_MOST_RMS_SHARE = 0.01  # of a long tool's length, since the sensor's angular noise grows along it
_ON_AXIS_MM = 3.0

NEEDS_SIX_DOF = (
    "This 5-DOF sensor cannot tell how the tool is rolled, and the tip does not stay on its axis. "
    "An off-axis tip needs a 6-DOF sensor."
)
_ADVICE: dict[Cue, str] = {
    "waiting": "Rest the tip in a dimple, within the tracker's range.",
    "wider": "Keep the tip in its dimple, and swing the handle in a wide circle.",
    "across": "The tool has turned about one axis only. Swing the handle in a wide circle.",
    "slipping": "The tip is slipping. Press it into a dimple that cannot move, away from metal.",
    "more": "Keep going.",
    "done": "The tip is calibrated.",
}


@dataclass(frozen=True, eq=False)
class Pivot:
    tip_mm: Floats  # in the sensor's frame
    pivot_mm: Floats  # in the tracker's frame
    rms_mm: float  # of the inliers' distances from the pivot; per coordinate it is less by the root of 3
    inliers: Flags  # one for each pose given
    swing_deg: Floats  # how far the three principal axes of the tool swung, as an RMS, least first

    @property
    def slipped(self) -> bool:
        return self.rms_mm > max(_MOST_RMS_MM, _MOST_RMS_SHARE * float(length(self.tip_mm)))


@dataclass(frozen=True)
class PivotProgress:
    cue: Cue
    share: float  # from 0 to 1
    missing_deg: float

    @property
    def done(self) -> bool:
        return self.cue == "done"

    @property
    def advice(self) -> str:
        return _ADVICE[self.cue]


def pivot(position_mm: ArrayLike, quaternion: ArrayLike, robust: bool = True, dof: int = 6) -> Pivot:
    """Poses that are NaN are skipped. A 5-DOF sensor is known by `dof`, or by qz being 0 throughout.

    Without `robust` this is plain least squares, which reports a poor fit in `rms_mm` and does not refuse it.
    """
    position_mm, quaternion, known = _checked(position_mm, quaternion)
    if known.sum() < _FEWEST_POSES:
        raise NoCalibration(
            f"Only {known.sum()} poses have a position and an orientation, and a calibration needs "
            f"{_FEWEST_POSES}. {_ADVICE['waiting']}"
        )
    fit = _fit(position_mm, quaternion, known, robust)
    if fit.swing_deg[0] < _LEAST_SWING_DEG:
        raise NoCalibration(
            f"Too little rotation to find the tip: {fit.swing_deg[0]:.1f} degrees, where "
            f"{_LEAST_SWING_DEG:g} are needed. {_ADVICE[_missing_sense(fit)]}"
        )
    five_dof = dof == 5 or np.abs(quaternion[known, 3]).max() < 1e-3
    if five_dof and (fit.slipped or off_axis(fit.tip_mm)):
        raise NoCalibration(NEEDS_SIX_DOF)
    if robust and fit.slipped:
        raise NoCalibration(f"The tip strayed {fit.rms_mm:.1f} mm from the pivot. {_ADVICE['slipping']}")
    return fit


def pivot_progress(position_mm: ArrayLike, quaternion: ArrayLike) -> PivotProgress:
    """What to tell the person who is pivoting. Give it the last `PIVOT_WINDOW_S`, so a slip is forgotten."""
    position_mm, quaternion, known = _checked(position_mm, quaternion)
    if known.sum() < _FEWEST_POSES:
        return PivotProgress("waiting", 0.0, _GUIDED_SWING_DEG)
    fit = _fit(position_mm, quaternion, known, robust=True)
    missing_deg = max(0.0, _GUIDED_SWING_DEG - float(fit.swing_deg[0]))
    if fit.slipped or fit.inliers.sum() < _GUIDED_INLIERS * known.sum():
        return PivotProgress("slipping", 0.0, missing_deg)
    share = min(1 - missing_deg / _GUIDED_SWING_DEG, float(fit.inliers.sum()) / _GUIDED_POSES)
    cue = _missing_sense(fit) if missing_deg else "more" if share < 1 else "done"
    return PivotProgress(cue, share, missing_deg)


def off_axis(tip_mm: Floats) -> bool:
    return bool(np.hypot(*tip_mm[:2]) > _ON_AXIS_MM)


def _missing_sense(fit: Pivot) -> Cue:
    least_deg, next_deg, _ = fit.swing_deg
    return "across" if next_deg > max(_LEAST_SWING_DEG, 2 * least_deg) else "wider"


def _checked(position_mm: ArrayLike, quaternion: ArrayLike) -> tuple[Floats, Floats, Flags]:
    position_mm, quaternion = np.asarray(position_mm, np.float64), np.asarray(quaternion, np.float64)
    if position_mm.shape[1:] != (3,) or quaternion.shape != (len(position_mm), 4):
        raise NoCalibration(
            f"Poses have the shapes (N, 3) and (N, 4), not {position_mm.shape} and {quaternion.shape}."
        )
    size = length(quaternion)
    return position_mm, quaternion, np.isfinite(length(position_mm) + size) & (size > 0)


def _fit(position_mm: Floats, quaternion: Floats, known: Flags, robust: bool) -> Pivot:
    turns, at_mm = as_matrices(unit(quaternion[known])), position_mm[known]
    kept = np.ones(len(turns), bool)
    tip_mm, pivot_mm = _least_median(turns, at_mm) if robust else _solve(turns, at_mm)
    for _ in range(5 if robust else 0):
        miss_mm = length(turns @ tip_mm + at_mm - pivot_mm)
        # Good poses of a noisy tracker are kept, because to drop them would only bias the fit.
        kept = miss_mm <= max(_INLIER_MM, _INLIER_MEDIANS * np.median(miss_mm[kept]))
        tip_mm, pivot_mm = _solve(turns[kept], at_mm[kept])
    miss_mm = length(turns @ tip_mm + at_mm - pivot_mm)[kept]
    inliers = known.copy()
    inliers[known] = kept
    steadiness = np.linalg.svd(turns[kept].mean(axis=0), compute_uv=False)
    swing_deg = np.degrees(np.arccos(steadiness.clip(max=1)))
    return Pivot(tip_mm, pivot_mm, float(np.sqrt(np.mean(miss_mm**2))), inliers, swing_deg)


def _solve(turns: Floats, at_mm: Floats) -> tuple[Floats, Floats]:
    """Least squares over (..., N) poses. The pivot is the tip's mean place, which leaves three unknowns."""
    mean_turn, mean_mm = turns.mean(axis=-3), at_mm.mean(axis=-2)
    rows = (turns - mean_turn[..., None, :, :]).reshape(*mean_mm.shape[:-1], -1, 3)
    wanted_mm = (mean_mm[..., None, :] - at_mm).reshape(*mean_mm.shape[:-1], -1, 1)
    columns = rows.swapaxes(-1, -2)
    tip_mm = np.linalg.solve(columns @ rows + 1e-9 * np.eye(3), columns @ wanted_mm)  # solvable when still
    return tip_mm[..., 0], (mean_turn @ tip_mm)[..., 0] + mean_mm


def _least_median(turns: Floats, at_mm: Floats) -> tuple[Floats, Floats]:
    """Of many fits to a few poses each, the one that the better half of all poses agree with best."""
    rng = np.random.default_rng(0)
    drawn, judges = rng.integers(len(turns), size=(_ROUNDS, 4)), rng.permutation(len(turns))[:_JUDGES]
    tips_mm, pivots_mm = _solve(turns[drawn], at_mm[drawn])
    places_mm = (turns[judges] @ tips_mm.T).transpose(2, 0, 1) + at_mm[judges]
    best = np.median(length(places_mm - pivots_mm[:, None]), axis=1).argmin()
    return tips_mm[best], pivots_mm[best]
