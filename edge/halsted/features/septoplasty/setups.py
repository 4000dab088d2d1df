"""Redoes each marked calibration and registration from the recording itself.

Each holds from its start until the next of its kind. The first also holds for all that came before it.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from halsted.features.septoplasty.calibration import NEEDS_SIX_DOF, off_axis, pivot
from halsted.features.septoplasty.poses import Sightings
from halsted.features.septoplasty.refusals import NoCalibration, NoRegistration
from halsted.features.septoplasty.registration import Registration, Tips, register, usable_head
from halsted.features.septoplasty.rigid import length
from halsted.trial import Floats, Mark, PoseStream

TIPS = ("1", "2")
SAME_TIP_MM = 20.0

Value = TypeVar("Value")
History = list[tuple[float, Value]]  # each value with the time it was measured, in order


@dataclass(frozen=True, eq=False)
class Setup:
    """A stretch of the case with one calibration and one registration."""

    start_s: float
    end_s: float
    tips: Tips
    registration: Registration
    head: Sightings | None  # only those that this registration holds for, since the sensor may have slipped


def find_setups(
    cottle: PoseStream,
    head: PoseStream | None,
    marks: Sequence[Mark],
    given: Mapping[str, ArrayLike],
    notes: list[str],
) -> list[Setup]:
    """`marks` are in order of time. What had to be left out is added to `notes`."""
    tips = _calibrations(cottle, marks, given, notes)
    circles: History[Registration] = []
    refusal = NoRegistration(
        "The nose was not registered. Circle it with a tip, or mark where that was done."
    )
    for mark in (mark for mark in marks if mark.kind == "registration"):
        middle_s = (mark.start_s + mark.end_s) / 2
        marked = [m.value for m in marks if m.kind == "tip" and m.start_s <= middle_s < m.end_s]
        known = _tips_at(tips, mark.start_s)
        # The tip that was calibrated last is the one already pointing at the patient.
        latest_first = sorted(known, key=lambda name: -tips[name][0][0])
        drawing = {name: known[name] for name in latest_first if marked[-1:] in ([], [name])}
        try:
            circles.append((mark.start_s, register(cottle, head, drawing, mark.start_s, mark.end_s)))
        except NoRegistration as error:
            refusal = error
            notes.append(f"Left out the registration at {mark.start_s:.0f} s. {error}")
    if not circles:
        raise refusal
    if head is not None:
        notes += [
            f"The registration at {at_s:.0f} s had no 6-DOF head sensor in view, so head motion is estimated."
            for at_s, circle in circles
            if circle.on_head is None
        ]

    setups = []
    changes_s = {at_s for history in tips.values() for at_s, _ in history[1:]}
    borders_s = [-math.inf, *(at_s for at_s, _ in circles[1:]), math.inf]
    for (_, circle), (start_s, end_s) in zip(circles, pairwise(borders_s), strict=True):
        sighted = usable_head(head, start_s, end_s)
        cuts_s = [start_s, *sorted(at_s for at_s in changes_s if start_s < at_s < end_s), end_s]
        setups += [Setup(a, b, _tips_at(tips, a), circle, sighted) for a, b in pairwise(cuts_s)]
    return setups


def _calibrations(
    cottle: PoseStream, marks: Sequence[Mark], given: Mapping[str, ArrayLike], notes: list[str]
) -> dict[str, History[Floats]]:
    dof = int(cottle.details.get("dof", 6))
    tips = {name: [(-math.inf, _checked(name, tip_mm, dof))] for name, tip_mm in given.items()}
    refusal = NoCalibration("No tip was calibrated. Pivot each tip in a dimple, or mark where that was done.")
    for mark in (mark for mark in marks if mark.kind == "pivot" and mark.value not in given):
        rows = slice(*np.searchsorted(cottle.time_s, [mark.start_s, mark.end_s]))
        try:
            fit = pivot(cottle.position_mm[rows], cottle.quaternion[rows], dof=dof)
            others_mm = [tip for name, tip in _tips_at(tips, mark.start_s).items() if name != mark.value]
            if any(length(fit.tip_mm - other_mm) < SAME_TIP_MM for other_mm in others_mm):
                raise NoCalibration("It is the same end of the tool as the other tip. Turn the tool round.")
            tips.setdefault(mark.value, []).append((mark.start_s, fit.tip_mm))
        except NoCalibration as error:
            refusal = error
            notes.append(f"Left out the calibration of tip {mark.value} at {mark.start_s:.0f} s. {error}")
    if not tips:
        raise refusal
    notes += [
        f"Tip {name} is not calibrated, so work with it is left out." for name in TIPS if name not in tips
    ]
    return tips


def _checked(name: str, tip_mm: ArrayLike, dof: int) -> Floats:
    tip_mm = np.asarray(tip_mm, np.float64)
    if name not in TIPS or tip_mm.shape != (3,) or not np.isfinite(tip_mm).all():
        raise NoCalibration(
            f"A tip is named '1' or '2' and has three coordinates, unlike {name!r}: {tip_mm}."
        )
    if dof == 5 and off_axis(tip_mm):
        raise NoCalibration(NEEDS_SIX_DOF)
    return tip_mm


def _tips_at(tips: Mapping[str, History[Floats]], at_s: float) -> Tips:
    return {
        name: history[max(0, bisect_right(history, at_s, key=lambda entry: entry[0]) - 1)][1]
        for name, history in sorted(tips.items())
    }
