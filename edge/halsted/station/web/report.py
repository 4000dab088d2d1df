"""The page's result view as one file, which needs no server and fetches nothing."""

import base64
import json
import re
import tempfile
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from halsted.formats.mp4 import write_mp4
from halsted.library import Library
from halsted.recording.read import load
from halsted.station.web import STATIC
from halsted.station.web.detail import detail_of, filmed, results_of
from halsted.trial import Trial

MOST_VIDEO_MB = 100

_IMPORT = re.compile(r'(?<= from ")\./([\w-]+\.js)(?=";)')
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none';
  script-src data: 'unsafe-inline'; style-src data:; img-src data:; media-src blob:">
<title>Halsted</title>
<link rel="icon" href="{icon}">
<link rel="stylesheet" href="{style}">
<script type="importmap">{modules}</script>
<script type="module">import "report.js";</script>
<main></main>
<div id="toasts"></div>
<script type="application/json">{data}</script>
</html>
"""


def write_report(folder: Path, out: Path, *, with_video: bool) -> list[str]:
    """Returns notes on what it left out."""
    trial = load(folder)
    videos, notes = {}, []
    with tempfile.TemporaryDirectory(prefix="halsted-report-") as scratch:
        recording = _results(trial, folder, Path(scratch, "index"))
        for camera, video in filmed(trial).items() if with_video else ():
            write_mp4(video, mp4 := Path(scratch, "video.mp4"))
            if mp4.stat().st_size <= MOST_VIDEO_MB * 1e6:
                videos[camera] = base64.b64encode(mp4.read_bytes()).decode()
            else:
                notes.append(f"Left out {camera}, which is over {MOST_VIDEO_MB} MB. Use `halsted export`.")
    out.write_text(_page({"recording": recording, "detail": detail_of(trial), "videos": videos}), "utf-8")
    return notes


def _results(trial: Trial, folder: Path, index: Path) -> dict[str, Any]:
    # Only a station's folder is searched for earlier trials: any other parent may be a whole disk.
    library = Library([folder.parent if folder.parent.name == "recordings" else folder], index)
    library.refresh()
    recording = results_of(library, trial.uid)
    if not recording["parts"]:
        from halsted.scoring.score import score  # loads ONNX Runtime

        results = score(trial, None, "It has not been scored with a model.")
        recording["parts"] = [{"result": r.model_copy(update={"path": None}), "earlier": []} for r in results]
    return recording


def _page(data: dict[str, Any]) -> str:
    return _PAGE.format(
        icon=_data_url("image/svg+xml", (STATIC / "icon.svg").read_text("utf-8")),
        style=_data_url("text/css", (STATIC / "style.css").read_text("utf-8")),
        modules=json.dumps({"imports": _modules("report.js")}),
        # So that nothing someone typed can end the script element.
        data=to_json(data, by_alias=True, inf_nan_mode="null").decode().replace("<", "\\u003c"),
    )


def _modules(name: str) -> dict[str, str]:
    """With all that it imports. In a data URL an import cannot be relative, so each goes by its bare name."""
    source = (STATIC / name).read_text("utf-8")
    modules = {name: _data_url("text/javascript", _IMPORT.sub(r"\1", source))}
    for imported in _IMPORT.findall(source):
        modules |= _modules(imported)
    return modules


def _data_url(kind: str, text: str) -> str:
    return f"data:{kind};charset=utf-8;base64,{base64.b64encode(text.encode()).decode()}"
