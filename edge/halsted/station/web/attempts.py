"""Limits how fast passwords can be guessed."""

import time
from collections import deque
from collections.abc import Callable

WINDOW_S = 300.0
FROM_ONE_ADDRESS = 5  # on one account. Someone's typing errors must not shut a colleague out
ON_ONE_SIDE = 30  # from one address, or on one account


class Attempts:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._failed: deque[tuple[float, str, str]] = deque()

    def begin(self, address: str, name: str) -> float:
        """How many seconds to wait, or 0. It counts as failed from now, so that racing gains nothing."""
        now_s = self._clock()
        while self._failed and self._failed[0][0] <= now_s - WINDOW_S:
            self._failed.popleft()
        counts = (
            ([at_s for at_s, *who in self._failed if who == [address, name]], FROM_ONE_ADDRESS),
            ([at_s for at_s, their_address, _ in self._failed if their_address == address], ON_ONE_SIDE),
            ([at_s for at_s, _, their_name in self._failed if their_name == name], ON_ONE_SIDE),
        )
        if waits_s := [times_s[0] + WINDOW_S - now_s for times_s, most in counts if len(times_s) >= most]:
            return max(waits_s)
        self._failed.append((now_s, address, name))
        return 0

    def succeed(self, address: str, name: str) -> None:
        self._failed = deque(attempt for attempt in self._failed if attempt[1:] != (address, name))
