"""Tells a fresh request from one that was held up on its way, without trusting anyone's date."""

import secrets
from collections.abc import Callable

from halsted.errors import InputError

FRESH_FOR_S = 30


class Tickets:
    """A ticket is the station's own monotonic time, so a request that bears one was made after that."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._run = secrets.token_hex(4)

    def issue(self) -> str:
        return f"{self._run}-{int(self._clock())}"

    def check(self, ticket: str) -> None:
        run, _, issued_s = ticket.partition("-")
        if not (
            run == self._run and issued_s.isdecimal() and 0 <= self._clock() - int(issued_s) <= FRESH_FOR_S
        ):
            raise InputError(
                f"The request is stale: over {FRESH_FOR_S} s old, or from before a restart. Make a new one."
            )
