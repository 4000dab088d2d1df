import hashlib
import json
import zipfile
from dataclasses import replace

import av
import numpy as np
import onnx
import pytest

from commands import reported
from halsted.errors import InputError
from halsted.features.families import family_features
from halsted.scoring.bundle import read_bundle
from halsted.scoring.parts import Part
from halsted.scoring.recipe import read_inputs
from halsted.scoring.score import score as score_all
from halsted.shipped import MODELS
from halsted.tasks import find_task
from halsted.trial import Mark, Trial
from halsted_sim.bench_video import film
from halsted_sim.cohort import write_cohort
from halsted_sim.trainee import Performance

NEWCOMER = 1000


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_cohort(find_task("knot-tying"), folder, people=18, longest_s=30, video=False)
    return folder


def train(study, out, *options):
    return reported("train", study, "--labels", study / "labels.csv", "--out", out, *options)


@pytest.fixture(scope="module")
def model(study):
    train(study, study / "knots.halsted", "--target", "OP")
    return study / "knots.halsted"


@pytest.fixture(scope="module")
def bundle(model):
    return read_bundle(model)


def trial(skill=0.9, seconds=20, hand="right", task="knot-tying", video=False):
    performance = Performance(task, skill, seconds, person=NEWCOMER, hand=hand)
    streams = performance.accel() | ({"camera": film(performance)} if video else {})
    return Trial(streams=streams, task=task, hand=hand, simulated=True)


def score(trial, bundle):
    (result,) = score_all(trial, bundle)
    return result


def codes(result):
    assert not result.grades
    assert result.measurements["time_s"].value > 0
    return [withheld.code for withheld in result.withheld]


def test_a_new_person_is_graded_by_skill(bundle):
    assert [score(trial(skill), bundle).grades["OP"].label for skill in (0.05, 0.95)] == [
        "beginner",
        "expert",
    ]


def test_a_left_hander_gets_the_features_of_the_same_motion_made_right_handed():
    bundle = read_bundle(MODELS / "knot-tying-simulated.halsted")

    def features(trial):
        inputs = read_inputs(Part(trial, None), bundle.manifest.recipe)
        return family_features("entropy", inputs.series(bundle.codebook))

    left_handed = trial(seconds=6, hand="left", video=True)
    right, left = features(trial(seconds=6, video=True)), features(left_handed)
    unmirrored = features(replace(left_handed, hand="right"))
    video = [name for name in right if "video" in name]
    assert all(left[name] == right[name] for name in right if name not in video)

    def distance(other):
        return np.mean([abs(other[name] - right[name]) for name in video])

    assert distance(left) < 0.5 * distance(unmirrored)


def test_the_opening_shake_is_left_out(bundle):
    plain = trial()
    shaken = {name: replace(s, accel_g=s.accel_g.copy()) for name, s in plain.streams.items()}
    for stream in shaken.values():
        stream.accel_g[:150] = 8 * np.sign(np.sin(np.arange(150)))[:, None]
    marks = (Mark("shake", 0, 3),)
    assert codes(score(replace(plain, streams=shaken), bundle))[0] == "quality"
    assert score(replace(plain, streams=shaken, marks=marks), bundle) == score(
        replace(plain, marks=marks), bundle
    )


def test_each_reason_for_no_grade(bundle):
    good = trial()
    wrist = good.streams["dominant_wrist"]
    assert codes(score(good, None)) == ["no_model"]
    assert codes(score(replace(good, simulated=False), bundle)) == ["simulated_model"]
    assert codes(score(replace(good, task="suturing"), bundle)) == ["wrong_task"]
    assert codes(score(trial(seconds=120), bundle)) == ["length"]
    assert codes(score(replace(good, streams={"dominant_wrist": wrist}), bundle)) == ["sensors"]
    slow = Performance("knot-tying", 0.9, 20).accel(rate_hz=25)
    assert codes(score(replace(good, streams=slow), bundle)) == ["sensors"]
    joined_late = good.streams | {"dominant_wrist": wrist.since(5)}
    assert codes(score(replace(good, streams=joined_late, station="s"), bundle)) == ["quality"]


def test_a_dark_or_missing_video_withholds_a_fused_grade():
    bundle = read_bundle(MODELS / "knot-tying-simulated.halsted")
    filmed = trial(seconds=5, video=True)
    black = av.VideoFrame.from_ndarray(np.full((480, 640), 5, np.uint8), format="gray")

    def with_frames(frames):
        return replace(
            filmed, streams=filmed.streams | {"camera": replace(filmed.streams["camera"], frames=frames)}
        )

    assert "dark" in score(with_frames(lambda: ((i, black) for i in range(150))), bundle).withheld[0].reason
    assert codes(score(with_frames(None), bundle)) == ["sensors"]


def test_a_model_that_only_guesses_gives_no_grade(study, tmp_path):
    rows = [
        f"{path.name},{path.name[:3]},{'ab'[int(path.name[1:3]) % 2]}" for path in sorted(study.glob("p*"))
    ]
    (tmp_path / "coin.csv").write_text("\n".join(["recording,participant,coin", *rows, "absent,p1,a"]))
    trained = train(study, tmp_path / "coin.halsted", "--labels", tmp_path / "coin.csv", "--target", "coin")
    assert trained["notes"] == ["Rows with no recording, left out: absent."]
    assert codes(score(trial(), read_bundle(tmp_path / "coin.halsted"))) == ["unproven"]


@pytest.mark.parametrize("method", ["apen", "xapen", "dct", "dft", "smt"])
def test_every_method_trains_on_one_sensor_and_runs(study, tmp_path, method):
    options = "--target", "OP", "--method", method, "--sensors", "other_wrist"
    train(study, tmp_path / "m.halsted", *options)
    bundle = read_bundle(tmp_path / "m.halsted")
    (voter,) = bundle.manifest.targets["OP"].voters
    assert all(name.startswith(f"{method}.") and "dominant" not in name for name in voter.features)
    scores = bundle.scores(read_inputs(Part(trial(), None), bundle.manifest.recipe), ["OP"])
    assert sorted(scores["OP"]) == [0, 0, 1]


def test_a_grade_comes_with_probabilities_references_and_feedback(bundle):
    result = score(trial(0.05), bundle)
    chances = result.grades["OP"].probabilities
    assert list(chances) == ["beginner", "intermediate", "expert"]
    assert sum(chances.values()) == pytest.approx(1, abs=0.002)
    assert 0.6 < chances["beginner"] < 1
    assert result.references.keys() <= result.measurements.keys()
    assert result.references["time_s"].better is None  # the cohort's lengths have nothing to do with skill
    separating = {result.measurements[key].name for key, one in result.references.items() if one.better}
    assert 2 <= len(result.feedback) <= 3
    assert all(sentence.rpartition(":")[0] in separating for sentence in result.feedback)
    assert result.feedback[0].endswith("as in less skilled trials.")
    assert len(result.public_json()) < 8000


@pytest.mark.parametrize(
    "spoil",
    [
        lambda accel_g: accel_g * 9.81,
        lambda accel_g: accel_g * [1, -1, -1],
        lambda accel_g: np.random.default_rng(0).permutation(accel_g),
        lambda accel_g: accel_g.mean(axis=0) + np.random.default_rng(0).normal(0, 0.3, accel_g.shape),
    ],
    ids=["wrong unit", "upside down", "out of order", "noise"],
)
def test_input_unlike_any_training_trial_gets_no_grade(bundle, spoil):
    good = trial()
    wrist = good.streams["dominant_wrist"]
    spoilt = replace(wrist, accel_g=spoil(wrist.accel_g), details={"accel_range_g": 100})
    assert codes(score(replace(good, streams=good.streams | {"dominant_wrist": spoilt}), bundle)) == [
        "unfamiliar"
    ]


def test_new_people_of_any_skill_are_graded(bundle):
    for person in range(20):
        streams = Performance("knot-tying", person / 19, 4 + person, person=NEWCOMER + person).accel()
        assert score(Trial(streams=streams, simulated=True), bundle).withheld == []


def test_the_same_study_gives_the_same_bundle_and_it_names_nobody(study, model, tmp_path):
    train(study, tmp_path / model.name, "--target", "OP")
    assert (tmp_path / model.name).read_bytes() == model.read_bytes()
    with zipfile.ZipFile(model) as archive:
        assert not any(b"p01" in archive.read(name) for name in archive.namelist())


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("p01-1,p01,6", "line 2: OP is '6'"),
        ("p01-1,p02,3", "p01-1 is p01's, not p02's"),
        ("p01-1,p01,1\np02-1,p02,5", "needs ratings of at least 3"),
        ("p01-1,p01,1\np02-1,p02,2\np03-1,p03,1", "nothing to learn"),
        ("x,p01,1", "No rated row"),
    ],
)
def test_unusable_labels_are_refused(study, tmp_path, rows, message):
    (tmp_path / "labels.csv").write_text(f"recording,participant,OP\n{rows}\n")
    arguments = "--labels", tmp_path / "labels.csv", "--target", "OP", "--out", tmp_path / "m.halsted"
    with pytest.raises(InputError, match=message):
        reported("train", study, *arguments)
    assert not (tmp_path / "m.halsted").exists()


def edit_manifest(change):
    def edit(members):
        change(manifest := json.loads(members["manifest.json"]))
        members["manifest.json"] = json.dumps(manifest)

    return edit


def graph_in(members):
    return next(name for name in members if name.endswith(".onnx"))


def edit_weights(change):
    def edit(members):
        name = graph_in(members)
        model = onnx.load_from_string(members[name])
        change(model.graph.initializer[0])
        members[name] = model.SerializeToString()
        checksum = {name: hashlib.sha256(members[name]).hexdigest()}
        edit_manifest(lambda manifest: manifest["sha256"].update(checksum))(members)

    return edit


@edit_weights
def point_outside(tensor):
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="weights.bin")


@edit_weights
def change_a_weight(tensor):
    tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor) + 0.01, tensor.name))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda members: members.pop("manifest.json"), "lacks 'manifest.json'"),
        (lambda members: members.pop(graph_in(members)), "lacks 'graphs/"),
        (lambda members: members.update({graph_in(members): b"x"}), "checksum"),
        (point_outside, "points at a file outside"),
        (edit_manifest(lambda m: m["targets"]["OP"]["sources"][0].update(extractor="os:system")), "Upgrade"),
        (lambda members: members.update(huge=bytes(65 << 20)), "more than 64 MB"),
        (edit_manifest(lambda manifest: manifest.update(format=2)), "newer than this Halsted"),
        (change_a_weight, "does not give"),
    ],
)
def test_a_damaged_bundle_is_refused(model, tmp_path, edit, message):
    with zipfile.ZipFile(model) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    edit(members)
    with zipfile.ZipFile(tmp_path / "m.halsted", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    with pytest.raises(InputError, match=message):
        read_bundle(tmp_path / "m.halsted")
