"""An operation stays open until someone stops it, so a station that restarts carries on with it."""

import time
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from halsted.durable import sync_folder, write_file
from halsted.errors import InputError
from halsted.recording.log_reader import LogReader
from halsted.recording.manifest import SENSORS, Manifest, read_manifest
from halsted.recording.rows import read_rows
from halsted.station.store import Store

# After longer than this it is more likely another patient, who must not inherit the calibration.
RESUME_WITHIN_S = 1800
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_TAIL_BYTES = 1 << 18
_FILE = "open-case.json"


class OpenCase(BaseModel):
    format: Literal[1] = 1
    recording: str
    boot_id: str
    limit_s: float | None


def note_open(store: Store, recording: Path, limit_s: float | None) -> None:
    case = OpenCase(recording=recording.name, boot_id=_BOOT_ID.read_text(), limit_s=limit_s)
    write_file(store.folder / _FILE, case.model_dump_json().encode())


def note_ended(store: Store) -> None:
    (store.folder / _FILE).unlink(missing_ok=True)
    sync_folder(store.folder)


def to_resume(store: Store) -> tuple[Path, Manifest, float | None] | None:
    """The open case's folder, its manifest with one more piece, and its time limit."""
    try:
        case = OpenCase.model_validate_json((store.folder / _FILE).read_bytes())
        folder = store.recordings / case.recording
        manifest = read_manifest(folder)
        piece, offset_ns = manifest.pieces(folder)[-1]
        written = (piece / SENSORS).stat()
        rows = read_rows(LogReader(piece / SENSORS, max(0, written.st_size - _TAIL_BYTES)))
    except (OSError, ValidationError, InputError):
        return None  # it is scored as it stands
    last_ns = max((int(tail["host_ns"][-1]) + offset_ns for _, tail in rows), default=manifest.start_host_ns)
    now_ns = time.monotonic_ns()
    if case.boot_id == _BOOT_ID.read_text():
        away_s = (now_ns + offset_ns - last_ns) / 1e9
    else:
        # The monotonic clock began again at the boot, so the gap is taken to be the time since then. Only
        # the wall clock can tell if it was much longer, and only when it is right.
        away_s = time.time() - written.st_mtime
        offset_ns = last_ns + min(now_ns, RESUME_WITHIN_S * 10**9) - now_ns
    if away_s > RESUME_WITHIN_S:
        return None
    manifest.resumed_offsets_ns.append(offset_ns)
    manifest.stop_host_ns = None
    manifest.notes.append(
        f"The station restarted at {(last_ns - manifest.start_host_ns) / 1e9:.0f} s, and carried on."
    )
    return folder, manifest, case.limit_s
