"""Writes MCAP files that a power cut left open or holed afresh, so that any reader opens them."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from halsted.durable import locked, sync_folder
from halsted.errors import HalstedError
from halsted.recording.log_reader import LogReader
from halsted.recording.log_writer import LogWriter, Message
from halsted.recording.manifest import SENSORS, Manifest, video_file
from halsted.recording.rows import ENCODING
from halsted.recording.salvage import read_or_salvage, span_ns
from halsted.recording.video_writer import SCHEMA
from halsted.recording.vision import SEAL


@dataclass(frozen=True)
class Damage:
    manifest: Manifest
    files: list[Path]  # that are not whole
    last_ns: int  # the last sample that is left


def assess(folder: Path, open_piece: bool = False) -> Damage:
    """With `open_piece`, the last piece is being recorded, and is left alone."""
    manifest = read_or_salvage(folder)
    pieces = manifest.pieces(folder)[: -1 if open_piece else None]
    files = [path for piece, _ in pieces for path in sorted(piece.glob("*.mcap")) if not _whole(path)]
    ends_ns = (span[1] + offset_ns for piece, offset_ns in pieces if (span := span_ns(piece)))
    return Damage(manifest, files, max([manifest.start_host_ns, *ends_ns]))


def rewrite(files: list[Path]) -> None:
    """Each original stays until its copy has been read back and found equal. It needs room for the copy."""
    for path in files:
        draft = path.with_name(f".{path.name}.tmp")
        with locked(path.parent):  # against a repair that has outlived its station
            try:
                draft.unlink(missing_ok=True)
                written = _copy(path, draft)
                copy, read = LogReader(draft), hashlib.sha256()
                for host_ns, data in copy:
                    read.update(host_ns.to_bytes(8) + data)
                if not copy.intact or read.digest() != written:
                    raise HalstedError(f"The copy of {path.name} does not match. The disk may be failing.")
                draft.replace(path)
                sync_folder(path.parent)
            finally:
                draft.unlink(missing_ok=True)


def _whole(path: Path) -> bool:
    log = LogReader(path)
    return all(log.intact for _ in log) and log.intact


def _copy(path: Path, draft: Path) -> bytes:
    digest = hashlib.sha256()
    encoding, schema = ("protobuf", SCHEMA) if path.name.endswith(video_file("")) else (ENCODING, None)
    with LogWriter[Message](draft, iter, encoding, schema, patient=True) as writer:
        for message in _worth_keeping(path):
            _, host_ns, data = message
            if not writer.append(message, len(data)):
                raise HalstedError(f"{path.name} holds a message that is too large to copy.")
            digest.update(host_ns.to_bytes(8) + data)
    if writer.problem:
        raise HalstedError(writer.problem)
    return digest.digest()


def _worth_keeping(path: Path) -> Iterator[Message]:
    """A copy has no holes to warn a reader, so whatever a hole has made wrong must go."""
    if path.name.endswith(video_file("")):
        from halsted.recording.video import sound_messages  # the station's own process loads no codec

        source = path.name.removesuffix(video_file(""))
        yield from ((source, host_ns, data) for host_ns, data, _ in sound_messages(path))
        return
    for host_ns, data in LogReader(path):
        source = json.loads(data.partition(b"\n")[0])["link"]["source"]
        if path.name == SENSORS or source != SEAL:
            yield source, host_ns, data
