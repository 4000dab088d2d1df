"""At a start: repairs the recordings that are owed a result, says what they lost, and has them scored."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from halsted.library.aside import aside
from halsted.recording.manifest import read_manifest
from halsted.recording.repair import Damage, assess, rewrite
from halsted.station.records import Records
from halsted.versions import Damaged

log = logging.getLogger(__name__)


class Recovery:
    """The files are read in another process, since a new recording may be under way."""

    def __init__(self, records: Records, score: Callable[[Path], None]) -> None:
        self.left: list[Path] = []
        self._records = records
        self._score = score

    def begin(self, owed: list[Path], resumed: Path | None) -> None:
        self.left = [folder for folder in owed if folder != resumed]
        threading.Thread(target=self._run, args=[resumed], name="recovery", daemon=True).start()

    def _run(self, resumed: Path | None) -> None:
        while self.left:
            self._repair(self.left[0], resumed=False)
            self._score(self.left[0])
            del self.left[0]
        if resumed:
            self._repair(resumed, resumed=True)

    def _repair(self, folder: Path, *, resumed: bool) -> None:
        try:
            damage = aside(assess, folder, resumed)
            if not resumed:  # first, since afterwards the files no longer show it
                with self._records.undisturbed(folder):
                    _note(folder, damage)
            if damage.files:
                aside(rewrite, damage.files)
        except Exception as error:  # it can be read and scored as it is
            log.warning("%s was not repaired: %s", folder.name, error)


def _note(folder: Path, damage: Damage) -> None:
    try:
        manifest = read_manifest(folder)
    except Damaged:
        manifest = damage.manifest
    if manifest.stop_host_ns is None:
        manifest.stop_host_ns = damage.last_ns
        manifest.notes.append(
            "The recording was not stopped: the station lost power or crashed. It ends at "
            f"{(damage.last_ns - manifest.start_host_ns) / 1e9:.1f} s, and up to 2 s after that are lost."
        )
    elif damage.files and not any("not stopped" in note for note in manifest.notes):
        names = ", ".join(path.name for path in damage.files)
        manifest.notes.append(f"Parts of {names} were damaged. Samples in them are counted as lost.")
    manifest.save(folder)
