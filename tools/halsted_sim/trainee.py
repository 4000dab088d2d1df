"""A simulated trainee at the bench: one motion, as two accelerometers and a tracker would report it.

Each hand goes round the task's waypoints in minimum-jerk reaches. With less skill the reaches scatter and
need correcting, their timing wanders, and the hands pause and tremble. Style (tempo, reach, how the sensors
are strapped on) is drawn for each person apart from skill. It shows the software working, and says nothing
about surgeons.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from halsted.trial import AccelStream, Floats, Hand, PoseStream

# The world's axes are the picture's: x to the right, y towards the trainee, z down into the bench.
_GRAVITY_MM_S2 = np.array([0, 0, 9806.65])
_FINE_HZ = 200
_MIRROR = np.array([-1, 1, 1])

# Seconds for the reach, then each part's x, y, z in mm and its turn about them in degrees.
# fmt: off
_CYCLES = {
    "suturing": np.array([
        # dominant wrist                    the other hand, with forceps
        [0.9,   70,  40, -60,   0,   0,   0,   -110, 50, -50, 0, 0,  0],  # to the wound
        [0.8,   55,  35, -45,  10,  70,  10,   -100, 40, -40, 0, 0,  5],  # drive the needle
        [0.6,   30,  45, -60,   0,  10,  15,    -95, 40, -45, 0, 0, 10],  # let go, and take the point
        [0.7,   45,  30, -75, -10, -40,   0,   -105, 45, -50, 0, 0,  5],  # turn it out
        [1.2,  190, -60, -150, -20, -10, -25,  -120, 60, -55, 0, 0,  0],  # pull the thread through
        [1.0,   95,  60, -80,   5, -20,  -5,    -70, 55, -70, 0, 0, 15],  # load the needle again
    ]),
    "knot-tying": np.array([
        [0.55,   40,  20, -80,  10,  50,  25,   -45,  45, -70,   0, -15, -15],  # cross the ends
        [0.40,   55,  50, -95, -25, -30,  10,   -35,  20, -85,  15,  25, -25],  # through the loop
        [0.60,  170,  40, -50,   0,   0, -15,  -165,  60, -50,   0,   0,  15],  # lay the throw down
        [0.55,   50,  50, -75,   0, -20,  20,   -40,  15, -80,  10, -50, -25],  # and the other way
        [0.40,   35,  20, -85,  15,  25,  25,   -55,  50, -95, -25,  30, -10],
        [0.60,  160,  65, -50,   0,   0, -15,  -170,  35, -50,   0,   0,  15],
    ]),
}
# fmt: on
TASKS = tuple(_CYCLES)


@dataclass(frozen=True)
class Path3:
    """A rigid part, at _FINE_HZ, over a loop."""

    position_mm: Floats
    turn: Rotation

    def at(self, rate_hz: float, shift: int = 0) -> tuple[Floats, Rotation]:
        count = len(self.position_mm)
        index = (np.rint(np.arange(0, count - 0.5, _FINE_HZ / rate_hz)).astype(int) + shift) % count
        return self.position_mm[index], self.turn[index]


class Performance:
    """`skill` runs from 0 to 1. The motion repeats after `seconds` without a jump, so it can be looped."""

    def __init__(
        self,
        task: str,
        skill: float,
        seconds: int,
        *,
        person: int = 0,
        attempt: int = 0,
        hand: Hand = "right",
    ) -> None:
        self.task, self.person, self.hand = task, person, hand
        style = np.random.default_rng([person, 0])
        self._seed = [person, 1 + attempt]
        tracks = _tracks(_CYCLES[task], 1 - skill, seconds, style, np.random.default_rng(self._seed))
        self.dominant, self.other = (
            Path3(part[:, :3], Rotation.from_rotvec(part[:, 3:], degrees=True))
            for part in np.hsplit(tracks, 2)
        )
        self.tool = Path3(
            self.dominant.position_mm + self.dominant.turn.apply([-35, -60, 15]), self.dominant.turn
        )
        # x along the hand and z away from the skin, as well as this person puts them on.
        strapped = Rotation.from_matrix([[0, -1, 0], [-1, 0, 0], [0, 0, -1]])
        self._straps = [
            strapped * Rotation.from_rotvec(style.normal(0, 8, 3), degrees=True) for _ in range(2)
        ]

    def accel(self, rate_hz: int = 50) -> dict[str, AccelStream]:
        second = ("needle_holder", self.tool) if self.task == "suturing" else ("other_wrist", self.other)
        noise = np.random.default_rng([*self._seed, 1])
        return {
            role: self._sense(part, strap, rate_hz, noise)
            for (role, part), strap in zip(
                [("dominant_wrist", self.dominant), second], self._straps, strict=True
            )
        }

    def pose(self, rate_hz: int = 40) -> PoseStream:
        position_mm, turn = self.tool.at(rate_hz)
        position_mm = position_mm + np.random.default_rng([*self._seed, 2]).normal(0, 0.2, position_mm.shape)
        quaternion = np.roll(turn.as_quat(), 1, axis=1)
        if self.hand == "left":
            position_mm, quaternion = position_mm * _MIRROR, quaternion * [1, *-_MIRROR]
        return PoseStream(
            time_s=np.arange(len(position_mm)) / rate_hz,
            rate_hz=rate_hz,
            position_mm=position_mm + np.array([0, 0, -200]),  # inside an Aurora's volume
            quaternion=quaternion,
        )

    def _sense(self, part: Path3, strap: Rotation, rate_hz: int, noise: np.random.Generator) -> AccelStream:
        (before_mm, before), (now_mm, now), (after_mm, after) = (
            part.at(rate_hz, shift) for shift in (-1, 0, 1)
        )
        force_mm_s2 = (before_mm - 2 * now_mm + after_mm) * _FINE_HZ**2 - _GRAVITY_MM_S2
        accel_g = (now * strap).inv().apply(force_mm_s2) / _GRAVITY_MM_S2[2]
        gyro_dps = ((before * strap).inv() * after * strap).as_rotvec(degrees=True) * _FINE_HZ / 2
        accel_g += noise.normal(0, 0.004, accel_g.shape)
        gyro_dps += noise.normal(0, 0.3, gyro_dps.shape) + noise.normal(0, 0.5, 3)
        mag_ut = (now * strap).inv().apply([0, -19, 45])
        if self.hand == "left":
            accel_g, gyro_dps = accel_g * [1, -1, 1], gyro_dps * [-1, 1, -1]
        time_s = np.arange(len(accel_g)) / rate_hz
        return AccelStream(time_s=time_s, rate_hz=rate_hz, accel_g=accel_g, gyro_dps=gyro_dps, mag_ut=mag_ut)


def _tracks(
    cycle: Floats, clumsiness: float, seconds: int, style: np.random.Generator, random: np.random.Generator
) -> Floats:
    """(N, 12): both hands' positions and turns."""
    pace = style.lognormal(0, 0.12) * (1 + 0.35 * clumsiness)
    centre = cycle[:, 1:].mean(axis=0)
    waypoints = (
        centre + (cycle[:, 1:] - centre) * style.lognormal(0, 0.1, 12) + style.normal(0, 5, (len(cycle), 12))
    )
    time_s = np.arange(seconds * _FINE_HZ) / _FINE_HZ
    steps = np.zeros((len(time_s), 12))

    def reach(start_s: float, duration_s: float, by: Floats) -> None:
        share = np.linspace(0, 1, max(3, round(duration_s * _FINE_HZ)))
        index = (round(start_s * _FINE_HZ) + np.arange(len(share) - 1)) % len(steps)
        np.add.at(steps, index, np.outer(np.diff(share**3 * (10 - 15 * share + 6 * share**2)), by))

    turn = int(random.integers(len(cycle)))
    home = here = waypoints[turn]
    now_s = 0.0
    while now_s < seconds - 1.5:
        turn = (turn + 1) % len(cycle)
        duration_s = cycle[turn, 0] * pace * random.lognormal(0, 0.04 + 0.2 * clumsiness)
        for _ in range(1 + random.poisson(1.6 * clumsiness)):
            aim = waypoints[turn] + random.normal(0, 1 + 8 * clumsiness, 12)
            reach(now_s, duration_s, aim - here)
            here, now_s, duration_s = aim, now_s + 0.85 * duration_s, random.uniform(0.25, 0.4)
        now_s += random.exponential(0.03 + 0.25 * clumsiness)
    reach(now_s, max(1.0, seconds - now_s), home - here)

    # Tremor is noise in a band about 7 Hz. Made from a spectrum, it repeats with the loop.
    band = np.exp(-0.5 * ((np.fft.rfftfreq(len(time_s), 1 / _FINE_HZ) - style.uniform(6, 8)) / 1.5) ** 2)
    tremor = np.fft.irfft(
        np.fft.rfft(random.normal(size=steps.shape), axis=0) * band[:, None], len(steps), axis=0
    )
    tremor *= style.lognormal(0, 0.15) * (0.025 + 0.12 * clumsiness) / tremor.std(axis=0)
    return np.asarray(home + np.cumsum(steps, axis=0) + tremor)
