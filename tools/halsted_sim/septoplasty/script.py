"""The tool's motion as key poses, joined by minimum-jerk moves."""

import numpy as np

from halsted.trial import Floats, Mark

# The working tip in the septal frame (x into the face, y to the brow, z to the patient's left), the tool's
# angles, how far it is turned end over end, and what is laid over that while pivoting or circling.
AT_REST = {
    "x": -70.0, "y": -90.0, "z": 70.0,
    "pitch_deg": 10.0, "lean_deg": 0.0, "roll_deg": 0.0, "flip": 0.0,
    "phase": 0.0, "cone_deg": 0.0, "outline": 0.0,
    "with_head": 0.0,
}  # fmt: skip


class Script:
    def __init__(self) -> None:
        self.now_s = 0.0
        self.key = dict(AT_REST)
        self.marks: list[Mark] = []
        self.strokes_s: list[tuple[float, float]] = []
        self._rows = [[0.0, 0.0, *self.key.values()]]

    def move(self, duration_s: float, bow_mm: float = 0.0, **changes: float) -> None:
        """`bow_mm` bends the way there sideways."""
        self.now_s += float(duration_s)
        self.key |= changes
        self._rows.append([self.now_s, bow_mm, *self.key.values()])

    def mark(self, kind: str, start_s: float, value: str = "") -> None:
        self.marks.append(Mark(kind, start_s, self.now_s, value))

    def play(self, time_s: Floats) -> dict[str, Floats]:
        key_s, bow_mm, *channels = np.array(self._rows).T
        place = eased_place(time_s, key_s)
        keys = np.arange(len(key_s))
        played = {
            name: np.interp(place, keys, values) for name, values in zip(self.key, channels, strict=True)
        }
        played["y"] += bow_mm[np.ceil(place).astype(int)] * np.sin(np.pi * (place % 1))
        return played


def eased_place(time_s: Floats, key_s: Floats) -> Floats:
    """Which key each time has passed, plus how far a minimum-jerk move has gone towards the next."""
    u, passed = np.modf(np.interp(time_s, key_s, np.arange(len(key_s))))
    return np.asarray(passed + np.minimum(u**3 * (10 - 15 * u + 6 * u**2), 1))
