"""Judges a calibration step from the latest poses, while it is being done."""

from collections.abc import Mapping

import numpy as np

from halsted.features import septoplasty
from halsted.features.septoplasty import NoCalibration, NoRegistration, Pivot, PoorCircle
from halsted.features.septoplasty.rigid import Pose, length
from halsted.features.septoplasty.setups import SAME_TIP_MM
from halsted.scoring.live import Guidance, Step
from halsted.trial import PoseStream

_PIVOT_SPANS_S = (3.0, 6.0, 10.0)  # a brisk pivot, and slower ones
_LOOK_BACK_S = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0)  # in case the last look was a while ago
_LONGEST_CIRCLE_S = 14.0
_CIRCLE_SETTLES_S = 0.75  # a loop looks closed a little before the tip is all the way round
_IN_DIMPLE_MM = 10.0
_LOST_S = 1.0


def pivot_during(tool: PoseStream, start_s: float, end_s: float) -> Pivot:
    rows = slice(*np.searchsorted(tool.time_s, [start_s, end_s]))
    return septoplasty.pivot(
        tool.position_mm[rows], tool.quaternion[rows], dof=int(tool.details.get("dof", 6))
    )


def judge(
    step: Step, since_s: float, tool: PoseStream, head: PoseStream | None, pivots: Mapping[str, Pivot]
) -> Guidance:
    tool = tool.since(since_s)
    if not tool.good.any():
        return Guidance(step=step, advice="The tracker does not see the tool. Bring it into range.")
    if step == "nose":
        return _judge_circle(tool, head, pivots)
    return _judge_pivot(step, tool, [fit for name, fit in pivots.items() if name != step[-1]])


def _judge_pivot(step: Step, tool: PoseStream, others: list[Pivot]) -> Guidance:
    now_s, latest = float(tool.time_s[-1]), None
    for end_s in (now_s - back_s for back_s in _LOOK_BACK_S):
        for start_s in dict.fromkeys(max(float(tool.time_s[0]), end_s - span_s) for span_s in _PIVOT_SPANS_S):
            rows = slice(*np.searchsorted(tool.time_s, [start_s, end_s]))
            progress = septoplasty.pivot_progress(tool.position_mm[rows], tool.quaternion[rows])
            if end_s == now_s and (latest is None or progress.share > latest.share):
                latest = Guidance(step=step, advice=progress.advice, share=progress.share)
            if progress.done:
                try:
                    fit = pivot_during(tool, start_s, end_s)
                except NoCalibration as refusal:
                    return Guidance(step=step, state="refused", advice=str(refusal))
                if any(length(fit.tip_mm - other.tip_mm) < SAME_TIP_MM for other in others):
                    return Guidance(
                        step=step, advice="That tip is done. Turn the tool round, and pivot the other."
                    )
                return Guidance(
                    step=step, state="done", advice=progress.advice, share=1, span_s=(start_s, end_s)
                )
    return latest or Guidance(step=step, advice="")


def _judge_circle(tool: PoseStream, head: PoseStream | None, pivots: Mapping[str, Pivot]) -> Guidance:
    if not pivots:
        return Guidance(step="nose", advice="Calibrate a tip first.")
    time_s, now_s = tool.time_s[tool.good], float(tool.time_s[-1])
    poses = Pose(tool.position_mm[tool.good], tool.quaternion[tool.good])
    # While one tip is still in the dimple the other draws circles, which must not pass for the nose.
    elsewhere = np.diff(time_s, prepend=-np.inf) > _LOST_S
    for fit in pivots.values():
        elsewhere |= length(poses.place(fit.tip_mm) - fit.pivot_mm) < _IN_DIMPLE_MM
    start_s = max(float(time_s[elsewhere][-1]), now_s - _LONGEST_CIRCLE_S)
    outcomes = []
    for end_s in (now_s - _CIRCLE_SETTLES_S, now_s):
        try:
            septoplasty.register(
                tool, head, {name: fit.tip_mm for name, fit in pivots.items()}, start_s, end_s
            )
            outcomes.append("")
        except PoorCircle as refusal:
            outcomes.append(str(refusal))
        except NoRegistration:
            return Guidance(
                step="nose", advice="Trace the outline of the nose with the tip, all the way round."
            )
    if not any(outcomes):
        return Guidance(
            step="nose", state="done", advice="The nose is registered.", share=1, span_s=(start_s, now_s)
        )
    return Guidance(
        step="nose", state="refused" if all(outcomes) else "waiting", advice=outcomes[1], share=0.5
    )
