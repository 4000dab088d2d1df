"""The 126 entropy values of a suturing trial, against SciPy's cKDTree, NeuroKit2 and EntropyHub."""

import tracemalloc
from collections.abc import Callable
from functools import partial
from itertools import combinations

import EntropyHub
import neurokit2
import numpy as np
from scipy.signal import lfilter
from scipy.spatial import cKDTree

from benchmarks.targets import Targets, best_cpu_s
from halsted.features.entropy import RADII, apen, entropy_features, warm_up
from halsted.features.entropy_ranks import Floats

TRIAL_SAMPLES = 8434  # the mean length in Zia et al. 2018
THREE_HOURS_SAMPLES = 540_000
RNG = np.random.default_rng(2018)


def noise(n: int) -> Floats:
    return RNG.normal(size=(n, 6))


def motion(n: int) -> Floats:
    """Slow movement with occasional jerks, in the steps of a 16-bit accelerometer."""
    smooth: Floats = lfilter([0.03], [1, -1.6, 0.64], RNG.standard_t(4, (n, 6)), axis=0)
    return np.round(smooth * 4096) / 4096


def counts(n: int, channels: int = 6) -> Floats:
    return RNG.poisson(np.linspace(0.5, 8, channels), (n, channels)).astype(np.float64)


def tree_features(samples: Floats, m: int) -> Floats:
    """Each tree is built once and used for all six radii."""

    def omega(a: Floats, b: Floats, radii: Floats, length: int) -> Floats:
        templates, others = (np.lib.stride_tricks.sliding_window_view(x, length) for x in (a, b))
        tree = cKDTree(others)
        matches = [tree.query_ball_point(templates, r, p=np.inf, return_length=True) for r in radii]
        return np.asarray(np.log(np.maximum(matches, 1) / len(others)).mean(axis=1))

    radii = np.array(RADII)
    z_scores = [(x - x.mean()) / x.std() for x in samples.T]
    jobs = [(x, x, radii * x.std()) for x in samples.T] + [
        (a, b, radii) for a, b in combinations(z_scores, 2)
    ]
    return np.concatenate([omega(a, b, r, m) - omega(a, b, r, m + 1) for a, b, r in jobs])


def against_tree(targets: Targets, name: str, samples: Floats, m: int, times: float) -> None:
    expected = []
    tree_s = best_cpu_s(lambda: expected.append(tree_features(samples, m)), 1)
    own_s = best_cpu_s(lambda: entropy_features(samples, m=m), 20)
    error = np.abs(entropy_features(samples, m=m) - expected[0]).max()
    targets.show(f"{name}, m={m}: ms for 126 values", 1e3 * own_s, f"cKDTree {tree_s:.1f} s")
    targets.at_least(f"{name}, m={m}: times cKDTree", tree_s / own_s, times)
    targets.at_most(f"{name}, m={m}: largest difference from cKDTree", error, 1e-9)


def against_packages(targets: Targets, x: Floats, m: int) -> None:
    """One value only: all 126 would take these packages minutes, and neither has the same XApEn."""
    r = 0.2 * x.std()
    own_s = best_cpu_s(lambda: apen(x, m=m), 50)
    peers = {
        "NeuroKit2": partial(neurokit2.entropy_approximate, x, dimension=m, tolerance=r),
        "EntropyHub": partial(EntropyHub.ApEn, x, m=m, r=r),
    }
    for name, peer in peers.items():
        peer_s = best_cpu_s(peer, 2)
        note = f"{1e3 * own_s:.3f} ms against {1e3 * peer_s:.1f}"
        targets.show(f"one ApEn of {len(x)} samples, m={m}: times {name}", peer_s / own_s, note)


def time_ratio(samples: Floats, baseline: Floats) -> float:
    """The two take turns, so that a busy spell slows both."""
    jobs = [partial(entropy_features, each) for each in (samples, baseline)]
    samples_s, baseline_s = np.min([[best_cpu_s(job, 2) for job in jobs] for _ in range(8)], axis=0)
    return float(samples_s / baseline_s)


def peak_mb(job: Callable[[], object]) -> float:
    """What numpy and the kernels allocate. Numba itself is loaded already, and is not counted."""
    tracemalloc.start()
    job()
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak_bytes / 1e6


def main() -> None:
    targets = Targets()
    warm_up()
    for signal in noise, motion:
        name, trial, longer = signal.__name__, signal(TRIAL_SAMPLES), signal(10 * TRIAL_SAMPLES)
        against_tree(targets, name, trial, m=1, times=250)
        targets.at_most(f"{name}: time for ten times the samples", time_ratio(longer, trial), 16)
        targets.at_most(
            f"{name}: MB for ten times the samples", peak_mb(partial(entropy_features, longer)), 100
        )
    against_tree(targets, "motion", motion(TRIAL_SAMPLES), m=2, times=100)
    targets.at_most(
        "tied counts: time over that for noise", time_ratio(counts(TRIAL_SAMPLES), noise(TRIAL_SAMPLES)), 1
    )

    video = partial(entropy_features, counts(4000, 20), cross_radii=(0.2,))
    targets.show("video, 4000 x 20 counts: ms", 1e3 * best_cpu_s(video))
    hours = partial(entropy_features, noise(THREE_HOURS_SAMPLES))
    targets.show("three hours of noise: s", best_cpu_s(hours, 1), f"{peak_mb(hours):.0f} MB")
    for n in 200, TRIAL_SAMPLES:
        for m in 1, 2:
            against_packages(targets, motion(n)[:, 0], m)
    targets.finish()


if __name__ == "__main__":
    main()
