"""Saves on a thread of its own, and keeps trying, so that a failed disk neither loses nor delays a change."""

import threading
from collections.abc import Callable

RETRY_AFTER_S = 0.5
ANSWER_WITHIN_S = 2.0


class Saver:
    def __init__(self, save: Callable[[], None]) -> None:
        self._save = save
        self._asked = self._saved = 0
        self.behind = False  # a change has been answered for, and is still only in memory
        self._closed = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="saver", daemon=True)
        self._thread.start()

    def ask(self) -> None:
        """Returns once it is saved, or the disk is seen to be failing."""
        with self._changed:
            asked = self._asked = self._asked + 1
            self._changed.notify_all()
            if not self._changed.wait_for(
                lambda: self._saved >= asked or self.behind or self._closed, ANSWER_WITHIN_S
            ):
                self.behind = True

    def close(self) -> None:
        """Nothing is saved after this returns. What is left is the caller's to save."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._saved < self._asked or self._closed)
                if self._closed:
                    return
                asked = self._asked
            try:
                self._save()
            except OSError:
                with self._changed:
                    self.behind = True
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: self._closed, RETRY_AFTER_S)
            else:
                with self._changed:
                    self._saved, self.behind = asked, self.behind and asked < self._asked
                    self._changed.notify_all()
