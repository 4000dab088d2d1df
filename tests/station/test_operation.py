"""A simulated septoplasty on the station."""

import json
from dataclasses import replace

import numpy as np
import pytest

import halsted
from commands import halsted_json
from halsted.recording.save import save
from halsted.scoring.guidance import judge, pivot_during
from halsted.scoring.parts import detected_marks, parts_of
from halsted.scoring.score import score
from halsted.station.guide import BEEPS, STEPS, Guide
from halsted_sim.bench import Scene, running_bench
from halsted_sim.demo import is_ready, running_station_process
from halsted_sim.septoplasty import Operation, simulate
from lab_bench import open_lab


def until(stream, end_s):
    kept = stream.time_s <= end_s
    return replace(stream, **{k: v[kept] for k, v in vars(stream).items() if isinstance(v, np.ndarray)})


def guided(trial, every_s=0.5):
    """The marks and beeps of a calibration that is followed through the trial's first 20 s."""
    guide, marks, beeps, pivots = Guide(STEPS, 0), [], [], {}
    for now_s in np.arange(every_s, 20, every_s):
        if guide.steps:
            tool, head = until(trial.streams["cottle"], now_s), trial.streams.get("head")
            seen = judge(guide.steps[0], guide.since_s, tool, head and until(head, now_s), pivots)
            mark, count = guide.follow(seen, now_s)
            beeps += [count] if count else []
            marks += [mark] if mark else []
            if mark and mark.kind == "pivot":
                pivots[mark.value] = pivot_during(tool, mark.start_s, mark.end_s)
    return marks, beeps


@pytest.mark.parametrize(
    ("seed", "head_sensor", "every_s"), [(1, True, 0.25), (2, False, 0.5), (3, True, 1.5)]
)
def test_guided_calibration_is_as_good_as_marking_it_by_hand(seed, head_sensor, every_s):
    trial, _ = simulate(Operation(seed=seed, head_sensor=head_sensor))
    marks, beeps = guided(trial, every_s)
    assert beeps == [BEEPS["step done"], BEEPS["step done"], BEEPS["all done"]]
    turns = [mark for mark in trial.marks if mark.kind == "surgeon"]
    for ours, marked in zip(parts_of(replace(trial, marks=(*marks, *turns))), parts_of(trial), strict=True):
        assert len(ours.surgeon.strokes) == pytest.approx(len(marked.surgeon.strokes), abs=1)
        assert ours.surgeon.features["height_mm"] == pytest.approx(
            marked.surgeon.features["height_mm"], rel=0.1
        )


def test_a_poor_circle_is_refused_at_once():
    trial, _ = simulate(Operation(head_turn_deg=0))
    (circle,) = (mark for mark in trial.marks if mark.kind == "registration")
    tool = trial.streams["cottle"]
    during = (tool.time_s > circle.start_s) & (tool.time_s < circle.end_s)
    centre_mm = tool.position_mm[during].mean(axis=0)
    tool.position_mm[during] = centre_mm + 2.3 * (tool.position_mm[during] - centre_mm)
    marks, beeps = guided(trial)
    assert ([mark.kind for mark in marks], beeps[2]) == (["pivot", "pivot"], BEEPS["refused"])


@pytest.mark.parametrize(
    ("missing", "reason"),
    [
        ("pivot", "No tip was calibrated"),
        ("registration", "not registered"),
        ("poses", "range"),
        ("strokes", "strokes"),
    ],
)
def test_each_surgeon_hears_why_there_is_no_grade(missing, reason):
    trial, _ = simulate(Operation())
    tool = trial.streams["cottle"]
    if missing == "poses":
        tool.position_mm[(tool.time_s > 17) & (tool.time_s % 2 > 0.5)] = np.nan
    if missing == "strokes":
        tool.position_mm[700:], tool.quaternion[700:] = tool.position_mm[700], tool.quaternion[700]
    results = score(replace(trial, marks=tuple(mark for mark in trial.marks if mark.kind != missing)), None)
    assert [result.participant for result in results] == ["attending", "resident"]
    assert all(reason in result.withheld[0].reason and result.measurements for result in results)


def test_a_tip_from_a_file_is_used_only_where_it_is_put(tmp_path):
    trial, truth = simulate(Operation())
    tool = trial.streams["cottle"]
    save(replace(trial, marks=tuple(mark for mark in trial.marks if mark.kind != "pivot")), tmp_path / "case")
    assert "No tip" in parts_of(halsted.load(tmp_path / "case"))[0].problem
    for mark in trial.marks[:2]:
        rows = (tool.time_s > mark.start_s) & (tool.time_s < mark.end_s)
        np.savetxt(tmp_path / "poses.txt", np.hstack([tool.position_mm[rows], tool.quaternion[rows]]))
        fit = halsted_json(
            "calibrate", "pivot", tmp_path / "poses.txt", "--into", tmp_path / "case", "--tip", mark.value
        )
        assert fit["tip_mm"] == pytest.approx(truth.tips_mm[mark.value], abs=1)
    assert [part.problem for part in parts_of(halsted.load(tmp_path / "case"))] == [None, None]
    assert len(halsted_json("score", tmp_path / "case")["results"]) == 2
    assert {"in_use", "tip", "side"} < {mark.kind for mark in detected_marks(halsted.load(tmp_path / "case"))}


def test_least_squares_gives_the_known_tips_of_real_tools(real_data):
    folder = real_data / "pivot"
    fit = halsted_json("calibrate", "pivot", folder / "sksurgery", "--least-squares")
    assert fit["tip_mm"] == pytest.approx([-14.473, 394.634, -7.407], abs=0.1)
    assert fit["rms_mm"] == pytest.approx(1.761 * 3**0.5, abs=0.01)


def test_a_tip_is_calibrated_live_and_hands_free(tmp_path):
    trial, truth = simulate(Operation())
    pivoting = until(trial.streams["cottle"], 4.6).since(1.0)
    with running_bench(tmp_path, Scene([], [pivoting], None)) as bench:
        fit = halsted_json("calibrate", "pivot", "--config", bench.station_file)
        beeps = [command[:6] for command in bench.aurora.commands if command.startswith(b"BEEP")]
    assert fit["tip_mm"] == pytest.approx(truth.tips_mm["2"], abs=1)
    assert beeps[0] == b"BEEP:1"


def test_a_case_outlives_a_power_cut_and_can_be_corrected(tmp_path, mosquitto):
    trial, _ = simulate(Operation(seconds=60))
    with open_lab(tmp_path, Scene([], list(trial.streams.values()), None), mosquitto) as lab:

        def strokes_reach(count):
            return lab.subscriber.next("live", lambda live: live["measurements"]["strokes"]["value"] >= count)

        with running_station_process(lab.bench.station_file) as process:
            lab.status(is_ready)
            case = lab.start(task="septoplasty", participant="first")
            lab.bench.rewind_poses()
            lab.ask("calibrate")
            assert "left or right" in lab.ask("mark", kind="side", value="up")["error"]
            lab.ask("mark", kind="surgeon", value="second")
            before = strokes_reach(3)
            process.kill()
        assert [command[:6] for command in lab.bench.aurora.commands if command.startswith(b"BEEP")] == [
            b"BEEP:1", b"BEEP:2", b"BEEP:2", b"BEEP:3",
        ]  # fmt: skip

        open_case = tmp_path / "data" / "open-case.json"
        open_case.write_text(json.dumps(json.loads(open_case.read_text()) | {"boot_id": "an earlier boot"}))
        with running_station_process(lab.bench.station_file):
            status = lab.status(lambda status: status["resumed"] and status["ready"])
            assert (status["recording"], status["marks"]) == (case, {"surgeon": "second"})
            after = strokes_reach(len(before["graph_mm"]) + 8)
            assert (after["participant"], after["graph_mm"][0]) == (
                "second",
                pytest.approx(before["graph_mm"][0], abs=1),
            )
            lab.ask("stop")
            result = lab.result(case)
            assert result["participant"] == "second"
            assert result["measurements"]["strokes"]["value"] >= len(after["graph_mm"]) - 1
            assert "restarted" in result["notes"][0]

            marks = json.loads((lab.folder(case) / "marks.json").read_text())["marks"]
            corrected = [mark | {"value": "third"} if mark["kind"] == "surgeon" else mark for mark in marks]
            assert lab.ask("rescore", recording=case, marks=corrected)["ok"]
            third, second = lab.result(case), lab.result(case)
            assert (third["participant"], third["revision"], third["measurements"]) == (
                "third",
                2,
                result["measurements"],
            )
            assert (second["participant"], second["revision"], second["retracted"]) == ("second", 2, True)

            # The next case inherits nothing.
            unprepared = lab.start(task="septoplasty", participant="next", seconds=1)
            assert "No tip was calibrated" in lab.result(unprepared)["withheld"][0]["reason"]


def test_without_a_head_sensor_the_work_shows_which_tip_drew_the_circle():
    trial, truth = simulate(Operation(seed=2, head_sensor=False))
    unpivoted = replace(trial, marks=trial.marks[2:])
    for order in ("12", "21"):
        (part, _) = parts_of(
            replace(
                unpivoted, tips_mm={name: truth.tips_mm[tip] for name, tip in zip("12", order, strict=True)}
            )
        )
        assert len(part.surgeon.strokes) == len(parts_of(trial)[0].surgeon.strokes) > 10
