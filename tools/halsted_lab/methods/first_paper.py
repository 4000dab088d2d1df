"""The experiments of Zia et al. 2018."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from halsted_lab.dataset import Dataset
from halsted_lab.methods import METHODS
from halsted_lab.methods.base import Experiment, Training

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NAMES = {
    "smt": "SMT",
    "dct": "DCT",
    "dft": "DFT",
    "apen": "ApEn",
    "xapen": "XApEn",
    "entropy": "ApEn + XApEn",
}
_MOTION_CLASSES = (*range(2, 11), *range(12, 21, 2))
_HELD_OUT_PERCENT = range(20, 81, 10)


def experiments(dataset: Dataset) -> Iterator[Experiment]:
    accel, poses, camera = list(dataset.recipe.accel), dataset.recipe.poses, dataset.recipe.camera
    video = [camera] if camera else []
    sets = {"Video": video} | {role.replace("_", " ").capitalize(): [role] for role in accel}
    sets["Accelerometers together"] = accel if len(accel) > 1 else []
    sets["Video and accelerometers, fused"] = accel + video if accel and video else []
    sets["Trackers"] = poses
    for group, sensors in sets.items():
        for family in _NAMES if sensors else ():
            yield replace(
                _experiment(group, family, sensors), splits=("trial", "10-fold", "5-fold", "2-fold")
            )
    for family in ("dct", "dft", "entropy") if dataset.recipe.sensors else ():
        fused = _experiment("Percentage held out for testing", family, accel + video or poses)
        for percent in _HELD_OUT_PERCENT:
            yield replace(fused, splits=(f"hold-out {percent}",), x=percent)
    for size in _MOTION_CLASSES if video else ():
        for family in _NAMES:
            yield replace(_experiment("Motion classes in video, K", family, video, size), x=size)


def figures(dataset: Dataset, everything: Training, classes: list[str]) -> Iterator[tuple[str, "Figure"]]:
    """None is of one target: the comparison draws the sweeps, and the sum of the scores."""
    yield from ()


def _experiment(group: str, family: str, sensors: Sequence[str], size: int | None = None) -> Experiment:
    return Experiment(
        group,
        _NAMES[family],
        lambda dataset: METHODS[family](
            replace(dataset.using(sensors), motion_classes=size or dataset.motion_classes)
        ),
    )
