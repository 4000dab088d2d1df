"""A pseudo-terminal that stands in for a serial device, behind a path that survives replugging."""

import contextlib
import os
import select
import tty
from pathlib import Path


class Terminal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.device_fd, self._host_fd = os.openpty()
        # The host's end stays open here, so a driver may close and reopen it.
        tty.setraw(self._host_fd)
        os.set_blocking(self.device_fd, False)
        path.unlink(missing_ok=True)
        path.symlink_to(os.ttyname(self._host_fd))

    def read(self, timeout_s: float) -> bytes:
        ready, _, _ = select.select([self.device_fd], [], [], max(0.0, timeout_s))
        return os.read(self.device_fd, 4096) if ready else b""

    def write(self, data: bytes) -> None:
        """Drops what a host that has stopped reading leaves no room for, as a device would."""
        with contextlib.suppress(BlockingIOError):
            os.write(self.device_fd, data)

    def close(self) -> None:
        """To the driver this is a pulled cable."""
        self.path.unlink(missing_ok=True)
        os.close(self.device_fd)
        os.close(self._host_fd)
