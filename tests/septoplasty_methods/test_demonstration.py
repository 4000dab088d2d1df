from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from halsted.features.septoplasty import analyse, expert_reference
from halsted.scoring.bundle import read_bundle
from halsted.scoring.moments import moments
from halsted.scoring.score import score
from halsted_sim.septoplasty import Operation, Surgeon, simulate
from halsted_sim.septoplasty.cohort import TARGET


@pytest.fixture(scope="module")
def bundle():
    return read_bundle(Path(__file__).parents[2] / "models" / "septoplasty-simulated.halsted")


def graded(operation, bundle):
    results = score(simulate(operation)[0], bundle)
    assert [result.withheld for result in results] == [[]] * len(results)
    return {result.participant: result for result in results}


@pytest.mark.parametrize(("seconds", "head_sensor"), [(45, True), (48, True), (300, False), (3 * 3600, True)])
def test_it_grades_both_surgeons_of_a_case_of_any_length(bundle, seconds, head_sensor):
    results = graded(Operation(seconds=seconds, head_sensor=head_sensor), bundle)
    labels = {name: result.grades[TARGET].label for name, result in results.items()}
    assert labels == {"attending": "expert", "resident": "novice"}


def test_it_knows_parts_as_long_as_a_whole_case_and_refuses_real_ones(bundle):
    assert 2 * bundle.manifest.duration_s[1] > 3 * 3600
    for result in score(replace(simulate(Operation())[0], simulated=False), bundle):
        assert [withheld.code for withheld in result.withheld] == ["simulated_model"]


def test_a_novices_moments_lie_in_their_own_turn_in_order(bundle):
    found = graded(Operation(seconds=300), bundle)["resident"].moments
    times_s = [time_s for moment in found for time_s in (moment.start_s, moment.end_s)]
    assert len(found) == 3
    assert times_s == sorted(times_s)
    assert 150 < times_s[0] < times_s[-1] < 300


def test_every_kind_of_moment_has_a_sentence_that_passes_no_judgement():
    part = analyse(simulate(Operation(surgeons=(Surgeon("a", 0.5),), seconds=120))[0]).parts["a"]
    texts = {}
    for name, (median, spread) in expert_reference([part.timeline]).items():
        texts[name] = moments(part, {name: (2 * median, spread / 100)})[0].text
        assert not any(word in texts[name] for word in ("better", "worse", "too", "should", "e+", "e-0"))
    assert len(set(texts.values())) == 9
    (moment, *_) = moments(part, {"relative_angle_rad": (np.pi, 0.01)})
    assert moment.text.endswith("The experts' usual figure is 180 degrees.")
    assert moments(part, {}) == moments(part, {"height_mm": (5, 100)}) == []
