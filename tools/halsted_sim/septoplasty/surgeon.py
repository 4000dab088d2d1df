"""How a simulated surgeon raises the flap.

Skill follows the paper's findings: experts lift higher, faster and with steadier curvature, vary their
timing with the tissue, and search depth first in straight runs of about 10 mm; novices zigzag across in steps
of about 2 mm. Style (tempo, reach, curl, grip) is drawn from the surgeon's name, apart from skill.
"""

import math
import zlib
from dataclasses import dataclass

import numpy as np

from halsted_sim.septoplasty.script import Script

_FLAP_MM = ((-5.0, 45.0), (-14.0, 14.0))  # in x and y
_HALF_SEPTUM_MM = 1.5


@dataclass(frozen=True)
class Surgeon:
    name: str
    skill: float  # from 0, a novice, to 1, an expert


class Dissection:
    """One surgeon at work on one septum."""

    def __init__(self, surgeon: Surgeon, deviation_mm: float, rng: np.random.Generator) -> None:
        self._skill, self._deviation_mm, self._rng = surgeon.skill, deviation_mm, rng
        style = np.random.default_rng(zlib.crc32(surgeon.name.encode()))
        self._tempo, self._reach, self._stride = np.exp(style.uniform(-0.2, 0.2, 3))
        self._curl, self._grip_deg = style.uniform(-0.15, 0.15), style.uniform(-8, 8)

    def perform(self, script: Script, sign: int, until_s: float) -> None:
        """In through the nostril on the side of `sign`, strokes until the time is up, and out again."""
        rng = self._rng
        x, y = rng.uniform(0, 25), rng.uniform(-8, 8)
        heading = rng.normal(self._by_skill(math.pi / 2, 0), 0.3)
        lean_deg = sign * rng.uniform(6, 18)
        script.move(0.5, x=-25, y=-15, z=sign * 8, pitch_deg=25 + self._grip_deg, lean_deg=lean_deg)
        script.move(0.5, x=x, y=y, z=self._septum_mm(x, y, sign))
        while script.now_s < until_s - 2.2:
            script.move(0.02 + rng.exponential(self._by_skill(0.25, 0.06)))
            self._stroke(script, sign, x, y, heading)
            x, y, heading = self._next_start(x, y, heading)
            script.move(
                self._tempo * self._by_skill(0.5, 0.35) * rng.lognormal(0, 0.12),
                x=x,
                y=y,
                z=self._septum_mm(x, y, sign),
                pitch_deg=25 + self._grip_deg + 0.8 * y,
                lean_deg=lean_deg + rng.normal(0, 2),
                roll_deg=0,
            )
        script.move(0.6, x=-25, y=-15, z=sign * 8)
        script.move(0.4, x=-60, y=-30)

    def _stroke(self, script: Script, sign: int, x: float, y: float, heading: float) -> None:
        rng, start_s = self._rng, script.now_s
        rise_mm = max(
            2.0, self._reach * self._by_skill(3.5, 6.5) * rng.lognormal(0, self._by_skill(0.15, 0.25))
        )
        duration_s = self._tempo * self._by_skill(0.6, 0.42) * rng.lognormal(0, self._by_skill(0.1, 0.3))
        push_mm = rise_mm * rng.uniform(0.1, 0.6)
        end = np.array([x + push_mm * math.cos(heading), y + push_mm * math.sin(heading), 0])
        end[2] = self._septum_mm(end[0], end[1], sign) + sign * rise_mm
        bow_mm = rise_mm * rng.normal(self._curl, self._by_skill(0.35, 0.06))
        if rng.random() < self._by_skill(0.25, 0.0):  # a hesitation on the way up
            halfway = (end + np.array([x, y, script.key["z"]])) / 2
            script.move(0.6 * duration_s, x=halfway[0], y=halfway[1], z=halfway[2])
            duration_s *= 0.7
        script.move(duration_s, bow_mm, x=end[0], y=end[1], z=end[2], roll_deg=sign * 3 * rise_mm)
        script.strokes_s.append((start_s, script.now_s))

    def _next_start(self, x: float, y: float, heading: float) -> tuple[float, float, float]:
        rng = self._rng
        step_mm = min(self._stride * self._by_skill(2, 10) * rng.lognormal(0, 0.3), 14)
        favourite = 0 if rng.random() < self._skill else math.pi / 2
        heading += rng.normal(0, self._by_skill(1.6, 0.25)) - 0.25 * math.sin(2 * (heading - favourite))
        if not _FLAP_MM[0][0] < x + step_mm * math.cos(heading) < _FLAP_MM[0][1]:
            heading = math.pi - heading
        if not _FLAP_MM[1][0] < y + step_mm * math.sin(heading) < _FLAP_MM[1][1]:
            heading = -heading
        return x + step_mm * math.cos(heading), y + step_mm * math.sin(heading), heading

    def _septum_mm(self, x: float, y: float, sign: int) -> float:
        """The surface on one side. It bulges, which is why it is being operated on."""
        return sign * _HALF_SEPTUM_MM + self._deviation_mm * math.exp(-((x - 20) ** 2 + y**2) / 450)

    def _by_skill(self, novice: float, expert: float) -> float:
        return novice + self._skill * (expert - novice)
