"""The experiments of Ahmidi et al. 2015: its four tables, the settings that it swept, and its Fig. 5."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, StrMethodFormatter

from halsted.features.septoplasty_methods.hmm import Motion
from halsted.features.septoplasty_methods.paths import Frame, View
from halsted.features.septoplasty_methods.profiles import (
    RANGES,
    SIGNAL_FEATURES,
    STROKE_FEATURES,
    SUMMARIES,
    binned,
    fit_bins,
)
from halsted.trial import Floats
from halsted_lab.dataset import Dataset
from halsted_lab.methods.base import Experiment, Learner, Training
from halsted_lab.septoplasty.curve_coding import CurveCoding
from halsted_lab.septoplasty.hmm import Likeliest
from halsted_lab.septoplasty.profiles import PAPER_BINS, PAPER_COMPONENTS, Profiles, read_profiles
from halsted_lab.septoplasty.tuning import class_members

_NAMES = {
    "scc": "Stroke curvature consistency",
    "sdc": "Stroke duration consistency (s²)",
    "height_mm": "Stroke height (mm)",
    "arc_length_mm": "Arc length (mm)",
    "absolute_angle_rad": "Absolute arc angle (rad)",
    "relative_angle_rad": "Relative arc angle (rad)",
    "acr": "Area coverage rate (mm²)",
    "speed_mm_per_s": "Velocity (mm/s)",
    "acceleration_mm_per_s2": "Acceleration (mm/s²)",
    "spectrum_mm": "Frequency (Hz)",
}
_FRAMES: tuple[Frame, ...] = ("septal", "world")
_FAMILIES = {"Stroke features": STROKE_FEATURES, "Signal features": SIGNAL_FEATURES}
_STATES, _MIXTURES = (1, 3, 5, 10, 20), (3, 5, 10, 20)
_FIGURE_BINS = 20


def experiments(dataset: Dataset) -> Iterator[Experiment]:
    if dataset.is_operation:
        for group, name, learner, x in itertools.chain(_tables(), _sweeps()):
            yield Experiment(group, name, learner, ("trial", "person"), x)


_Line = tuple[str, str, Callable[[Dataset], Learner], float | None]


def _tables() -> Iterator[_Line]:
    for (group, features), prefix in zip(_FAMILIES.items(), ("F", "SF"), strict=True):
        for number, feature in enumerate(features, 1):
            name = f"{prefix}{number}: {_NAMES[feature].partition(' (')[0].lower()}"
            yield group, name, partial(Profiles, features=[feature]), None
        yield group, "All, by vote", partial(Profiles, features=features), None
    in_the_world = partial(Profiles, features=SIGNAL_FEATURES, frame="world")
    yield "Signal features", "All, in the world frame", in_the_world, None
    for motion, frame, normalised in itertools.product(get_args(Motion), _FRAMES, (False, True)):
        name = f"{motion} and orientation, {frame} frame{', normalised' * normalised}"
        yield "HMM inputs", name, partial(Likeliest, frame=frame, motion=motion, normalised=normalised), None
    for (name, alphabet), frame in itertools.product({"A1": 7, "A2": 19}.items(), _FRAMES):
        learner = partial(CurveCoding, frame=frame, alphabets=[alphabet])
        yield "Curve coding", f"{name}, {frame} frame", learner, None


def _sweeps() -> Iterator[_Line]:
    for name, features in _FAMILIES.items():
        for bins in PAPER_BINS:
            yield "Histogram bins", name, partial(Profiles, features=features, bins=[bins]), bins
        for size in PAPER_COMPONENTS:
            learner = partial(Profiles, features=features, bins=[max(PAPER_BINS)], components=[size])
            yield "Principal components of 30 bins", name, learner, size
    hmm = partial(Likeliest, frame="septal")
    for states in _STATES:
        yield "HMM states", "3 Gaussians each", partial(hmm, sizes=[(states, 3)]), states
    for count in _MIXTURES:
        yield "HMM Gaussians per state", "3 states", partial(hmm, sizes=[(3, count)]), count


def figures(dataset: Dataset, everything: Training, classes: list[str]) -> Iterator[tuple[str, Figure]]:
    if not dataset.is_operation or not everything.classes:
        return
    figure = Figure(figsize=(13, 6), layout="constrained")
    members = {name: own for name, own in zip(classes, class_members(everything), strict=True) if own.any()}
    profiles = {
        feature: rows[everything.rows]
        for family in _FAMILIES.values()
        for feature, rows in read_profiles(dataset, family, View(paper=dataset.paper)).items()
    }
    order = sorted(profiles, key=lambda feature: feature not in SUMMARIES)
    for axes, feature in zip(figure.subplots(2, 5).flat, order, strict=True):
        axes.set_xlabel(_NAMES[feature])
        if feature in SUMMARIES:
            medians = profiles[feature][:, 0] ** (1 if dataset.paper else 2)  # a profile holds their roots
            axes.bar(
                list(members), [medians[own].mean() for own in members.values()], color=_colours(members)
            )
        else:
            _draw_bins(axes, feature, profiles[feature], members)
    axes.legend()
    yield "The average of each class on each feature, as in Fig. 5 of Ahmidi et al. 2015.", figure


def _colours(members: dict[str, np.ndarray]) -> list[str]:
    return [f"C{index}" for index in range(len(members))]


def _draw_bins(axes: Axes, feature: str, profiles: Floats, members: dict[str, np.ndarray]) -> None:
    starts = fit_bins(profiles, _FIGURE_BINS)
    inner = np.linspace(*RANGES[feature], profiles.shape[1] + 1)[starts[1:]]
    width = np.ptp(inner) / max(1, len(inner) - 1) if len(inner) else 1
    edges = np.concatenate([inner[:1] - width, inner, inner[-1:] + width]) if len(inner) else RANGES[feature]
    heights = binned(profiles, starts)
    axes.set_ylabel("Share")
    if feature == "spectrum_mm":
        heights /= np.diff(starts, append=profiles.shape[1])
        axes.set(ylabel="Magnitude (mm)", yscale="log")
        # The default labels are mathtext, which the report turns off.
        axes.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=LogFormatter())
    for (name, own), colour in zip(members.items(), _colours(members), strict=True):
        axes.stairs(heights[own].mean(axis=0), edges, baseline=None, label=name, color=colour, linewidth=2)
