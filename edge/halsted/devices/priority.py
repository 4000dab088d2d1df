"""For a thread that loses samples if it has to wait for a core."""

import os
import threading
from contextlib import suppress

_NICENESS = -15


def hurry() -> None:
    """Raises this thread's priority, if the user may: as root, or under systemd's `LimitNICE`."""
    with suppress(PermissionError):
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), _NICENESS)
