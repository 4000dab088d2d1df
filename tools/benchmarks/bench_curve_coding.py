"""Curve-code dictionaries for a study the size of the second paper's, and each method on a long case."""

import itertools
from difflib import SequenceMatcher

import numpy as np
from hmmlearn.hmm import GMMHMM

from benchmarks.targets import Targets, best_cpu_s
from halsted.features.septoplasty import Part, analyse
from halsted.features.septoplasty_methods.curve_code import ALPHABETS, Letters, encode
from halsted.features.septoplasty_methods.hmm import observe
from halsted.features.septoplasty_methods.motifs import common_motifs, dictionaries, presence
from halsted.features.septoplasty_methods.paths import View
from halsted.features.septoplasty_methods.profiles import SIGNAL_FEATURES, STROKE_FEATURES, profile
from halsted_lab.septoplasty.baum_welch import fit_hmm
from halsted_sim.septoplasty import Operation, Surgeon, simulate

CASES, PEOPLE = 86, 14
VIEW = View()


def simulated(seed: int, seconds: float) -> Part:
    surgeon = Surgeon(f"surgeon-{seed % PEOPLE}", 0.15 + 0.7 * (seed % 2))
    trial, _ = simulate(Operation(surgeons=(surgeon,), seconds=seconds, seed=8000 + seed))
    return analyse(trial).parts[surgeon.name]


def coded(part: Part, alphabet: int) -> Letters:
    return encode(map(VIEW.smooth_mm, part.segments), alphabet)


def build(strings: list[Letters]) -> Letters:
    people = np.arange(len(strings)) % PEOPLE
    motifs = common_motifs(strings, people)
    dictionaries(presence(strings, motifs), people % 2 == np.arange(2)[:, None], people, motifs)
    return motifs


def study(targets: Targets) -> Letters:
    strings: dict[int, list[Letters]] = {alphabet: [] for alphabet in ALPHABETS}
    coding_s = dict.fromkeys(ALPHABETS, 0.0)
    for seed, minutes in enumerate(np.random.default_rng(0).uniform(20, 60, CASES)):
        part = simulated(seed, 60 * minutes)
        for alphabet in ALPHABETS:
            strings[alphabet].append(coded(part, alphabet))
            coding_s[alphabet] += best_cpu_s(lambda: coded(part, alphabet), 1)  # noqa: B023
    for alphabet, own in strings.items():
        name = f"{CASES} cases of 20-60 min, {alphabet} letters"
        building_s, eighth_s = (best_cpu_s(lambda: build(own[:n]), 3) for n in (CASES, CASES // 8))  # noqa: B023
        targets.show(f"{name}: millions of letters", sum(map(len, own)) / 1e6)
        targets.at_most(f"{name}: coding and dictionaries, s", coding_s[alphabet] + building_s, 10)
        targets.at_most(f"{name}: times the time of an eighth of them", building_s / eighth_s, 12)

    # The plain way compares every pair in a class. One pair of short excerpts is all that there is time for.
    a, b = (bytes(string[:3000]) for string in strings[19][:2])
    pair_s = best_cpu_s(lambda: SequenceMatcher(None, a, b, autojunk=False).find_longest_match(), 1)
    pairs = sum(1 for i, j in itertools.combinations(range(CASES), 2) if i % 2 == j % 2)
    excerpts_s = best_cpu_s(lambda: build([string[:3000] for string in strings[19]]))
    targets.at_least(
        "3000 letters each: times faster than difflib on each pair", pairs * pair_s / excerpts_s, 100
    )
    return build(strings[19])


def long_case(targets: Targets, motifs: Letters) -> None:
    part = simulated(CASES, 3 * 3600)
    seen = observe(part.segments, VIEW, "velocity", False)
    model = fit_hmm([seen], 20, 20)
    jobs = {
        "strokes": lambda: [profile(part, feature, VIEW) for feature in STROKE_FEATURES],
        "profiles": lambda: [profile(part, feature, VIEW) for feature in SIGNAL_FEATURES],
        "curve coding": lambda: presence([coded(part, 19)], motifs),
        "two HMMs of 20 x 20": lambda: [
            model.likelihood_per_frame(observe(part.segments, VIEW, "velocity", False)) for _ in range(2)
        ],
    }
    for name, job in jobs.items():
        targets.at_most(f"3 h, after the analysis: {name}, s", best_cpu_s(job), 0.25)

    model, lengths = fit_hmm([seen], 8, 3), np.diff(seen.ends, prepend=0)
    peer = GMMHMM(8, 3, covariance_type="diag")
    peer.startprob_, peer.transmat_, peer.weights_, peer.means_, peer.covars_ = vars(model).values()
    peer_s = best_cpu_s(lambda: peer.score(seen.frames, lengths))
    targets.at_least(
        "HMM likelihood: times faster than hmmlearn",
        peer_s / best_cpu_s(lambda: model.likelihood_per_frame(seen)),
        10,
    )


def main() -> None:
    targets = Targets()
    long_case(targets, study(targets))
    targets.finish()


if __name__ == "__main__":
    main()
