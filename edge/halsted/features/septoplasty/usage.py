"""When the tool is in use, with which tip, and by whom. Marks outrank what is detected."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from halsted.features.septoplasty.poses import Flags, Indices, Sightings, runs
from halsted.features.septoplasty.registration import shaft
from halsted.features.septoplasty.rigid import length, rotate
from halsted.features.septoplasty.setups import Setup
from halsted.trial import Floats, Mark

_PREPARATIONS = ("pivot", "registration")
_GLANCE_S = 0.2
_NOSE_MM = np.array([[-25.0, -45, -20], [80, 45, 20]])  # a box in the septal frame
_HEAD_SWAY_MM = np.array([0, 0, 35.0])  # how far an untracked head may carry the nose
_SHORTEST_USE_S = 1.5
_LONGEST_LOSS_S = 5.0


@dataclass(frozen=True)
class Bout:
    """A spell of use in which nothing is known to change."""

    start_s: float
    end_s: float
    tip: str
    side: str  # empty unless marked
    surgeon: str  # empty unless marked


def find_bouts(tool: Sightings, setup: Setup, marks: Sequence[Mark]) -> Iterator[Bout]:
    """A tool that is lost in the nose stays in use, and one that is lost on its way to the tray does not."""
    start_s = max(setup.start_s, float(tool.stream.time_s[0]))
    end_s = min(setup.end_s, float(tool.stream.time_s[-1]) + 1 / tool.stream.rate_hz)
    if end_s - start_s < _GLANCE_S:
        return
    # Glances fall between samples, so that rounding cannot decide which one they see.
    glance_s = np.arange(start_s + 0.001, end_s, _GLANCE_S)
    inside, nearer = _look(tool, setup, glance_s)
    for mark in (mark for mark in marks if mark.kind in _PREPARATIONS):
        inside[slice(*np.searchsorted(glance_s, [mark.start_s, mark.end_s]))] = False
    used = runs(inside)
    used = used[(used[:, 1] - used[:, 0]) * _GLANCE_S >= _SHORTEST_USE_S]
    borders_s = np.append(glance_s, end_s)
    in_use = [mark for mark in marks if mark.kind == "in_use"]
    in_use = in_use or [Mark("in_use", *span_s) for span_s in borders_s[used].tolist()]

    # Once it has been out of the nose, or long out of sight, the tool may be back on the other side.
    away_s = (borders_s[used[:-1, 1]] + borders_s[used[1:, 0]]) / 2
    breaks_s = np.union1d(away_s, tool.time_s[1:][np.diff(tool.time_s) > _LONGEST_LOSS_S])
    flips_s = glance_s[1:][np.diff(nearer) != 0]
    marked_s = [at_s for mark in [*marks, *in_use] for at_s in (mark.start_s, mark.end_s)]
    cuts_s = np.unique(np.concatenate([[start_s, end_s], breaks_s, flips_s, marked_s]).clip(start_s, end_s))
    middle_s = (cuts_s[:-1] + cuts_s[1:]) / 2

    def painted(spans: Sequence[Mark], *kinds: str) -> list[Mark | None]:
        on_top: list[Mark | None] = [None] * len(middle_s)
        for mark in (mark for mark in spans if mark.kind in kinds):
            first, end = np.searchsorted(middle_s, [mark.start_s, mark.end_s])
            on_top[first:end] = [mark] * (end - first)
        return on_top

    names = list(setup.tips)
    detected = nearer.take(np.searchsorted(glance_s, middle_s) - 1, mode="clip")
    using, preparing = painted(in_use, "in_use"), painted(marks, *_PREPARATIONS)
    tips, sides, surgeons = (
        [m.value if m else "" for m in painted(marks, k)] for k in ("tip", "side", "surgeon")
    )
    visits = np.searchsorted(breaks_s, middle_s)

    def state(i: int) -> tuple[bool, int, tuple[str, str, str]]:
        return (
            bool(using[i] and not preparing[i]),
            visits[i],
            (tips[i] or names[detected[i]], sides[i], surgeons[i]),
        )

    for (working, _, (tip, side, surgeon)), group in groupby(range(len(middle_s)), state):
        if working and tip in setup.tips:
            pieces = list(group)
            yield Bout(float(cuts_s[pieces[0]]), float(cuts_s[pieces[-1] + 1]), tip, side, surgeon)


def _look(tool: Sightings, setup: Setup, glance_s: Floats) -> tuple[Flags, Indices]:
    """Whether a tip is in the nose, pointing inwards, and which tip is nearer to it."""
    frames, tracked = setup.registration.frames(setup.head, glance_s, regular=False)
    poses = frames.inverse() @ tool.latest(glance_s)
    sway_mm = ~tracked[:, None] * _HEAD_SWAY_MM
    inside, distances_mm = np.zeros(len(glance_s), bool), []
    for name, tip_mm in setup.tips.items():
        at_mm = poses.place(tip_mm)
        within = ((at_mm > _NOSE_MM[0] - sway_mm) & (at_mm < _NOSE_MM[1] + sway_mm)).all(axis=1)
        inside |= within & (rotate(poses.quaternion, shaft(setup.tips, name))[:, 0] > 0)
        distances_mm.append(length(at_mm))
    inside &= glance_s >= tool.time_s[0]
    return _steadied(inside), _steadied(np.argmin(distances_mm, axis=0) == 1).astype(np.intp)


def _steadied(flags: Flags) -> Flags:
    """The majority of five glances."""
    padded = flags.take(np.arange(-2, len(flags) + 2), mode="clip")
    return np.asarray(sum(padded[k : k + len(flags)].astype(np.int8) for k in range(5)) >= 3)
