"""Leads a scrubbed surgeon through calibration by the tracker's beeps.

A step ends when the scoring process has seen it done well, or when it has waited too long. A poor circle is
refused at once, and the step starts again. Recording goes on throughout.
"""

from collections.abc import Sequence

from halsted.scoring.live import Guidance, Step
from halsted.trial import Mark

STEPS: tuple[Step, ...] = ("tip1", "tip2", "nose")
GIVE_UP_AFTER_S = 90.0
BEEPS = {"begin": 1, "step done": 2, "all done": 3, "refused": 6}


class Guide:
    def __init__(self, steps: Sequence[Step], now_s: float) -> None:
        self.steps = list(steps)
        self.since_s = now_s
        self.refusal: str | None = None
        self._deadline_s = now_s + GIVE_UP_AFTER_S

    def follow(self, seen: Guidance, now_s: float) -> tuple[Mark | None, int]:
        """The mark for a step that is now done, and how often to beep."""
        if not self.steps or seen.step != self.steps[0]:
            return None, 0
        if seen.state == "done" and seen.span_s and seen.span_s[0] >= self.since_s:
            self.since_s, self._deadline_s, self.refusal = seen.span_s[1], now_s + GIVE_UP_AFTER_S, None
            step = self.steps.pop(0)
            mark = (
                Mark("registration", *seen.span_s)
                if step == "nose"
                else Mark("pivot", *seen.span_s, step[-1])
            )
            return mark, BEEPS["step done" if self.steps else "all done"]
        if seen.state == "refused":
            self.since_s, self.refusal = now_s, seen.advice
            return None, BEEPS["refused"]
        if now_s > self._deadline_s:
            self.steps, self.refusal = [], f"Calibration was given up. {self.refusal or seen.advice}"
            return None, BEEPS["refused"]
        return None, 0
