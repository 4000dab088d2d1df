"""What `halsted collect` asks for. It goes by the folders and not by the index, which leaves some out."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import FileResponse

from halsted.library.copying import Contents, contents_of, remembered_checksum, sound_copy
from halsted.names import checked_name
from halsted.recording.manifest import MANIFEST
from halsted.station.web.gate import ADMINS, Call, Gate


def add_collecting(gate: Gate, recordings: Path, ask: Callable[..., Any]) -> None:
    def folder_of(call: Call) -> Path:
        if not (folder := recordings / checked_name(call["name"])).is_dir():
            raise HTTPException(404, "The recording is no longer on the station.")
        return folder

    def file_of(call: Call) -> tuple[Path, str]:
        folder = folder_of(call)
        if not (file := contents_of(folder).files.get(call["file"])):
            raise HTTPException(404, "The file is no longer on the station.")
        return sound_copy(folder / call["file"]), file.version

    @gate.get("/api/collect", ADMINS)
    def stamps(call: Call) -> dict[str, str]:
        """Of every recording but the running one."""
        found = {}
        for manifest in recordings.glob(f"[!.]*/{MANIFEST}"):
            with suppress(FileNotFoundError):  # it is being erased
                found[manifest.parent.name] = contents_of(manifest.parent).stamp
        found.pop(ask("open_recording"), None)
        return found

    @gate.get("/api/collect/{name}", ADMINS)
    def contents(call: Call) -> Contents:
        folder = folder_of(call)
        found = contents_of(folder)
        found.erasure = ask("erasure", folder.name)  # asked last, so that it is no older than the files
        return found

    gate.get("/api/collect/{name}/checksum", ADMINS)(lambda call: remembered_checksum(*file_of(call)))
    gate.get("/api/collect/{name}/file", ADMINS)(lambda call: FileResponse(file_of(call)[0]))
