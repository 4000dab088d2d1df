"""A helper process with a two-way channel. It ends when its parent does, and Ctrl-C does not reach it."""

import contextlib
import os
import subprocess
import sys
from multiprocessing import Pipe
from multiprocessing.connection import Connection

# Each process does one job on one core. Idle pool threads would only spin.
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")


class Child:
    def __init__(self, module: str, *arguments: str) -> None:
        self.channel, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(theirs.fileno()), *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=0,
                env=os.environ | _ONE_THREAD,
            )

    def kill(self) -> None:
        """Never waits long: a process stuck in the kernel cannot be killed."""
        self._process.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)


def parent_channel() -> Connection:
    """In the child. Reading from it raises EOFError once the parent is gone."""
    return Connection(int(sys.argv[1]))
