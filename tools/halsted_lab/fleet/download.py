"""Brings one file from a station: from where it was cut off, and checked against the station's checksum."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from halsted.errors import HalstedError
from halsted.library.copying import File, checksum
from halsted_lab.fleet.client import Client

LEAVE_FREE_BYTES = 200 << 20
MAX_JSON_BYTES = 16 << 20  # these are read whole


def download(
    client: Client,
    route: str,
    name: str,
    file: File,
    held: Path,
    draft: Path,
    count: Callable[[int], None],
) -> bool:
    """False if `held` is the same already. Otherwise it is whole and synced in `draft`."""
    if name.endswith(".json") and file.size_bytes > MAX_JSON_BYTES:
        raise HalstedError(f"{name} is over the limit of {MAX_JSON_BYTES >> 20} MB.")
    expected = client.get(str, f"{route}/checksum", file=name)
    if held.is_file() and held.stat().st_size == file.size_bytes and checksum(held) == expected:
        return False
    draft.parent.mkdir(parents=True, exist_ok=True)
    for _ in range(2):  # what was resumed may have been of another version, or zeroed
        with draft.open("ab") as target:
            if (first := target.tell()) < file.size_bytes:
                if file.size_bytes - first + LEAVE_FREE_BYTES > shutil.disk_usage(draft).free:
                    raise HalstedError(
                        f"There is no room here for {name}, of {file.size_bytes / 1e6:.0f} MB."
                    )
                for block in client.blocks(f"{route}/file", first, file.size_bytes, file=name):
                    count(target.write(block))
            target.flush()
            os.fsync(target.fileno())
        if checksum(draft) == expected:
            return True
        draft.unlink()
    raise HalstedError(f"{name} does not match its checksum.")
