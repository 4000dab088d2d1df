"""An operation stays open until someone stops it, so a station that restarts carries on with it."""

import time
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from halsted.durable import sync_folder, write_file
from halsted.errors import InputError
from halsted.recording.manifest import MAX_BREAKS, SENSORS, Manifest, read_manifest
from halsted.recording.salvage import span_ns
from halsted.station.opening import wall_clock
from halsted.station.store import Store
from halsted.versions import read_stored

# After longer than this it is more likely another patient, who must not inherit the calibration.
RESUME_WITHIN_S = 1800
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_TAILS_BYTES = (1 << 18, 1 << 22)  # a closed file ends in an index, which grows with it
_FILE = "open-case.json"


class OpenCase(BaseModel):
    format: Literal[1] = 1
    recording: str
    boot_id: str
    limit_s: float | None


def note_open(store: Store, recording: Path, limit_s: float | None) -> None:
    """Only once the manifest lists the new piece, or an older piece would seem to be from this boot."""
    case = OpenCase(recording=recording.name, boot_id=_BOOT_ID.read_text(), limit_s=limit_s)
    write_file(store.folder / _FILE, case.model_dump_json().encode(), spare=True)


def note_ended(store: Store) -> None:
    (store.folder / _FILE).unlink(missing_ok=True)
    sync_folder(store.folder)


def to_resume(store: Store) -> tuple[Path, Manifest, float | None] | None:
    """The open case's folder, its manifest with one more piece, and its time limit."""
    try:
        case = read_stored(store.folder / _FILE, OpenCase)
        folder = store.recordings / case.recording
        manifest = read_manifest(folder)
        last_ns, written_unix_s = _last_sample(folder, manifest)
    except (OSError, InputError):
        return None  # it is scored as it stands
    _, offset_ns = manifest.pieces(folder)[-1]
    now_ns, known, pauses = time.monotonic_ns(), True, manifest.video_pauses_ns
    if case.boot_id == _BOOT_ID.read_text():
        away_s = (now_ns + offset_ns - last_ns) / 1e9
    else:
        # The monotonic clock began again at the boot, so the gap is taken to be the time since then. Only
        # the wall clock can tell if it was much longer, and only when it is right.
        trusted = wall_clock()[1]
        known, put_right = trusted and manifest.clock_trusted, trusted and not manifest.clock_trusted
        away_s = 0 if put_right else time.time() - written_unix_s
        offset_ns = last_ns + min(now_ns, RESUME_WITHIN_S * 10**9) - now_ns
    if away_s > RESUME_WITHIN_S or max(len(manifest.resumed_offsets_ns), len(pauses)) >= MAX_BREAKS:
        return None
    # After a long gap it may be a patient who has not consented. After a crash, a pause may have been asked
    # for that never reached the disk.
    may_film = known and manifest.stop_host_ns is not None
    manifest.resumed_offsets_ns.append(offset_ns)
    manifest.stop_host_ns = None
    manifest.notes.append(
        f"The station restarted at {(last_ns - manifest.start_host_ns) / 1e9:.0f} s, and carried on."
    )
    if not may_film and manifest.video_consent and not manifest.video_paused:
        pauses.append((last_ns, None))
    return folder, manifest, case.limit_s


def _last_sample(folder: Path, manifest: Manifest) -> tuple[int, float]:
    """When it came, on the recording's clock and by the date."""
    for piece, offset_ns in reversed(manifest.pieces(folder)):
        if (piece / SENSORS).exists():
            written = (piece / SENSORS).stat()
            for tail_bytes in (*_TAILS_BYTES, written.st_size):
                if span := span_ns(piece, max(0, written.st_size - tail_bytes)):
                    return span[1] + offset_ns, written.st_mtime
    return manifest.start_host_ns, folder.stat().st_mtime
