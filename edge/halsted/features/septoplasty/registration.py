"""The septal frame, from a circle drawn round the nose.

Its origin is the circle's centre. x runs into the face, y along the nose towards the brow, and z, the
septum's normal, to the patient's left. They are the circle's third, first and second principal components.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from halsted.features.septoplasty.poses import HEAD_BRIDGE_S, RATE_HZ, TOOL_BRIDGE_S, Flags, Sightings
from halsted.features.septoplasty.refusals import NoCalibration, NoRegistration, PoorCircle
from halsted.features.septoplasty.rigid import Pose, from_matrix, length, rotate, unit
from halsted.features.septoplasty.strokes import smooth
from halsted.trial import Floats, PoseStream

Tips = Mapping[str, Floats]  # "1" and "2", in millimetres in the frame of the tool's sensor

_LONGEST_S = 60.0
_SEEN_SHARE = 0.8
_STEP_MM = 1.0
_MOST_STEPS = 600
_SHORTEST_LOOP_MM = 60.0
_WIDEST_OPENING_MM = 15.0
_LEAST_ROUNDNESS = 0.5  # area over that of a true circle with the same perimeter
_LENGTH_MM = (30.0, 100.0)
_LEAST_ELONGATION = 1.15
_MOST_DEPTH_SHARE = 0.6  # of the width
_LEAST_FACING = 0.3  # the sine of the tool's angle to the circle's plane
_SEPTUM_MM, _SEPTUM_REACH_MM = np.array([25.0, 0, 0]), 45.0
_CLEARLY_MORE = 1.25
_AGAIN = "Trace the outline of the nose once more, with the tip on the skin, and end where you began."


@dataclass(frozen=True, eq=False)
class Registration:
    in_world: Pose  # the septal frame while the circle was drawn
    on_head: Pose | None  # the same from the head sensor, if that was tracked at the time
    tip: str  # which drew the circle
    length_mm: float
    width_mm: float

    def frames(self, head: Sightings | None, grid_s: Floats, *, regular: bool = True) -> tuple[Pose, Flags]:
        """The septal frame in the world, and where the head sensor vouches for it."""
        if self.on_head is None or not head:
            return self.in_world, np.zeros(len(grid_s), bool)
        poses = head.regular(grid_s) if regular else head.latest(grid_s)
        return poses @ self.on_head, head.seen(grid_s, HEAD_BRIDGE_S)


def register(
    cottle: PoseStream, head: PoseStream | None, tips: Tips, start_s: float, end_s: float
) -> Registration:
    """The span may include the way to the nose and back. A poor circle raises `NoRegistration`.

    Of two tips, the one nearer the head sensor drew it. Without that sensor both may have drawn a fair
    circle. Then it is the first of `tips`, unless the tool clearly did its work inside the other's.
    """
    if not tips:
        raise NoCalibration("Calibrate a tip before circling the nose with it.")
    tool = Sightings.of(cottle, start_s, end_s)
    if len(tool) < 2:
        raise NoRegistration(f"The tool was not tracked during the circle. {_AGAIN}")
    if tool.time_s[-1] - tool.time_s[0] > _LONGEST_S:
        raise NoRegistration(f"The circle's span is longer than {_LONGEST_S:g} s. Mark the circle alone.")
    grid_s = tool.grid_s()
    if tool.seen(grid_s, TOOL_BRIDGE_S).mean() < _SEEN_SHARE:
        raise NoRegistration(f"The tracker kept losing the tool during the circle. {_AGAIN}")

    poses, names, head_at = tool.regular(grid_s), list(tips), None
    sighted = usable_head(head, start_s, end_s)
    if sighted and sighted.seen(grid_s, HEAD_BRIDGE_S).mean() >= _SEEN_SHARE:
        heads = sighted.regular(grid_s)
        poses = heads.inverse() @ poses
        head_at = Pose(heads.position_mm.mean(axis=0), unit(heads.quaternion.mean(axis=0)))
        names = [min(names, key=lambda name: float(np.median(length(poses.place(tips[name])))))]
    circles, refusals = [], []
    for name in names:
        try:
            circles.append(_from_circle(poses, tips, name, head_at))
        except NoRegistration as refusal:
            refusals.append(refusal)
    if not circles:
        raise refusals[0]
    if len(circles) == 1:
        return circles[0]
    first_s, second_s = (_time_in_nose_s(cottle, tips, circle) for circle in circles)
    return circles[second_s > _CLEARLY_MORE * first_s + end_s - start_s]


def _time_in_nose_s(cottle: PoseStream, tips: Tips, circle: Registration) -> float:
    each_second = slice(None, None, max(1, round(cottle.rate_hz)))
    poses = circle.in_world.inverse() @ Pose(cottle.position_mm[each_second], cottle.quaternion[each_second])
    near = [length(poses.place(tip_mm) - _SEPTUM_MM) < _SEPTUM_REACH_MM for tip_mm in tips.values()]
    return float(np.any(near, axis=0).sum())


def usable_head(head: PoseStream | None, start_s: float, end_s: float) -> Sightings | None:
    """A 5-DOF sensor misses one of the head's turns, so it is worse than none."""
    return None if head is None or head.details.get("dof") == 5 else Sightings.of(head, start_s, end_s)


def shaft(tips: Tips, name: str) -> Floats:
    """The way a tip points, in the sensor's frame: away from the other tip, or else from the sensor."""
    along_mm = tips[name] - next((tips[other] for other in tips if other != name), 0.0)
    return unit(along_mm) if along_mm.any() else np.array([0.0, 0.0, 1.0])


def _from_circle(poses: Pose, tips: Tips, name: str, head_at: Pose | None) -> Registration:
    loop_mm = _loop(smooth(poses.place(tips[name]), RATE_HZ))
    centre_mm = loop_mm.mean(axis=0)
    loop_mm = loop_mm - centre_mm
    variances_mm2, axes = np.linalg.eigh(np.cov(loop_mm.T))
    depth_mm, width_mm, length_mm = np.sqrt(8 * variances_mm2.clip(min=0))  # an ellipse's diameters
    _check_shape(length_mm, width_mm, depth_mm)

    inward, across, along = axes.T
    pointing = rotate(poses.quaternion, shaft(tips, name)).mean(axis=0)
    if abs(pointing @ inward) < _LEAST_FACING:  # as in a loop made on the way to the nose, or inside it
        raise PoorCircle(f"The circle does not lie on the face. {_AGAIN}")
    inward = inward * np.copysign(1, pointing @ inward)
    if head_at:
        to_brow = -centre_mm @ along  # the head sensor is on the forehead
    else:
        # A nose narrows towards the brow, and a tool is held from the side of the chin.
        to_brow = pointing @ along - 5 * np.corrcoef(loop_mm @ along, (loop_mm @ across) ** 2)[0, 1]
    along = along * np.copysign(1, to_brow)
    frame = Pose(centre_mm, from_matrix(np.column_stack([inward, along, np.cross(inward, along)])))
    in_world, on_head = (head_at @ frame, frame) if head_at else (frame, None)
    return Registration(in_world, on_head, name, float(length_mm), float(width_mm))


def _check_shape(length_mm: float, width_mm: float, depth_mm: float) -> None:
    if not _LENGTH_MM[0] <= length_mm <= _LENGTH_MM[1]:
        problem = f"is {length_mm:.0f} mm long, and a nose is {_LENGTH_MM[0]:g} to {_LENGTH_MM[1]:g}"
    elif length_mm < _LEAST_ELONGATION * width_mm:
        problem = f"is too round ({length_mm:.0f} by {width_mm:.0f} mm) to show which way the nose runs"
    elif depth_mm > _MOST_DEPTH_SHARE * width_mm:
        problem = "does not lie flat on the face"
    else:
        return
    raise PoorCircle(f"The circle {problem}. {_AGAIN}")


def _loop(path_mm: Floats) -> Floats:
    """One lap, evenly spaced, since a pause or an overlap would tilt the principal components."""
    path_mm = _evenly(path_mm)
    step_mm = length(np.diff(path_mm, axis=0))
    travelled_mm = np.append(0, np.cumsum(step_mm))
    swept_mm2 = np.cumsum(np.cross(np.vstack([path_mm[:1], path_mm[:-1]]), path_mm), axis=0)
    first, last = np.triu_indices(len(path_mm))
    opening_mm = length(path_mm[last] - path_mm[first])
    around_mm = travelled_mm[last] - travelled_mm[first]
    closed = (opening_mm <= _WIDEST_OPENING_MM) & (around_mm >= _SHORTEST_LOOP_MM)
    if not closed.any():
        raise NoRegistration(f"The tip did not go all the way round the nose. {_AGAIN}")
    first, last, opening_mm, around_mm = (each[closed] for each in (first, last, opening_mm, around_mm))
    area_mm2 = length(swept_mm2[last] - swept_mm2[first] + np.cross(path_mm[last], path_mm[first])) / 2
    # An opening counts double, or cutting a corner would make the lap rounder.
    roundness = 4 * np.pi * area_mm2 / (around_mm + 2 * opening_mm) ** 2
    best = roundness.argmax()
    if roundness[best] < _LEAST_ROUNDNESS:
        raise NoRegistration(f"The tip's path is no single open loop. {_AGAIN}")
    return _evenly(path_mm[np.r_[first[best] : last[best] + 1, first[best]]])[:-1]


def _evenly(path_mm: Floats) -> Floats:
    # A resting tip's jitter adds up to a distance, so a point counts only once the tip has left the last.
    points_mm = [path_mm[0]]
    for point_mm in path_mm[1:-1]:
        if length(point_mm - points_mm[-1]) >= 2 * _STEP_MM:
            points_mm.append(point_mm)
    path_mm = np.array([*points_mm, path_mm[-1]])
    travelled_mm = np.append(0, np.cumsum(length(np.diff(path_mm, axis=0))))
    even_mm = np.linspace(0, travelled_mm[-1], min(int(travelled_mm[-1] / _STEP_MM) + 2, _MOST_STEPS))
    return np.column_stack([np.interp(even_mm, travelled_mm, axis) for axis in path_mm.T])
