from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from halsted.features.septoplasty import (
    FAMILIES,
    PIVOT_WINDOW_S,
    NoCalibration,
    NoRegistration,
    OutOfRange,
    Tally,
    Unscorable,
    analyse,
    expert_reference,
    pivot,
    pivot_progress,
    unlike_moments,
)
from halsted.trial import Mark
from halsted_sim.septoplasty import Operation, Surgeon, simulate
from halsted_sim.septoplasty.judging import plane_errors, stroke_counts


@cache
def simulated(**settings):
    return simulate(Operation(**{"seconds": 240, "seed": 100} | settings))


def changed(trial, name, **fields):
    return replace(trial, streams={**trial.streams, name: replace(trial.streams[name], **fields)})


def blanked(trial, name, where):
    stream = trial.streams[name]
    lost = where(stream.time_s)[:, None]
    fields = {
        field: np.where(lost, np.nan, getattr(stream, field)) for field in ("position_mm", "quaternion")
    }
    return changed(trial, name, **fields)


def rows_of(stream, rows):
    return {field: getattr(stream, field)[rows] for field in ("time_s", "position_mm", "quaternion")}


def marked(trial, *marks, without=()):
    return replace(trial, marks=(*(mark for mark in trial.marks if mark.kind not in without), *marks))


def assert_same_features(first, second, rel):
    assert first.parts.keys() == second.parts.keys()
    for surgeon, part in first.parts.items():
        assert part.features == pytest.approx(second.parts[surgeon].features, rel=rel)


def assert_strokes_found(case, truth):
    matched, found, true = stroke_counts(case, truth)
    assert matched >= 0.95 * max(found, true)


@pytest.mark.parametrize("head_sensor", [True, False])
@pytest.mark.parametrize("seed", range(100, 104))
def test_strokes_plane_and_marks_match_the_truth(seed, head_sensor):
    trial, truth = simulated(seed=seed, head_sensor=head_sensor)
    case = analyse(trial)
    assert_strokes_found(case, truth)
    angle_deg, distance_mm = plane_errors(case, truth)
    assert angle_deg.mean() < 3.4
    assert distance_mm.mean() < 7
    for kind in ("in_use", "tip", "side"):
        found, true = ([mark for mark in marks if mark.kind == kind] for marks in (case.marks, truth.marks))
        assert [mark.value for mark in found] == [mark.value for mark in true]
        for a, b in zip(found, true, strict=True):
            assert (a.start_s, a.end_s) == pytest.approx((b.start_s, b.end_s), abs=1)
    for name, tip_mm in case.setups[0].tips.items():
        assert np.linalg.norm(tip_mm - truth.tips_mm[name]) < 0.7


@pytest.mark.parametrize("seed", range(100, 106))
def test_a_compact_case_gives_both_surgeons_every_feature(seed):
    trial, _ = simulated(seconds=48, seed=seed)
    expert, novice = analyse(trial).parts.values()
    assert (expert.surgeon, novice.surgeon, expert.withheld, novice.withheld) == (
        "attending",
        "resident",
        None,
        None,
    )
    assert all(np.isfinite(novice.features[name]) for names in FAMILIES.values() for name in names)
    assert all(expert.features[name] > novice.features[name] for name in ("height_mm", "arc_length_mm"))
    for stream in trial.streams.values():
        assert np.nanpercentile(np.abs(stream.position_mm - [0, 0, -300]), 99) < 250


@pytest.mark.parametrize("head_sensor", [True, False])
def test_moving_the_field_generator_changes_nothing(head_sensor):
    here, _ = simulated(head_sensor=head_sensor)
    there, _ = simulated(head_sensor=head_sensor, generator_turn_deg=(-150, 60, 10), nose_mm=(70, -40, -220))
    assert_same_features(analyse(here), analyse(there), rel=1e-6)


def test_a_head_sensor_takes_out_head_motion():
    still, moving = (analyse(simulated(head_turn_deg=deg, dropouts=False)[0]) for deg in (0, 10))
    assert_same_features(still, moving, rel=0.01)


def test_the_head_is_estimated_while_its_sensor_is_lost():
    trial, truth = simulated()
    case = analyse(blanked(trial, "head", lambda time_s: (time_s > 40) & (time_s < 200)))
    assert_strokes_found(case, truth)
    assert plane_errors(case, truth)[1].mean() < 3.5


def test_a_circle_without_the_head_sensor_does_not_rely_on_it():
    trial, truth = simulated()
    case = analyse(blanked(trial, "head", lambda time_s: time_s < 20))
    assert_strokes_found(case, truth)
    assert "head motion is estimated" in case.notes[0]


def test_segments_are_regular_and_free_of_wild_frames():
    trial, truth = simulated()
    gap = blanked(trial, "cottle", lambda time_s: (time_s > 25) & (time_s < 26))
    for part in analyse(gap).parts.values():
        for segment in part.segments:
            assert np.diff(segment.time_s) == pytest.approx(1 / 40)
            assert not segment.time_s[0] < 25.5 < segment.time_s[-1]
            assert np.abs(np.diff(segment.septal.quaternion, axis=0)).max() < 0.1
            error_mm = segment.septal.tip_mm - truth.tip_mm[np.rint(segment.time_s * 40).astype(int)]
            assert np.linalg.norm(error_mm, axis=1).max() < 8
            assert segment.septal.direction[:, 0].min() > 0
        for start_s, end_s, number in zip(
            part.strokes.start_s, part.strokes.end_s, part.strokes.segment, strict=True
        ):
            assert part.segments[number].time_s[0] < start_s < end_s < part.segments[number].time_s[-1]


def test_a_slower_tracker_with_lost_frames_gives_the_same_strokes():
    trial, truth = simulated(noise_mm=0.3)
    for name, stream in trial.streams.items():
        rows = np.arange(0, len(stream), 2)
        trial = changed(trial, name, rate_hz=20, **rows_of(stream, rows[rows % 94 > 0]))
    assert_strokes_found(analyse(trial), truth)


def test_a_repeated_circle_mends_a_slipped_head_sensor():
    trial, truth = simulated(second_circle=True)
    first, second = (mark for mark in trial.marks if mark.kind == "registration")
    head = trial.streams["head"]
    slip_mm = Rotation.from_quat(np.roll(np.nan_to_num(head.quaternion, nan=1), -1, axis=1)).apply([12, 9, 0])
    slipped = changed(
        trial, "head", position_mm=head.position_mm + slip_mm * (head.time_s > second.start_s - 1)[:, None]
    )
    assert plane_errors(analyse(slipped), truth)[1].mean() < 2
    assert plane_errors(analyse(marked(slipped, first, without=["registration"])), truth)[1].mean() > 5


def test_a_late_circle_serves_what_came_before_and_a_poor_one_is_passed_over():
    trial, truth = simulated(second_circle=True)
    first, second = (mark for mark in trial.marks if mark.kind == "registration")
    case = analyse(marked(trial, replace(first, end_s=first.start_s + 1.5), second, without=["registration"]))
    assert_strokes_found(case, truth)
    assert "Left out the registration at 10 s" in case.notes[0]


def test_pivots_may_come_last_or_from_a_file():
    trial, truth = simulated()
    late = marked(
        trial,
        *(replace(m, start_s=m.start_s + 240, end_s=m.end_s + 240) for m in trial.marks[:2]),
        without=["pivot"],
    )
    for name, stream in trial.streams.items():
        late = changed(
            late, name, **rows_of(stream, np.r_[400 : len(stream), :400]) | {"time_s": stream.time_s + 10}
        )
    assert_strokes_found(analyse(late), truth)
    assert_strokes_found(analyse(marked(trial, without=["pivot"]), truth.tips_mm), truth)


def test_one_end_pivoted_twice_counts_once():
    trial, _ = simulated()
    one = next(mark for mark in trial.marks if (mark.kind, mark.value) == ("pivot", "1"))
    case = analyse(marked(trial, one, replace(one, value="2"), without=["pivot"]))
    assert "same end" in case.notes[0]
    assert {segment.tip for part in case.parts.values() for segment in part.segments} == {"1"}


def test_marks_outrank_detection():
    trial, _ = simulated(seconds=48, dropouts=False)
    side = analyse(trial).parts["attending"].segments[0].side
    other = "left" if side == "right" else "right"
    marks = Mark("in_use", 18, 29), Mark("side", 22, 24, other), Mark("surgeon", 26, np.inf, "fellow")
    case = analyse(marked(trial, *marks, Mark("tip", 28, 29, "2"), without=["surgeon"]))
    found = [(who, s.time_s[0], s.side, s.tip) for who, part in case.parts.items() for s in part.segments]
    assert found[:4] == [
        ("attending", 18, side, "1"),
        ("attending", 22, other, "1"),
        ("attending", 24, side, "1"),
        ("fellow", 26, side, "1"),
    ]
    assert [(start_s, tip) for _, start_s, _, tip in found[4:]] == [(28, "2")]


def test_the_detected_marks_reproduce_the_result():
    trial, _ = simulated()
    case = analyse(trial)
    assert_same_features(case, analyse(marked(trial, *case.marks)), rel=1e-9)


def test_the_papers_variants():
    trial, truth = simulated()
    case = analyse(trial, paper=True)
    matched, _, true = stroke_counts(case, truth)
    assert matched > 0.8 * true
    assert case.parts["resident"].distributions["relative_angle_rad"].min() < 0


@pytest.mark.parametrize(
    ("spoil", "error", "words"),
    [
        (lambda t: marked(t, without=["pivot"]), NoCalibration, "No tip was calibrated"),
        (lambda t: marked(t, Mark("pivot", 0, 0.1, "1"), without=["pivot"]), NoCalibration, "Only 4 poses"),
        (lambda t: changed(t, "cottle", details={"dof": 5}), NoCalibration, "6-DOF"),
        (lambda t: marked(t, without=["registration"]), NoRegistration, "not registered"),
        (
            lambda t: marked(t, Mark("registration", 900, 905), without=["registration"]),
            NoRegistration,
            "not tracked",
        ),
        (lambda t: blanked(t, "cottle", lambda s: s >= 0), OutOfRange, "never tracked"),
        (lambda t: blanked(t, "cottle", lambda s: s > 25), OutOfRange, "out of the tracker's range"),
        (lambda t: blanked(t, "cottle", lambda s: s > 15.5), OutOfRange, "out of the tracker's range"),
        (lambda t: blanked(t, "cottle", lambda s: (s > 16) & (s % 3 > 1)), OutOfRange, r"range 6\d%"),
        (lambda t: replace(t, streams={}), Unscorable, "cottle"),
        (lambda t: marked(t, Mark("side", 1, 2, "up")), Unscorable, "left or right"),
        (lambda t: marked(t, Mark("in_use", 2, 1)), Unscorable, "ends before"),
    ],
)
def test_a_case_that_cannot_be_scored_says_why(spoil, error, words):
    with pytest.raises(error, match=words):
        analyse(spoil(simulated()[0]))


def test_a_tool_on_a_distant_tray_is_not_out_of_range():
    trial, truth = simulated()
    end_s = next(mark.end_s for mark in truth.marks if mark.kind == "in_use")
    attending, resident = analyse(blanked(trial, "cottle", lambda time_s: time_s > end_s + 1)).parts.values()
    assert attending.withheld is None
    assert "No strokes" in resident.withheld
    assert resident.features["strokes"] == len(resident.timeline.start_s) == 0


def test_one_surgeons_lost_tool_does_not_fail_the_other():
    trial, _ = simulated()
    attending, resident = analyse(blanked(trial, "cottle", lambda s: (s > 130) & (s % 3 > 1))).parts.values()
    assert attending.withheld is None
    assert "out of the tracker's range" in resident.withheld


def test_the_moments_fall_where_a_novice_had_the_tool():
    experts = [
        analyse(simulated(surgeons=(Surgeon(f"e{i}", 0.9),), seed=i)[0]).parts[f"e{i}"] for i in range(4)
    ]
    reference = expert_reference(part.timeline for part in experts)
    trial, _ = simulated(surgeons=(Surgeon("e1", 0.9), Surgeon("n", 0.0), Surgeon("e2", 0.9)))
    novice = next(mark for mark in trial.marks if mark.value == "n")
    (part,) = analyse(marked(trial, without=["surgeon"])).parts.values()
    moments = sorted(unlike_moments(part.timeline, reference), key=lambda moment: moment.start_s)
    assert len(moments) == 3
    assert all(novice.start_s < (m.start_s + m.end_s) / 2 < novice.end_s for m in moments)
    assert moments[0].end_s <= moments[1].start_s
    assert (
        unlike_moments(part.timeline, {name: (median, 1e3) for name, (median, _) in reference.items()}) == []
    )


@pytest.mark.parametrize("head_sensor", [True, False])
def test_the_running_tally_keeps_up_with_the_final_result(head_sensor):
    trial, _ = simulated(surgeons=(Surgeon("a", 0.6),), head_sensor=head_sensor)
    case, tally = analyse(trial), Tally()
    tally.skip_to(16)
    for end in range(0, 240 * 40 + 1, 40):
        so_far = {
            name: replace(stream, **rows_of(stream, slice(end))) for name, stream in trial.streams.items()
        }
        tally.update(so_far["cottle"], so_far.get("head"), case.setups[0].tips, case.setups[0].registration)
    assert tally.strokes == pytest.approx(case.parts["a"].features["strokes"], rel=0.02)
    assert tally.area_mm2 == pytest.approx(case.parts["a"].features["area_mm2"], rel=0.05)


def test_guidance_alone_finds_both_pivots_and_nothing_else():
    trial, truth = simulated(seconds=48)
    cottle, found = trial.streams["cottle"], set()
    for end in range(10, len(cottle), 10):
        rows = slice(max(0, end - round(PIVOT_WINDOW_S * 40)), end)
        poses = cottle.position_mm[rows], cottle.quaternion[rows]
        if pivot_progress(*poses).done:
            tip_mm = pivot(*poses).tip_mm
            found.add(
                next((n for n, mm in truth.tips_mm.items() if np.linalg.norm(mm - tip_mm) < 1), "wrong")
            )
    assert found == {"1", "2"}


@pytest.mark.parametrize("seed", range(20))
def test_any_pattern_of_losses_gives_a_case_or_a_reason(seed):
    rng, (trial, _) = np.random.default_rng(seed), simulated(seconds=48)
    for name in trial.streams:
        every_s, share, after_s = rng.choice([0.07, 0.5, 3, 20]), rng.random(), rng.choice([0, 16, 16])
        trial = blanked(trial, name, lambda s: (s >= after_s) & (s / every_s % 1 < share))  # noqa: B023
    try:
        parts = analyse(trial).parts.values()
    except Unscorable:
        return
    for part in parts:
        assert np.isfinite(list(part.features.values())).all()
        assert part.withheld or all(name in part.features for names in FAMILIES.values() for name in names)


def test_one_mark_of_use_may_cover_both_sides():
    trial, truth = simulated(seconds=900)
    case = analyse(marked(trial, Mark("in_use", 16, np.inf), without=["surgeon"]))
    matched, _, true = stroke_counts(case, truth)
    assert matched > 0.95 * true
