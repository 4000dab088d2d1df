"""`evaluate`, `train` and `report` on small simulated studies."""

import csv
import re
import shutil
import signal
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import (
    balanced_accuracy_score,
    cohen_kappa_score,
    confusion_matrix,
    precision_recall_fscore_support,
)

from commands import HALSTED, halsted_json, reported
from halsted.errors import InputError
from halsted.recording.ratings import Rating, save_rating
from halsted.recording.save import save
from halsted.scoring.bundle import read_bundle
from halsted.scoring.every_feature import every_feature
from halsted.scoring.score import score
from halsted.trial import Trial
from halsted_lab import dataset, evaluation
from halsted_lab.study import read_study
from halsted_sim.septoplasty import cohort, simulate
from halsted_sim.septoplasty.operation import Operation
from halsted_sim.septoplasty.surgeon import Surgeon
from halsted_sim.trainee import Performance

SKILLS = np.linspace(0.05, 0.95, 9)


def tracked(skill, person, attempt=0):
    """Only a tracker, and the less skilled take longer."""
    performance = Performance(
        "suturing", skill, round(24 - 12 * skill) + attempt, person=person, attempt=attempt
    )
    return Trial(streams={"left": performance.pose(30), "right": performance.pose(40)})


def worn(skill, person, attempt=0):
    streams = Performance("knot-tying", skill, 40, person=person, attempt=attempt).accel()
    return Trial(streams={"accel": streams["dominant_wrist"]})


def write_study(folder, make):
    rows = [["recording", "participant", "level", "grs"]]
    for person, skill in enumerate(SKILLS):
        for attempt in range(2):
            save(make(skill, person, attempt), folder / f"t{person}-{attempt}")
            rows.append(
                [f"t{person}-{attempt}", f"who{person}", "NIE"[person // 3], round(6 + 24 * skill) + attempt]
            )
    with (folder / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder, "--labels", folder / "labels.csv"


@pytest.fixture(scope="module")
def poses(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("poses"), tracked)


@pytest.fixture(scope="module")
def wrists(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("wrists"), worn)


def test_the_figures_are_those_of_the_listed_predictions(poses):
    found = halsted_json("evaluate", *poses, "--target", "level")
    pairs = [[row[key] for row in found["predictions"]] for key in ("rated", "predicted")]
    assert (found["classes"], found["beats_baseline"], found["people"]) == (["N", "I", "E"], True, 9)
    assert found["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(*pairs))
    assert found["confusion"] == confusion_matrix(*pairs, labels=found["classes"]).tolist()
    precision, recall, *_ = precision_recall_fscore_support(*pairs, labels=found["classes"])
    assert [list(one.values()) for one in found["per_class"].values()] == np.c_[precision, recall].tolist()
    assert found["interval"][0] <= found["balanced_accuracy"] <= found["interval"][1]
    assert found["duration_alone"]["balanced_accuracy"] > 0.5


def test_a_number_is_regressed_from_poses_alone(poses, tmp_path):
    found = reported("train", *poses, "--target", "grs", "--out", tmp_path / "m.halsted")
    assert (found["spearman"] > 0.8, found["mae"] < 3, found["beats_baseline"]) == (True, True, True)
    (result,) = score(tracked(0.6, person=99), read_bundle(tmp_path / "m.halsted"))
    grade = result.grades["grs"]
    assert grade.interval[0] < grade.value < grade.interval[1]
    assert grade.value == pytest.approx(6 + 24 * 0.6, abs=4)
    assert result.references["time_s"].better == "lower"
    assert not re.search(r'(src|href)="(?!data:)', (tmp_path / "m.html").read_text())


def test_a_lone_sensor_is_graded_under_any_name(wrists, tmp_path):
    reported("train", *wrists, "--target", "level", "--out", tmp_path / "m.halsted")
    bundle, trial = read_bundle(tmp_path / "m.halsted"), worn(0.05, person=99)
    (unnamed,) = score(trial, bundle)
    (named,) = score(replace(trial, streams={"wrist": trial.streams["accel"]}), bundle)
    assert (named.grades, named.grades["level"].label) == (unnamed.grades, "N")
    assert named.references["wrist.sparc"] == unnamed.references["accel.sparc"]


def test_the_papers_protocol_flatters_labels_that_mean_nothing(wrists, tmp_path):
    rows = (
        f"t{person}-{attempt},who{person},{'ab'[person % 2]}" for person in range(9) for attempt in range(2)
    )
    (tmp_path / "coin.csv").write_text("\n".join(["recording,participant,coin", *rows]))
    options = "--target", "coin", "--method", "entropy", "--protocol", "paper"
    found = reported("evaluate", wrists[0], "--labels", tmp_path / "coin.csv", *options)
    assert found["accuracy"] > 0.85 > 0.7 > found["honest"]["accuracy"]
    assert (found["optimistic"], found["beats_baseline"]) == (True, False)


def test_the_report_compares_the_first_papers_experiments(wrists, tmp_path):
    header, *rows = wrists[2].read_text().split()
    halves = [f"{header},half", *(f"{row},{'15'[number >= 8]}" for number, row in enumerate(rows))]
    (tmp_path / "labels.csv").write_text("\n".join(halves))
    options = "--labels", tmp_path / "labels.csv", "--target", "level", "half", "grs"
    found = reported("report", wrists[0], *options, "--out", tmp_path / "study.html")
    lines = found["comparison"]["level"]
    families = [line for line in lines if line["group"] == "Accel"]
    assert [line["name"] for line in families] == ["SMT", "DCT", "DFT", "ApEn", "XApEn", "ApEn + XApEn"]
    assert list(families[0]["optimistic"]) == ["trial", "10-fold", "5-fold", "2-fold"]
    assert [line["mcnemar_p"] for line in families].count(None) == 1
    assert {line["x"] for line in lines} == {None, *range(20, 81, 10)}
    recalls = [one["recall"] for one in families[0]["per_class"]["trial"].values()]
    assert np.mean(recalls) == pytest.approx(families[0]["optimistic"]["trial"]["balanced_accuracy"])
    assert found["notes"] == ["grs is a number, and the papers' experiments need classes."]
    page = (tmp_path / "study.html").read_text()
    smt = 100 * np.array([list(own[0]["unseen_people"].values()) for own in found["comparison"].values()])
    mean, spread = smt.mean(axis=0), smt.std(axis=0, ddof=1)
    assert f"<td>SMT</td><td><b>{mean[0]:.0f} ± {spread[0]:.0f} / {mean[1]:.0f}</b>" in page
    assert "cannot be checked" in page
    assert "Trials by the sum of half, as in Fig. 4" in page
    assert "Hold-out, validation" in page
    assert all(list(line["validation"]) == list(line["optimistic"]) for line in lines if line["x"])


def test_one_recording_is_not_a_study(wrists, tmp_path):
    with pytest.raises(InputError, match="t0-0 is one recording"):
        reported("report", wrists[0] / "t0-0", *wrists[1:], "--out", tmp_path / "study.html")


def test_without_a_file_the_stations_ratings_are_used_and_the_raters_compared(wrists, tmp_path):
    shutil.copytree(wrists[0], tmp_path / "study")
    for folder in (tmp_path / "study").glob("t*"):
        person = int(folder.name[1])
        for rater, generosity in ("a", 0), ("b", person % 2):
            save_rating(
                folder, Rating(rater, f"who{person}", {"OP": 1 + (person + generosity) // 2}, "2026-01-01")
            )
    found = reported("evaluate", tmp_path / "study", "--target", "OP")
    assert found["classes"] == ["beginner", "intermediate", "expert"]
    assert (found["raters"]["raters"], found["raters"]["exact"]) == (["a", "b"], pytest.approx(5 / 9))
    pairs = [[row[key] for row in found["predictions"]] for key in ("rated", "predicted")]
    kappa = cohen_kappa_score(*pairs, labels=found["classes"], weights="quadratic")
    assert found["model_as_rater"]["kappa"] == pytest.approx(kappa)


def test_one_person_under_two_spellings_is_left_out_whole(poses, tmp_path):
    shutil.copytree(poses[0], tmp_path / "study")
    for folder in (tmp_path / "study").glob("t*"):
        person, attempt = int(folder.name[1]), int(folder.name[3])
        typed = ("who", "WHO")[attempt] + str(person)
        save_rating(folder, Rating("a", typed, {"OP": 1 + person // 2}, "2026-01-01"))
    assert reported("evaluate", tmp_path / "study", "--target", "OP")["people"] == 9


def test_training_carries_on_after_ctrl_c_from_a_cache_that_names_nobody(poses, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    arguments = "train", *poses, "--target", "level", "grs", "--out", tmp_path / "m.halsted"
    with subprocess.Popen(
        [HALSTED, *arguments],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        assert any(line.startswith("Testing level") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert (process.returncode, list(tmp_path.glob("*m.h*"))) == (130, [])

    monkeypatch.setattr(dataset, "read_inputs", lambda *_: pytest.fail("a feature was computed again"))
    assert reported(*arguments)["beats_baseline"]
    kept = b"".join(path.read_bytes() for path in (tmp_path / "cache").rglob("*") if path.is_file())
    assert b"left.path_mm" in kept
    assert not re.search(rb"who\d|t\d-\d|" + re.escape(bytes(poses[0])), kept)


def test_a_recording_is_read_once_until_it_changes(poses, tmp_path, monkeypatch):
    shutil.copytree(poses[0], tmp_path / "study")
    arguments = "evaluate", tmp_path / "study", *poses[1:], "--target", "grs"
    first, read, real = reported(*arguments), set(), dataset.read_inputs
    monkeypatch.setattr(
        dataset, "read_inputs", lambda part, recipe: read.add(part.trial.name) or real(part, recipe)
    )
    (tmp_path / "study" / "t3-0" / "sensors.mcap").touch()
    assert reported(*arguments) == first
    assert read == {"t3-0"}


def test_each_surgeon_of_an_operation_is_learnt_from_and_graded(tmp_path):
    labels = cohort.write_cohort(tmp_path, people=10, cases=14, longest_s=90)
    found = reported(
        "train", tmp_path, "--labels", labels, "--target", cohort.TARGET, "--out", tmp_path / "m.halsted"
    )
    assert found["trials"] > len({row["recording"] for row in found["predictions"]})
    bundle = read_bundle(tmp_path / "m.halsted")
    *_, operation = cohort.operations(people=2, cases=2, longest_s=90, seed=5)
    results = score(simulate(operation)[0], bundle)
    assert [one.grades[cohort.TARGET].label for one in results] == list(map(cohort.level, operation.surgeons))
    assert not score(replace(tracked(0.5, 0), simulated=True), bundle)[0].grades


def test_a_shared_case_gives_each_surgeons_features(tmp_path):
    operation = Operation(surgeons=(Surgeon("ana", 0.9), Surgeon("bo", 0.1)), seconds=40, seed=1)
    trial = simulate(operation)[0]
    save(trial, tmp_path / "case")
    found = reported("features", tmp_path / "case")
    assert list(found) == ["results"]
    for one, result in zip(found["results"], score(trial, None), strict=True):
        features = one["features"]
        assert one["participant"] == result.participant
        assert features["septoplasty.strokes"] == result.measurements["strokes"].value > 0
        assert features["case.time_s"] > features["septoplasty.in_use_s"]
        for shares in "height_mm.bin", "speed_mm_per_s.", "acceleration_mm_per_s2.", "curve_code19.":
            start = f"septoplasty.{shares}"
            assert sum(features[key] for key in features if key.startswith(start)) == pytest.approx(1)
        spectrum = [value for key, value in features.items() if ".spectrum_mm." in key]
        assert (len(spectrum), np.argmax(spectrum)) == (16, 0)
    by_surgeon, notes = every_feature(replace(trial, marks=()), None)
    assert ["cottle.path_mm" in features for features in by_surgeon.values()] == [True]
    assert sum("No tip was calibrated" in note for note in notes) == 1


def test_trackers_alone_give_every_family():
    (features,) = every_feature(tracked(0.5, 0), None)[0].values()
    assert {"apen", "xapen", "dct", "dft", "smt", "signature"} < {name.split(".")[0] for name in features}
    assert np.isfinite(list(features.values())).all()


@pytest.mark.parametrize(("lost", "sensors", "trials"), [(1, ["left", "right"], 17), (2, ["right"], 18)])
def test_a_sensor_is_given_up_sooner_than_a_person(poses, tmp_path, lost, sensors, trials):
    shutil.copytree(poses[0], tmp_path / "study")
    for attempt in range(lost):
        trial = tracked(SKILLS[8], 8, attempt)
        trial.streams["left"].position_mm[50:] = np.nan
        shutil.rmtree(tmp_path / "study" / f"t8-{attempt}")
        save(trial, tmp_path / "study" / f"t8-{attempt}")
    study = read_study(tmp_path / "study", poses[2], ["level"], None)
    found = dataset.read_dataset(study, ["pose"])
    assert (found.recipe.sensors, len(found.kept)) == (sensors, trials)
    assert "left was out of range" in found.notes[0]
    assert len(dataset.read_dataset(study, ["pose"], ["left", "right"]).kept) == 18 - lost


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--target", "level", "--method", "strokes"), "is for septoplasties"),
        (("--target", "level", "--sensors", "foot"), "cannot read 'foot'. It can read: left, right"),
        (("--target", "level:number"), "line 2: level is 'N'. Give a number"),
        (("--target", "grs:osats"), "line 2: grs is '7'. Give a score from 1 to 5"),
    ],
)
def test_what_cannot_be_learnt_is_refused(poses, options, message):
    with pytest.raises(InputError, match=message):
        reported("evaluate", *poses, *options)


def test_the_first_papers_method_is_exported_for_trackers_and_a_number(poses, tmp_path, monkeypatch):
    monkeypatch.setattr(evaluation, "permutation_test", lambda *_: 0.01)
    reported("train", *poses, "--target", "grs", "--method", "entropy", "--out", tmp_path / "m.halsted")
    bundle = read_bundle(tmp_path / "m.halsted")
    for person in 0, 8:  # a trial is its own nearest neighbour
        (result,) = score(tracked(SKILLS[person], person), bundle)
        assert result.grades["grs"].value == round(6 + 24 * SKILLS[person])


def test_a_class_that_few_people_have_is_named(poses, tmp_path):
    rows = (f"t{person}-0,who{person},{level}" for person, level in enumerate("NNNNNNIIE"))
    (tmp_path / "few.csv").write_text("\n".join(["recording,participant,level", *rows]))
    study = read_study(poses[0], tmp_path / "few.csv", ["level"], None)
    one, two = dataset.read_dataset(study, ["pose"]).notes[-2:]
    assert one.startswith("Only one person has level E,")
    assert two.startswith("Only two people have level I,")
