import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from commands import halsted_json

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def test_the_demo_gives_fused_grades_for_knots(tmp_path):
    options = "--task", "knot-tying", "--skill", "beginner", "--seconds", 8, "--data-dir", tmp_path
    result = halsted_json("demo", "--once", *options)
    assert {target: grade["label"] for target, grade in result["grades"].items()}.keys() == {
        "TM",
        "SH",
        "FO",
        "OP",
    }
    assert result["model"]["sensors"] == ["dominant_wrist", "other_wrist", "camera"]
    assert (result["simulated"], result["model"]["simulated"], "path" in result) == (True, True, False)
    assert (tmp_path / "recordings" / result["recording"] / "manifest.json").exists()


@pytest.mark.timeout(900)
def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE).stdout

    if not UV.exists() and not shutil.which("uv"):
        pytest.skip("needs uv, which `make test` installs")
    uv = UV if UV.exists() else "uv"
    run(uv, "build", "--quiet", "--out-dir", "dist", ROOT)  # by way of the source archive
    (wheel,) = tmp_path.glob("dist/*.whl")
    run(uv, "venv", "--quiet", "--python", sys.executable, "venv")
    run(
        uv, "pip", "install", "--quiet", "--python", "venv", "-c", ROOT / "requirements.lock", f"{wheel}[lab]"
    )
    (installed,) = tmp_path.glob("venv/lib/*/site-packages")
    for compiled in (ROOT / "edge").rglob("*.nb[ic]"):  # saves a minute; numba checks them against the source
        (copy := installed / compiled.relative_to(ROOT / "edge")).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(compiled, copy)
    result = json.loads(run("venv/bin/halsted", "demo", "--once", "--seconds", "5", "--json"))
    assert list(result["grades"]) == ["RT", "TM", "IH", "SH", "FO"]
    assert {stream["kind"] for stream in result["streams"].values()} == {"accel", "pose", "video"}
