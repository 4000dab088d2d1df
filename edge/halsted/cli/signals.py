"""Lets a long-running command finish its work when it is asked to stop."""

import signal
import threading
import time


class Stop:
    """Set by Ctrl-C, by SIGTERM, or by a closed terminal."""

    def __init__(self) -> None:
        # A plain flag: a handler that took an Event's lock could interrupt the thread that holds it.
        self.requested = False
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # nohup's choice stands
                signal.signal(number, self._request)

    def wait(self, done: threading.Event | None = None) -> bool:
        """Waits for a signal or for `done`, and says whether it was `done`."""
        while not self.requested:
            if done is None:
                time.sleep(0.2)
            elif done.wait(0.2):
                return True
        return False

    def _request(self, *_: object) -> None:
        self.requested = True
