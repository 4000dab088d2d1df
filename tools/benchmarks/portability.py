"""Whether two machines get the same numbers from the same recordings. `make arm` runs it.

`record TRIALS` simulates them, `compute TRIALS OUT` runs on each machine, and `compare A B` judges.
"""

import platform
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from benchmarks.targets import Targets
from halsted.features import entropy
from halsted.features.septoplasty_methods import curve_code, hmm, motifs
from halsted.features.vision.detector import Points, interest_points
from halsted.features.vision.spec import analysis_size
from halsted.pictures import Scaler
from halsted.recording.manifest import vision_file
from halsted.recording.read import load
from halsted.recording.save import save
from halsted.scoring.bundle import Bundle, read_bundle
from halsted.scoring.every_feature import every_feature
from halsted.scoring.score import score
from halsted.shipped import MODELS
from halsted.trial import Trial, VideoStream

Numbers = Iterator[tuple[str, ArrayLike]]

_TOLERANCE = 1e-9  # of a value, or absolute below 1
_PLACE = ["t", "y", "x", "sigma2", "tau2"]
_GREY = "grey.npy"
_AFRESH = "found afresh"


def record(trials: Path) -> None:
    from halsted_sim.bench_video import film
    from halsted_sim.septoplasty import Operation, simulate
    from halsted_sim.trainee import Performance

    shutil.rmtree(trials, ignore_errors=True)
    knots = Performance("knot-tying", 0.5, 6)
    streams = {**knots.accel(), "camera": film(knots)}
    save(Trial(streams=streams, task=knots.task, participant="p", simulated=True), trials / knots.task)
    save(simulate(Operation())[0], trials / "septoplasty")
    trial = load(trials / knots.task)
    every_feature(trial, _bundle(knots.task).codebook)  # stores the interest points, as a station does
    video = trial.streams_of(VideoStream)["camera"]
    assert video.frames
    scaler = Scaler(*analysis_size(video.width, video.height))
    np.save(trials / _GREY, [scaler.grey(picture) for _, picture in islice(video.frames(), 90)])


def compute(trials: Path, out: Path) -> None:
    found = dict(_kernels())
    found["points in the same grey frames"] = interest_points(np.load(trials / _GREY))
    for task in "septoplasty", "knot-tying":
        found |= _scoring(trials / task, task)
    (features,) = every_feature(load(trials / task), _bundle(task).codebook)[0].values()
    found[f"{task}: every feature"] = list(features.values())
    # FFmpeg's scaler rounds differently on each processor, so here only the grades have to agree.
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(trials / task, Path(scratch, task))
        (copy / vision_file("camera")).unlink()
        found |= _scoring(copy, f"{task}, points {_AFRESH}")
        video = load(copy).streams_of(VideoStream)["camera"]
        assert video.vision
        vision = video.vision()
        assert vision
        found[f"points {_AFRESH} in the stored video"] = vision.points
    np.savez(out, **found)  # type: ignore[arg-type]
    print(f"Computed on {platform.machine()}, with numpy {np.__version__}.")


def _kernels() -> Numbers:
    """Those that the shipped bundles leave out."""
    random = np.random.default_rng(0)
    for kind, samples in ("floats", random.random((2000, 3))), ("ties", random.integers(0, 6, (2000, 3))):
        for m in 1, 2, 3:
            yield f"entropy of {kind}, m = {m}", entropy.entropy_features(samples, m=m)
    paths_mm = (random.random((4, 500, 3)) - 0.5).cumsum(axis=1)
    strings = [curve_code.encode([path_mm], 7) for path_mm in paths_mm]
    yield "curve code: letters", np.concatenate(strings)
    yield "curve code: motifs", (common := motifs.common_motifs(strings, np.arange(4)))
    yield "curve code: presence", motifs.presence(strings, common)
    even = np.full((2, 2), 0.5)
    model = hmm.Hmm(even[0], even, even, random.random((2, 2, 3)), 5 + random.random((2, 2, 3)))
    likelihood, counts = model.expect(hmm.Sequences.of(list(paths_mm)))
    yield "HMM: likelihood and counts", np.concatenate([[likelihood], *(each.ravel() for each in counts)])


def _bundle(task: str) -> Bundle:
    return read_bundle(MODELS / f"{task}-simulated.halsted")


def _scoring(folder: Path, what: str) -> Numbers:
    for result in score(load(folder), _bundle(folder.name)):
        if not result.grades:
            sys.exit(f"{what} got no grade: {result.withheld}")
        who, grades = f"{what}, {result.participant}", result.grades.values()
        yield f"{who}: measurements", [each.value for each in result.measurements.values()]
        yield f"{who}: grades", [grade.label for grade in grades]
        yield f"{who}: probabilities", [chance for grade in grades for chance in grade.probabilities.values()]


def compare(one: Path, other: Path) -> None:
    targets, theirs = Targets(), np.load(other)
    for name, a in np.load(one).items():
        b = theirs[name]
        if a.dtype.names:
            _compare_points(targets, name, a, b)
        elif a.shape != b.shape:
            targets.at_most(f"{name}: {a.shape} against {b.shape}", np.inf, 0)
        elif a.dtype.kind == "f":
            difference = np.max(np.abs(a - b) / np.maximum(np.abs(a), 1))
            if _AFRESH in name:
                targets.show(f"{name}: largest difference", difference)
            else:
                targets.at_most(f"{name}: largest difference in {a.size}", difference, _TOLERANCE)
        else:
            targets.at_most(f"{name}: unequal among {a.size}", int((a != b).sum()), 0)
    targets.finish()


def _compare_points(targets: Targets, name: str, a: Points, b: Points) -> None:
    ours, theirs = (dict(zip(each[_PLACE].tolist(), each["descriptor"], strict=True)) for each in (a, b))
    shared = ours.keys() & theirs.keys()
    percent = 100 * len(shared) / max(len(a), len(b))
    steps = np.abs([ours[place].astype(int) - theirs[place] for place in shared])
    if _AFRESH in name:
        targets.show(f"{name}: % of {len(a)} in common", percent)
    else:  # the kernels work in single precision, and fuse multiplications where the processor can
        targets.at_least(f"{name}: % of {len(a)} in common", percent, 99)
    targets.show("  % of their descriptors' bytes that differ", 100 * np.mean(steps > 0))
    targets.show("  by at most, of 255", steps.max())


if __name__ == "__main__":
    step, *paths = sys.argv[1:]
    steps: dict[str, Callable[..., None]] = {"record": record, "compute": compute, "compare": compare}
    steps[step](*map(Path, paths))
