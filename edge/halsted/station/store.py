"""A station's data folder."""

import fcntl
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from halsted.durable import make_folder, sync_folder, write_file
from halsted.errors import HalstedError, InputError
from halsted.names import checked_name
from halsted.versions import read_stored

CACHE = "cache"  # the page's timelines and MP4 files


class _Lags(BaseModel):
    format: Literal[1] = 1
    lag_ms: dict[str, float]  # by device


class Store:
    def __init__(self, folder: Path) -> None:
        _check_mounted(folder)
        self.folder = folder
        self.lock = folder / "lock"
        self.recordings = folder / "recordings"
        self.outbox = folder / "outbox"
        self._unscored = folder / "unscored"
        self._lags = folder / "lag.json"
        self._removing = threading.Lock()
        for part in (self.recordings, self.outbox, self._unscored):
            make_folder(part)

    def claim(self) -> None:
        """Two stations in one folder would number their recordings alike and publish each other's results."""
        self._claim = self.lock.open("w")
        try:
            fcntl.flock(self._claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._claim.close()
            raise HalstedError(f"A station is already running on {self.folder}. Stop it first.") from None

    def release(self) -> None:
        self._claim.close()

    def new_recording(self, uid: str) -> Path:
        """Numbered in order, never by the wall clock, which a Pi may not know."""
        numbers = (path.name.partition("-")[0] for path in self.recordings.iterdir())
        number = max((int(number) for number in numbers if number.isdecimal()), default=0) + 1
        folder = self.recordings / f"{number:06d}-{uid[:8]}"
        make_folder(folder)
        return folder

    def recording_named(self, name: str) -> Path:
        if not (self.recordings / checked_name(name)).is_dir():
            raise InputError(f"There is no recording {name}.")
        return self.recordings / name

    def condemn(self, recording: Path) -> None:
        """Puts it out of sight in one step, so that a crash never leaves half a recording."""
        recording.rename(self.recordings / f".erased-{recording.name}")
        sync_folder(self.recordings)
        self.settle_result(recording)

    def remove_condemned(self) -> None:
        with self._removing:
            for folder in self.recordings.glob(".erased-*"):
                shutil.rmtree(folder)

    def owe_result(self, recording: Path) -> None:
        """Noted before the first sample, so that a recording cut short by a crash is still scored."""
        write_file(self._unscored / recording.name, b"")

    def owes_result(self, recording: Path) -> bool:
        return (self._unscored / recording.name).exists()

    def settle_result(self, recording: Path) -> None:
        (self._unscored / recording.name).unlink(missing_ok=True)

    def unscored(self) -> list[Path]:
        return [self.recordings / path.name for path in sorted(self._unscored.glob("[0-9]*"))]

    def lag_ms(self) -> dict[str, float]:
        if not self._lags.exists():
            return {}
        return read_stored(self._lags, _Lags, if_damaged="Delete it and run `halsted calibrate lag`.").lag_ms

    def update_lag_ms(self, lag_ms: dict[str, float]) -> None:
        lags = _Lags(lag_ms=self.lag_ms() | lag_ms)
        write_file(self._lags, lags.model_dump_json(indent=2).encode(), spare=True)


def _check_mounted(folder: Path, fstab: Path = Path("/etc/fstab")) -> None:
    """Or the recordings would go to the card beneath the mount point, and be hidden once the disk is back."""
    for line in fstab.read_text().splitlines() if fstab.exists() else ():
        fields = line.partition("#")[0].split()
        point = Path(fields[1].replace(r"\040", " ")) if len(fields) > 1 else Path("/")
        if folder.resolve().is_relative_to(point) and not point.is_mount():
            raise HalstedError(f"The disk at {point} is not mounted. Plug it in and mount it.")


@contextmanager
def on_disk(what: str) -> Iterator[None]:
    """The message leaves the path out, since it may go over MQTT."""
    try:
        yield
    except OSError as error:
        raise HalstedError(f"{what}: {error.strerror}.") from None
