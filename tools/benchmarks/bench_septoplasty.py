"""Septoplasty against a simulation's truth, on other seeds than the tests', and the cost of a long case."""

import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial import ConvexHull

from benchmarks.targets import Targets, best_cpu_s
from halsted.features.septoplasty import Case, Tally, analyse, pivot_progress, register
from halsted.features.septoplasty.hull import Hull
from halsted.trial import Mark, PoseStream, Trial
from halsted_sim.septoplasty import Operation, Surgeon, simulate
from halsted_sim.septoplasty.judging import plane_errors, stroke_counts

SEEDS = range(12_000, 12_040)
LONG_S = 3 * 3600


def operation(seed: int) -> Operation:
    surgeons = (
        Surgeon(f"novice-{seed}", 0.0),
        Surgeon(f"other-{seed}", np.random.default_rng(seed).uniform(0.3, 1)),
    )
    return Operation(surgeons=surgeons, seconds=600, seed=seed)


def accuracy(targets: Targets, head_sensor: bool) -> None:
    counts, errors = np.zeros(3), []
    for seed in SEEDS:
        trial, truth = simulate(replace(operation(seed), head_sensor=head_sensor))
        case = analyse(trial)
        counts += stroke_counts(case, truth)
        errors.append([each.mean() for each in plane_errors(case, truth)])
    name = "head sensor" if head_sensor else "no head sensor"
    targets.at_least(f"{name}: stroke precision, %", 100 * counts[0] / counts[1], 95)
    targets.at_least(f"{name}: stroke recall, %", 100 * counts[0] / counts[2], 95)
    (angle_deg, distance_mm), (worst_deg, worst_mm) = np.mean(errors, axis=0), np.max(errors, axis=0)
    targets.at_most(f"{name}: plane's mean error, degrees (the aim is 1.7)", angle_deg, 3.4)
    targets.at_most(f"{name}: mean error of its centre, mm (the aim is 3.5)", distance_mm, 7)
    targets.show(f"{name}: worst case's mean, degrees", worst_deg)
    targets.show(f"{name}: worst case's mean, mm", worst_mm)


def largest_change_percent(first: Operation, second: Operation) -> float:
    a, b = (
        np.array(
            [value for part in analyse(simulate(each)[0]).parts.values() for value in part.features.values()]
        )
        for each in (first, second)
    )
    return float(100 * np.max(np.abs(a - b) / np.maximum(np.maximum(a, b), 1e-12)))


def invariance(targets: Targets) -> None:
    cases = [operation(seed) for seed in SEEDS[:20]]
    moved = [
        largest_change_percent(each, replace(each, generator_turn_deg=(170, 0, -40), nose_mm=(60, 50, -200)))
        for each in cases
    ]
    targets.at_most("largest change of a feature: generator moved, %", max(moved), 1e-4)
    cases = [replace(each, dropouts=False) for each in cases]
    turned = [largest_change_percent(each, replace(each, head_turn_deg=0)) for each in cases]
    targets.at_most("largest change of a feature: head moving, with its sensor, %", max(turned), 1)


def peak_mb(trial: Trial) -> float:
    tracemalloc.start()
    analyse(trial)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def stroke_count(case: Case) -> int:
    return sum(len(part.strokes) for part in case.parts.values())


def cost(targets: Targets) -> None:
    long, short = (simulate(replace(operation(SEEDS[0]), seconds=s))[0] for s in (LONG_S, LONG_S / 10))
    long_s, short_s = (best_cpu_s(partial(analyse, trial), 3) for trial in (long, short))
    case = analyse(long)
    targets.at_most("3 h: analysis, s", long_s, 1)
    targets.at_most("3 h: memory beyond the recording, MB", peak_mb(long), 150)
    unbroken = replace(long, marks=(*long.marks[:3], Mark("in_use", 0, np.inf), Mark("tip", 0, np.inf, "1")))
    targets.show("3 h marked as one unbroken bout: memory, MB", peak_mb(unbroken))
    tenfold = 10 * (long_s / stroke_count(case)) / (short_s / stroke_count(analyse(short)))
    targets.at_most("ten times the strokes: times the time", tenfold, 15)

    points = np.concatenate([part.graph.vertex_mm for part in case.parts.values()])[:2000]

    def grow() -> list[float]:
        hull = Hull()
        return [hull.add(x, y) for x, y in points.tolist()]

    anew_s = best_cpu_s(lambda: [ConvexHull(points[:end]).volume for end in range(3, len(points) + 1)], 1)
    targets.at_least("2000 strokes: times faster than Qhull at each stroke", anew_s / best_cpu_s(grow), 20)

    streams, setup = long.streams_of(PoseStream), case.setups[0]
    cottle, head, circle = streams["cottle"], streams["head"], long.marks[2]
    live = {
        "tally, at 3 h": lambda: Tally().update(cottle, head, setup.tips, setup.registration),
        "registration": lambda: register(cottle, head, setup.tips, circle.start_s, circle.end_s),
        "pivot guidance": lambda: pivot_progress(cottle.position_mm[40:160], cottle.quaternion[40:160]),
    }
    for name, job in live.items():
        targets.at_most(f"live: {name}, ms", 1000 * best_cpu_s(job), 20)


def main() -> None:
    targets = Targets()
    accuracy(targets, head_sensor=True)
    accuracy(targets, head_sensor=False)
    invariance(targets)
    cost(targets)
    targets.finish()


if __name__ == "__main__":
    main()
