"""A bout of use in the septal frame: its side, its unbroken segments and their strokes."""

from dataclasses import dataclass

import numpy as np

from halsted.features.septoplasty.head import bearing_rad, undo_motion
from halsted.features.septoplasty.poses import RATE_HZ, TOOL_BRIDGE_S, Flags, Sightings, runs
from halsted.features.septoplasty.registration import shaft
from halsted.features.septoplasty.rigid import Pose, rotate
from halsted.features.septoplasty.setups import Setup
from halsted.features.septoplasty.strokes import Strokes, lifting_sign, lifts, offset_hint, smooth
from halsted.features.septoplasty.usage import Bout
from halsted.trial import Floats

SIDES = {"left": 1, "right": -1}  # the patient's, as the sign of z

_FEWEST_SAMPLES = 10
_LEAN_SPREAD_RAD = np.radians(4)


@dataclass(frozen=True, eq=False)
class Track:
    """The active tip in one frame, not smoothed."""

    tip_mm: Floats  # (N, 3)
    quaternion: Floats  # (N, 4), of the sensor: scalar first, with no jumps of sign
    shaft: Floats  # (3,), the way the tip points in the sensor's frame

    @property
    def direction(self) -> Floats:
        """(N, 3), the way the tip points. Unlike the quaternion, it ignores how the sensor is mounted."""
        return rotate(self.quaternion, self.shaft)


@dataclass(frozen=True, eq=False)
class Segment:
    """Samples at `RATE_HZ`, with no gap and no change of tip, side or surgeon."""

    time_s: Floats
    world: Track
    septal: Track
    tip: str
    side: str


def follow(
    tool: Sightings, setup: Setup, bout: Bout, paper: bool, number: int
) -> tuple[list[Segment], Strokes]:
    """`number` is what the strokes will call the first segment."""
    tool = tool.during(bout.start_s, bout.end_s)
    if len(tool) < _FEWEST_SAMPLES:
        return [], Strokes.joined([])
    grid_s, pointing = tool.grid_s(), shaft(setup.tips, bout.tip)
    sensor = tool.regular(grid_s)
    world = Pose(sensor.place(setup.tips[bout.tip]), sensor.quaternion)
    frames, tracked = setup.registration.frames(setup.head, grid_s)
    septal = frames.inverse() @ world
    if setup.head and tracked.any():
        _mend(septal.position_mm, tool.seen(grid_s, 0) & setup.head.seen(grid_s, 0))
    smooth_mm = smooth(septal.position_mm, RATE_HZ)
    side = bout.side or _side(smooth_mm, rotate(septal.quaternion, pointing), tracked)
    if not tracked.all():
        septal = undo_motion(smooth_mm, SIDES[side], tracked) @ septal
        smooth_mm = smooth(septal.position_mm, RATE_HZ)

    spans = runs(tool.seen(grid_s, TOOL_BRIDGE_S))
    spans = spans[spans[:, 1] - spans[:, 0] >= _FEWEST_SAMPLES]
    segments = []
    for rows in (slice(*span) for span in spans):
        tracks = (Track(each.position_mm[rows], each.quaternion[rows], pointing) for each in (world, septal))
        segments.append(Segment(grid_s[rows], next(tracks), next(tracks), bout.tip, side))

    ends = lifts(smooth_mm, np.abs(smooth_mm[:, 2]) if paper else SIDES[side] * smooth_mm[:, 2], RATE_HZ)
    # A stroke that touches the end of a segment may have been cut short.
    place, last_place = np.searchsorted(spans.ravel(), ends + np.array([-1, 1]), "right").T
    whole = (place == last_place) & (place % 2 == 1)
    return segments, Strokes.of(grid_s, smooth_mm, ends[whole], number + place[whole] // 2)


def _mend(tip_mm: Floats, paired: Flags) -> None:
    """Bridges single lost frames in the head's frame, since the world's leaves a trace of its motion."""
    lost = 1 + np.flatnonzero(paired[:-2] & ~paired[1:-1] & paired[2:])
    tip_mm[lost] = (tip_mm[lost - 1] + tip_mm[lost + 1]) / 2


def _side(smooth_mm: Floats, direction: Floats, tracked: Flags) -> str:
    """The shaft comes in through the working side's nostril, so it leans on the septum from there."""
    turn_rad = np.where(tracked, 0, bearing_rad(smooth_mm))
    lean_rad = np.median(direction[:, 0] * np.sin(turn_rad) + direction[:, 2] * np.cos(turn_rad))
    z_mm = smooth_mm[:, 2]
    hint = -lean_rad / _LEAN_SPREAD_RAD + (offset_hint(z_mm[tracked]) if tracked.any() else 0)
    return "left" if lifting_sign(z_mm, hint) > 0 else "right"
