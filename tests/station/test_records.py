"""Corrections, erasure and models, on a station with no devices."""

import io
import json
import shutil
import zipfile
from dataclasses import replace

import pytest

from halsted.errors import InputError
from halsted.library import Person
from halsted.recording.manifest import read_manifest
from halsted.recording.ratings import read_ratings
from halsted.recording.save import save
from halsted.shipped import MODELS
from halsted.station.config import StationConfig
from halsted.station.models import MAX_UPLOAD_BYTES, Choices
from halsted.station.mqtt.settings import MqttSettings
from halsted.station.station import Station
from halsted.trial import Trial
from halsted_sim.septoplasty import Operation, simulate
from halsted_sim.trainee import Performance
from shelf import holding, rate
from waiting import wait_for

TASK = "knot-tying"
STARTING = MODELS / f"{TASK}-simulated.halsted"


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    """With no courier, so that all it publishes stays in the outbox."""
    folder = tmp_path_factory.mktemp("data")
    config = StationConfig(
        name="s", data_dir=folder, simulated=True, mqtt=MqttSettings(), models={TASK: STARTING}
    )
    station = Station(config)
    station.open(resume=False)
    yield station
    station.close()


def settle(station):
    wait_for(lambda: not station.scorer.backlog and not station.status()["regrading"], 280)


def add(station, participant, trial=None):
    trial = trial or Trial(streams=Performance(TASK, 0.9, 8).accel(), task=TASK, simulated=True)
    (folder := station.store.new_recording("test")).rmdir()
    save(replace(trial, participant=participant, uid=f"uid{folder.name}"), folder)
    station.records.rescore(folder.name)
    settle(station)
    return folder


def sent(station, folder):
    results = (json.loads(path.read_bytes()) for path in sorted(station.store.outbox.glob("*+result+*")))
    return [
        (r["participant"], r["revision"], r["retracted"]) for r in results if r["recording"] == folder.name
    ]


def test_a_discarded_trial_is_retracted_and_can_be_restored(station):
    folder = add(station, "ann")
    station.records.discard(read_manifest(folder).uid)
    assert station.library.entries(participant="ann").total == 0
    assert station.library.entries(participant="ann", discarded=True).total == 1
    settle(station)
    station.records.restore(folder.name)
    settle(station)
    assert sent(station, folder) == [("ann", 1, False), ("ann", 2, True), ("ann", 3, False)]
    assert [attempt.entry.revision for attempt in station.library.history("ann", TASK)] == [3]


def test_a_reassigned_trial_takes_its_ratings_along_and_the_rosters_hand(station):
    station.roster.put(Person(id="Lefty", hand="left"))
    folder = add(station, "wrong")
    rate(folder, "A", "wrong", OP=3)
    with pytest.raises(InputError, match="has no part"):
        station.records.reassign(folder.name, "lefty", previous="nobody")
    station.records.reassign(folder.name, "lefty")
    settle(station)
    assert sent(station, folder) == [("wrong", 1, False), ("Lefty", 2, False), ("wrong", 2, True)]
    assert (read_manifest(folder).hand, read_ratings(folder)[0].participant) == ("left", "Lefty")


def test_a_result_that_is_overtaken_by_a_change_is_never_published(station):
    folder = add(station, "first")

    class Overtaken:
        def score(self, folder):
            stale = station.library.results(read_manifest(folder).uid)
            station.records.erase_recording(folder.name)
            return stale

    assert station.records.grade(folder, Overtaken()) is None
    settle(station)
    assert (sent(station, folder), folder.exists()) == ([("first", 2, True)], False)
    assert station.status()["problems"] == []


def test_erasing_a_participant_leaves_their_id_only_in_retractions(station):
    case, _ = simulate(Operation())
    gone, stays = "to-be-erased", "colleague"
    turns = iter([gone, stays] * 9)
    marks = [replace(m, value=next(turns)) if m.kind == "surgeon" else m for m in case.marks]
    shared = add(station, gone, replace(case, marks=tuple(marks)))
    own, discarded, given_away = (add(station, gone) for _ in range(3))
    for folder in (shared, own):
        rate(folder, "A", gone, OP=3)
    station.records.discard(discarded.name)
    station.records.reassign(given_away.name, stays)
    station.roster.put(Person(id=gone))
    settle(station)
    uid = read_manifest(shared).uid
    (before,) = (result for result in station.library.results(uid) if result.participant == stays)

    erased = station.records.erase_participant(gone)
    settle(station)
    assert (erased.deleted, erased.shared) == ([own.name, discarded.name], [shared.name])
    assert (erased.reassigned, erased.from_roster, shared.name in erased.summary) == (
        [given_away.name],
        True,
        True,
    )
    left = holding(station.store.folder, gone)
    assert [(path.parent.name, json.loads(path.read_bytes())["retracted"]) for path in left] == [
        ("outbox", True)
    ] * 4
    assert not list(station.store.recordings.glob(".*"))
    (after,) = station.library.results(uid)
    assert (after.participant, after.measurements) == (stays, before.measurements)
    assert station.records.erase_participant(stays).deleted == [shared.name, given_away.name]


def renamed(name):
    with zipfile.ZipFile(STARTING) as source, zipfile.ZipFile(packed := io.BytesIO(), "w") as target:
        for member in source.namelist():
            content = source.read(member)
            if member == "manifest.json":
                content = json.dumps(json.loads(content) | {"name": name})
            target.writestr(member, content)
    return io.BytesIO(packed.getvalue())


def graded_by(station, folder):
    return station.library.entries_of(read_manifest(folder).uid)[0].model_name


def test_a_model_is_uploaded_activated_used_on_earlier_trials_and_rolled_back(station):
    earlier = add(station, "ann")
    (starting,) = station.models.all()
    new = station.models.upload(renamed("new"))
    assert (starting.active_for, new.active_for, new.summary.cards) == ([TASK], [], starting.summary.cards)
    with pytest.raises(InputError, match="is for knot-tying"):
        station.models.activate("suturing", new.summary.id)
    station.models.activate(TASK, new.summary.id)
    assert Choices(station.store.folder / "models", {TASK: STARTING}).active()[TASK].stem == new.summary.id

    assert station.regrade(TASK) == station.library.entries(task=TASK).total
    assert graded_by(station, add(station, "bob")) == graded_by(station, earlier) == "new"
    assert station.regrade(TASK) == 0

    station.models.activate(TASK, starting.summary.id)
    for expected in ("new", starting.summary.name):
        station.models.roll_back(TASK)
        assert graded_by(station, add(station, "bob")) == station.models.active(TASK).summary.name == expected
    with pytest.raises(InputError, match="nothing to undo"):
        station.models.roll_back(TASK)


def test_a_bad_upload_changes_nothing(station, tmp_path):
    before = station.models.all(), sorted(station.store.folder.glob("models/*"))
    shutil.copy(STARTING, huge := tmp_path / "huge")
    with huge.open("r+b") as file:
        file.truncate(MAX_UPLOAD_BYTES + 1)
        for content, why in [(io.BytesIO(STARTING.read_bytes()[:-99]), "cannot be used"), (file, "at most")]:
            with pytest.raises(InputError, match=why):
                station.models.upload(content)
    assert (station.models.all(), sorted(station.store.folder.glob("models/*"))) == before
    assert graded_by(station, add(station, "ann")) == station.models.active(TASK).summary.name
