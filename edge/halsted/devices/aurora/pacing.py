"""When to poll. Nothing here does I/O or reads a clock.

The device keeps only its latest frame, so a late poll loses one; and the clock fit is only as good as the
polls that come just after a frame is ready. Polling flat out would do both jobs at many times the cost.
Instead, poll once a frame and a little earlier each time. A poll that finds the old frame has found the
moment when frames become ready: step back behind it, and creep up again. About one poll in fifty is spent
that way.
"""

from halsted.devices.aurora.protocol import COUNTER_STEP, RATE_HZ

_PERIOD_NS = 1_000_000_000 // RATE_HZ
_STEP_BACK_NS = 500_000
# The creep starts large, to find the phase at once, and grows until a poll is early, to find it again.
# It grows slowly because on a slow line an early poll uses up most of the frame.
_MIN_CREEP_NS = 5_000
_MAX_CREEP_NS = 2_000_000
_GROWTH = 1.02


class Pacer:
    def __init__(self) -> None:
        self.due_ns = 0
        self._counter: int | None = None
        self._creep_ns = _MAX_CREEP_NS

    def saw(self, counter: int, asked_ns: int) -> bool:
        """Takes a poll's frame number, sets `due_ns` for the next, and says whether the frame was new."""
        if counter == self._counter:
            self.due_ns = asked_ns + _STEP_BACK_NS
            self._creep_ns = _MIN_CREEP_NS
            return False
        ready_ns = asked_ns
        if self._counter is not None:
            skipped = (counter - self._counter - 1) % 2**32 // COUNTER_STEP
            ready_ns = min(
                asked_ns, self.due_ns + skipped * _PERIOD_NS
            )  # a late poll does not move the phase
        self._counter = counter
        self.due_ns = ready_ns + _PERIOD_NS - self._creep_ns
        self._creep_ns = min(_MAX_CREEP_NS, round(self._creep_ns * _GROWTH))
        return True
