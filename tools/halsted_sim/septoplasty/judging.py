"""How far an analysis is from a simulation's truth."""

import numpy as np
from scipy.spatial.transform import Rotation

from halsted.features.septoplasty import Case
from halsted.trial import Floats
from halsted_sim.septoplasty.operation import Truth
from halsted_sim.septoplasty.tracker import RATE_HZ


def stroke_counts(case: Case, truth: Truth) -> tuple[int, int, int]:
    """Matched, found and true strokes. Two match if they share over half of the time that they cover."""
    parts = [part.strokes for part in case.parts.values()]
    found_s = np.concatenate([np.column_stack([each.start_s, each.end_s]) for each in parts])
    true_s = truth.strokes_s[(np.searchsorted(truth.strokes_s[:, 0], found_s.mean(axis=1)) - 1).clip(0)]
    latest_s, earliest_s = np.maximum(found_s, true_s), np.minimum(found_s, true_s)
    shared = (earliest_s[:, 1] - latest_s[:, 0]) / (latest_s[:, 1] - earliest_s[:, 0])
    return int((shared > 0.5).sum()), len(found_s), len(truth.strokes_s)


def plane_errors(case: Case, truth: Truth) -> tuple[Floats, Floats]:
    """At each sample in use: degrees between the planes, and millimetres between their centres."""
    angles_deg, distances_mm = [], []
    for segment in (segment for part in case.parts.values() for segment in part.segments):
        world, septal = (
            Rotation.from_quat(np.roll(t.quaternion, -1, axis=1)) for t in (segment.world, segment.septal)
        )
        axes, rows = world * septal.inv(), np.rint(segment.time_s * RATE_HZ).astype(int)
        origin_mm = segment.world.tip_mm - axes.apply(segment.septal.tip_mm)
        normal = (truth.axes[rows].inv() * axes).apply([0, 0, 1])
        angles_deg.append(np.degrees(np.arccos(normal[:, 2].clip(-1, 1))))
        distances_mm.append(np.linalg.norm(origin_mm - truth.origin_mm[rows], axis=1))
    return np.concatenate(angles_deg), np.concatenate(distances_mm)
