"""Real recordings through the whole product: import, train, replay, record, grade, publish."""

import csv
import json
import zipfile

import av
import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import halsted
from commands import halsted_json, running
from halsted.features.entropy import entropy_features, entropy_names
from halsted_sim.bench import STATION
from halsted_sim.demo import is_ready
from halsted_sim.subscriber import Subscriber
from mosquitto import Mosquitto
from waiting import wait_for

pytestmark = pytest.mark.alone

TASK = 'name = "shoulder"\n\n[[sensor]]\nrole = "wrist"\n'
REPLAYED = "t113"  # 19 s long
SECONDS = 19


def watch_samples(real_data, name):
    return np.loadtxt(real_data / "watch" / "trials" / f"{name}.csv", delimiter=",", skiprows=1)[:, 1:]


@pytest.fixture(scope="module")
def others(real_data):
    """The labels of everyone but the person whose trial is replayed."""
    with (real_data / "watch" / "labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    (person,) = (row["participant"] for row in rows if row["recording"] == REPLAYED)
    return [row for row in rows if row["participant"] != person]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, real_data, others):
    folder = tmp_path_factory.mktemp("real")
    (folder / "shoulder.toml").write_text(TASK)
    with (folder / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([others[0].keys(), *(row.values() for row in others)])
    halsted_json("import", real_data / "watch", "--out", folder / "study", "--task", folder / "shoulder.toml")
    trained = halsted_json(
        *("train", folder / "study", "--labels", folder / "labels.csv"),
        *("--target", "exercise", "--method", "entropy", "--out", folder / "watch.halsted"),
    )
    card = trained["targets"]["exercise"]
    assert (card["people"], card["trials"], card["beats_baseline"]) == (9, 126, True)
    return folder


@pytest.fixture(scope="module")
def result(folder, real_data):
    files = {
        "--accel": real_data / "watch" / "trials" / f"{REPLAYED}.csv",
        "--video": real_data / "video" / "box.mp4",
        "--poses": next(real_data.glob("aurora-log/*.csv")),
        "--task": folder / "shoulder.toml",
        "--model": folder / "watch.halsted",
        "--dir": folder / "bench",
    }
    with (
        Mosquitto(folder) as broker,
        Subscriber(broker.host, broker.port, STATION) as subscriber,
        running(
            "simulate", *(f"{k}={v}" for k, v in files.items()), "--broker", f"{broker.host}:{broker.port}"
        ),
    ):
        wait_for((folder / "bench" / "station.toml").exists)
        with running("station", "--config", folder / "bench" / "station.toml"):
            subscriber.next("status", is_ready, within_s=280)
            request = {"task": "shoulder", "participant": "new", "seconds": SECONDS}
            subscriber.publish("request/start", json.dumps(request))
            return subscriber.next("result", within_s=120)


@pytest.fixture(scope="module")
def trial(folder, result):
    return halsted.load(folder / "bench" / "data" / "recordings" / result["recording"])


def test_nothing_is_lost(result):
    assert {name: stream["lost"] for name, stream in result["streams"].items()} == dict.fromkeys(
        ["wrist", "aurora-1", "aurora-2", "aurora-3", "aurora-4", "camera"], 0
    )
    for stream in result["streams"].values():
        assert stream["samples"] == pytest.approx(SECONDS * stream["rate_hz"], abs=stream["rate_hz"] / 2)


def test_the_wrists_samples_are_the_sources_within_one_step(trial, real_data):
    source, wrist = watch_samples(real_data, REPLAYED), trial.streams["wrist"]
    first = np.abs(source[:, :3] - wrist.accel_g[0]).sum(axis=1).argmin()
    played = source[(first + np.arange(len(wrist))) % len(source)]
    assert np.abs(wrist.accel_g - played[:, :3]).max() <= 4 / 4096  # 14 bits at 8 g
    assert np.abs(wrist.gyro_dps - np.degrees(played[:, 3:])).max() <= 0.07


def test_every_logged_pose_is_recorded_in_order(trial, real_data):
    (log,) = real_data.glob("aurora-log/*.csv")
    source = np.genfromtxt(log, delimiter=",", skip_header=5, skip_footer=1)[:, 5:33].astype(np.float32)
    sensors = [trial.streams[f"aurora-{port}"] for port in (1, 2, 3, 4)]
    shared_s = np.round(sensors[0].time_s[2:-2], 3)
    at = [np.searchsorted(sensor.time_s, shared_s - 0.01) for sensor in sensors]
    recorded = np.hstack(
        [np.hstack([s.position_mm[i], s.quaternion[i]]) for s, i in zip(sensors, at, strict=True)]
    )

    def changes(rows):
        """The tracker runs at twice the log's rate, so it shows most rows twice."""
        texts = [row.tobytes().hex() for row in np.nan_to_num(rows).astype(np.float32)]
        return " ".join(text for text, before in zip(texts, ["", *texts], strict=False) if text != before)

    assert changes(source) in changes(recorded)
    assert changes(recorded) in changes(np.vstack([source] * 5))


def test_every_frame_is_the_next_of_the_clip(trial, real_data):
    def luma(frame):
        return frame.to_ndarray(format="yuv420p")[:480:2, ::2]

    with av.open(real_data / "video" / "box.mp4") as clip:
        source = np.array([luma(frame) for frame in clip.decode(video=0)])
    indices, recorded = zip(
        *((index, luma(frame)) for index, frame in trial.streams["camera"].frames()), strict=True
    )
    assert indices == tuple(range(len(trial.streams["camera"])))

    def rms(first, step=1):
        played = source[(first + np.arange(0, len(recorded), step)) % len(source)]
        return np.sqrt(np.square(played - np.array(recorded[::step], np.float32)).mean(axis=(1, 2)))

    first = min(range(len(source)), key=lambda first: rms(first, step=100).mean())
    assert rms(first).max() < 5  # grey levels; H.264's own step is about 8
    assert rms(first).mean() < 0.8 * min(rms(first - 1).mean(), rms(first + 1).mean())


def test_the_published_grade_is_scikit_learns(folder, result, trial, others, real_data):
    with zipfile.ZipFile(folder / "watch.halsted") as bundle:
        chosen = json.loads(bundle.read("manifest.json"))["targets"]["exercise"]["voters"][0]["features"]
    names = entropy_names([f"wrist.{sensor}{axis}" for sensor in "ag" for axis in "xyz"])
    columns = [names.index(name) for name in chosen]
    features = [entropy_features(watch_samples(real_data, row["recording"]))[columns] for row in others]
    classifier = make_pipeline(StandardScaler(), KNeighborsClassifier(1, metric="cosine"))
    classifier.fit(features, [row["exercise"] for row in others])

    wrist = trial.streams["wrist"]
    (expected,) = classifier.predict([entropy_features(np.hstack([wrist.accel_g, wrist.gyro_dps]))[columns]])
    assert result["grades"]["exercise"]["label"] == expected
    rescored = halsted_json("score", trial.path, "--model", folder / "watch.halsted")
    assert (rescored["grades"], rescored["revision"]) == (result["grades"], 2)
