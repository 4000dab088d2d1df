"""A manifest made from the samples alone, for a recording that has lost both copies of its own."""

import hashlib
from itertools import count, takewhile
from pathlib import Path

from halsted.recording.log_reader import LogReader
from halsted.recording.manifest import MANIFEST, SENSORS, Manifest, later_piece, read_manifest
from halsted.recording.rows import read_rows
from halsted.versions import Damaged

_BETWEEN_PIECES_NS = 60 * 10**9


def span_ns(piece: Path, from_byte: int = 0) -> tuple[int, int] | None:
    """The first and last arrival in a piece, on its own clock."""
    times_ns = [rows["host_ns"] for _, rows in read_rows(LogReader(piece / SENSORS, from_byte))]
    return (int(min(t[0] for t in times_ns)), int(max(t[-1] for t in times_ns))) if times_ns else None


def read_or_salvage(folder: Path) -> Manifest:
    try:
        return read_manifest(folder)
    except Damaged:
        if not (first := span_ns(folder)):
            raise
    manifest = Manifest(
        uid=hashlib.sha256(repr(first).encode()).hexdigest()[:16],
        start_host_ns=first[0],
        notes=[f"{MANIFEST} was destroyed. The samples are whole, but who, what and each role are unknown."],
    )
    stop_ns = first[1]
    for piece in takewhile(Path.is_dir, (later_piece(folder, number) for number in count(2))):
        from_ns, to_ns = span_ns(piece) or (0, 0)
        manifest.resumed_offsets_ns.append(offset_ns := stop_ns + _BETWEEN_PIECES_NS - from_ns)
        stop_ns = to_ns + offset_ns
    manifest.stop_host_ns = stop_ns
    return manifest
