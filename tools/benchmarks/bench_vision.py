"""The interest-point detector against a plain scipy.ndimage one: speed, and the points they find."""

import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.footage import bench_scene, filmed, read_grey
from benchmarks.plain_harris import partnered_share, plain_points, thresholds
from benchmarks.targets import Targets, best_cpu_s
from halsted.features.vision.analyser import Analyser, warm_up
from halsted.features.vision.detector import interest_points
from halsted.features.vision.exposure import Grey

REAL_CLIP = Path(__file__).parents[3] / "shared" / "data" / "video" / "box.mp4"
SSE_ONLY = {"NUMBA_CPU_NAME": "x86-64-v2", "NUMBA_CPU_FEATURES": "+sse4.2"}


def detect_ms(frames: Grey) -> float:
    warm_up()
    return 1e3 * best_cpu_s(lambda: interest_points(frames)) / len(frames)


def analyse(frames: Grey) -> None:
    analyser = Analyser(30)
    for number, frame in enumerate(frames):
        analyser.push(number * 10**9 // 30, frame)
    analyser.finish()


def narrow_detect_ms(frames: Grey, folder: Path) -> float:
    """In a process of its own, where numba has only 128-bit vectors, as on ARM."""
    np.save(folder / "frames.npy", frames)
    command = [sys.executable, "-m", "benchmarks.bench_vision", str(folder / "frames.npy")]
    return float(
        subprocess.check_output(command, env=os.environ | SSE_ONLY | {"NUMBA_CACHE_DIR": str(folder)})
    )


def compare(targets: Targets, name: str, frames: Grey, folder: Path) -> None:
    threshold, found = thresholds(frames), []
    plain_ms = (
        1e3 * best_cpu_s(lambda: found.append(plain_points(frames, threshold)), repeats=1) / len(frames)
    )
    plain, points, fast_ms = found[0], interest_points(frames), detect_ms(frames)
    targets.show(f"{name}: plain detector, ms a frame", plain_ms)
    targets.show(f"{name}: detection and description, ms a frame", fast_ms)
    targets.show(
        f"{name}: whole analyser, ms a frame", 1e3 * best_cpu_s(lambda: analyse(frames)) / len(frames)
    )
    targets.show(f"{name}: points a frame", len(points) / len(frames))
    targets.at_least(f"{name}: times faster than plain", plain_ms / fast_ms, 20)
    if platform.machine() == "x86_64":
        narrow_ms = narrow_detect_ms(frames, folder)
        targets.show(f"{name}: with 128-bit vectors, ms a frame", narrow_ms)
        targets.show(f"{name}: with 128-bit vectors, times faster than plain", plain_ms / narrow_ms)
    targets.at_least(f"{name}: share of plain's points with a partner", partnered_share(plain, points), 0.9)
    targets.at_least(f"{name}: share of our points with a partner", partnered_share(points, plain), 0.9)


def main() -> None:
    targets = Targets()
    with tempfile.TemporaryDirectory() as folder:
        compare(targets, "Rendered hands", filmed(bench_scene(np.arange(200) / 30, seed=41)), Path(folder))
        if REAL_CLIP.exists():
            compare(targets, REAL_CLIP.name, read_grey(REAL_CLIP), Path(folder))
        else:
            print(f"Skipped the real clip: there is no {REAL_CLIP}")
    targets.finish()


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(detect_ms(np.load(sys.argv[1])))
    else:
        main()
