import os
import time

import numpy as np
import pytest
from mcap.reader import make_reader

import halsted
from halsted.durable import sync_folder, write_file
from halsted.errors import HalstedError
from halsted.library import Person, Roster
from halsted.recording import repair
from halsted.recording.log_writer import LogWriter
from halsted.recording.manifest import SENSORS, read_manifest
from halsted.recording.marks import read_marks, write_marks
from halsted.recording.save import save
from halsted.shipped import MODELS
from halsted.station import open_case
from halsted.station.config import StationConfig
from halsted.station.station import Station
from halsted.station.store import Store
from halsted.trial import AccelStream, Mark, Trial
from halsted_sim.faults import page_cache
from halsted_sim.faults.power_cuts import endure
from halsted_sim.trainee import Performance
from numbered_video import numbered_video
from waiting import wait_for

TASK = "knot-tying"


def test_the_simulated_power_cut_keeps_only_what_was_synced(tmp_path, monkeypatch):
    (data := tmp_path / "data").mkdir()
    (data / "old").write_text("old")
    cache = page_cache.PageCache(data, tmp_path / "scratch")
    cache.sync()
    monkeypatch.setattr(os, "fsync", os.fsync)
    monkeypatch.setattr(os, "fdatasync", os.fdatasync)
    page_cache.follow_syncs(str(tmp_path / "scratch"))
    write_file(data / "durable", b"kept")
    (data / "name only").write_text("lost")
    sync_folder(data)
    with (data / "durable").open("ab") as file:
        file.write(b", lost")
    (data / "unnamed").write_text("lost")
    (data / "old").rename(data / "renamed")
    cache.drop()
    assert {p.name: p.read_text() for p in data.iterdir()} == {
        "old": "old",
        "durable": "kept",
        "name only": "",
    }


def test_kills_while_recording_closing_and_repairing(tmp_path):
    cost = endure(tmp_path, cuts=5, seed=5)
    assert (cost.wrong_samples, cost.unpublished, cost.unexplained) == (0, [], [])
    assert cost.samples > 500
    assert max(cost.lost_s) <= 2


@pytest.fixture
def recording(tmp_path):
    wrist = AccelStream(time_s=np.arange(40_000) / 50, rate_hz=50, accel_g=np.arange(12e4).reshape(-1, 3))
    streams = {"camera": numbered_video(np.arange(1200) / 30), "a": wrist, "b": wrist, "c": wrist}
    save(Trial(streams=streams, participant="ann", task=TASK), tmp_path / "one")
    return tmp_path / "one"


def damage(path, how):
    content = bytearray(path.read_bytes())
    at = len(content) * 3 // 5
    end = at + 4096 if how == "hole" else len(content)
    content[at:end] = b"" if how == "cut" else bytes(end - at)
    path.write_bytes(content)


def contents(folder):
    streams = halsted.load(folder).streams
    frames = {index: frame.to_ndarray().tobytes() for index, frame in streams.pop("camera").frames()}
    return frames, {name: (s.time_s.tolist(), s.accel_g.tolist()) for name, s in streams.items()}


@pytest.mark.parametrize("how", ["cut", "zero tail", "hole"])
@pytest.mark.parametrize("name", [SENSORS, "camera.video.mcap"])
def test_a_repaired_file_holds_what_was_left_and_opens_in_the_stock_reader(recording, name, how):
    whole_frames, _ = whole = contents(recording)
    damage(recording / name, how)
    left = contents(recording)
    assert repair.assess(recording).files == [recording / name]
    repair.rewrite([recording / name])
    assert contents(recording) == left != whole
    assert left[0].items() <= whole_frames.items()
    assert repair.assess(recording).files == []
    with (recording / name).open("rb") as file:
        assert list(make_reader(file, validate_crcs=True).iter_messages())


def test_the_original_stays_if_its_copy_does_not_verify(recording, monkeypatch):
    damage(recording / SENSORS, "cut")
    before, close = sorted((p, p.read_bytes()) for p in recording.iterdir()), LogWriter.close
    monkeypatch.setattr(LogWriter, "close", lambda writer: close(writer) or damage(writer._path, "hole"))
    with pytest.raises(HalstedError, match="does not match"):
        repair.rewrite([recording / SENSORS])
    assert sorted((p, p.read_bytes()) for p in recording.iterdir()) == before


def zero(*paths):
    for path in paths:
        path.write_bytes(bytes(path.stat().st_size))


def test_zeroed_manifests_and_marks_cost_no_sample(recording):
    write_marks(recording, [Mark("pivot", 1, 2, "1")])
    whole, manifest, marks = contents(recording), read_manifest(recording), read_marks(recording)
    zero(recording / "manifest.json", recording / "marks.json")
    assert (read_manifest(recording), read_marks(recording)) == (manifest, marks)
    zero(*recording.glob(".*.spare"))
    assert contents(recording) == whole
    trial = halsted.load(recording)
    assert trial.participant is None
    assert "manifest.json was destroyed" in trial.notes[0]


@pytest.mark.parametrize("spares_too", [False, True])
def test_a_station_starts_and_scores_with_every_small_file_zeroed(tmp_path, spares_too):
    wax9 = [{"name": "wax9", "port": tmp_path / "absent"}]
    station = Station(config := StationConfig(name="s", data_dir=tmp_path, simulated=True, wax9=wax9))
    station.open(resume=True)
    with (MODELS / f"{TASK}-simulated.halsted").open("rb") as file:
        station.models.activate(TASK, station.models.upload(file).summary.id)
    station.store.update_lag_ms({"wax9": 12})
    Roster(tmp_path).put(Person(id="ann"))
    station.close()
    owed = station.store.recordings / "000001-owed"
    save(Trial(streams=Performance(TASK, 0.9, 8).accel(), participant="ann", task=TASK), owed)
    station.store.owe_result(owed)
    station.library.refresh()
    small = [p for p in tmp_path.rglob("*") if p.is_file() and p.suffix != ".mcap"]
    zero(*(path for path in small if spares_too or path.suffix != ".spare"))

    station = Station(config)
    station.open(resume=True)
    try:
        wait_for(lambda: not station.store.unscored(), 280)
        station.library.refresh()
        (entry,) = station.library.entries().entries
        (result,) = station.library.results(entry.uid)
        assert (result.participant, result.grades) == (None if spares_too else "ann", {})
        assert [stream.samples for stream in result.streams.values()] == [400, 400]
        assert "models.json" in " ".join(station.status()["problems"])
        manifest = read_manifest(station.start(station.tasks[TASK], "ann"))
        assert manifest.lag_ms == ({} if spares_too else {"wax9": 12})
        assert ("roster.json is damaged" in " ".join(manifest.notes)) == spares_too
    finally:
        station.close()


@pytest.mark.parametrize(
    ("trusted_before", "trusted_now", "away_s", "video"),
    [
        (True, True, 60, "on"),
        (True, True, 86400, None),
        (False, False, 60, "paused"),
        (False, False, -86400, "paused"),
        (False, False, 86400, None),
        (False, True, 86400, "paused"),
    ],
)
def test_a_case_films_on_after_a_reboot_only_if_the_gap_is_known_to_be_short(
    tmp_path, monkeypatch, trusted_before, trusted_now, away_s, video
):
    store = Store(tmp_path)
    save(Trial(streams=Performance(TASK, 0.9, 8).accel()), case := store.recordings / "000001-case")
    read_manifest(case).model_copy(update={"clock_trusted": trusted_before, "video_consent": True}).save(case)
    os.utime(case / SENSORS, (time.time() - away_s,) * 2)
    noted = open_case.OpenCase(recording=case.name, boot_id="an earlier boot", limit_s=None)
    (tmp_path / "open-case.json").write_text(noted.model_dump_json())
    monkeypatch.setattr(open_case, "wall_clock", lambda: ("", trusted_now))
    resumed = open_case.to_resume(store)
    assert (resumed and ("paused" if resumed[1].video_pauses_ns else "on")) == video
