from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

import halsted
from halsted.recording.save import save
from halsted.station.config import RetentionSettings, StationConfig
from halsted.station.retention import Retention
from halsted.station.station import Station
from halsted.trial import Trial
from numbered_video import numbered_video

TODAY = datetime(2027, 3, 1, tzinfo=UTC)


class Shelf:
    """A station's folder, and clocks that the test sets."""

    def __init__(self, folder):
        self.station = Station(StationConfig(name="s", data_dir=folder))
        self.boot(0)

    def boot(self, day, trusted=True):
        self.running_s, self.day, self.trusted = 0, day, trusted
        rule, station = RetentionSettings(recordings_days=100, video_days=30), self.station
        self.retention = Retention(rule, station.store, station.records, lambda: self.running_s, self.date)

    def date(self):
        return (TODAY + timedelta(self.day)).isoformat(), self.trusted

    def record(self):
        (folder := self.station.store.new_recording("test")).rmdir()
        streams = {"camera": numbered_video(np.arange(3) / 30)}
        save(Trial(streams=streams, started_at=self.date()[0], clock_trusted=self.trusted), folder)
        return folder

    def run(self, days=0):
        self.running_s, self.day = self.running_s + 86400 * days, self.day + days
        self.retention.sweep()


@pytest.fixture
def shelf(tmp_path):
    shelf = Shelf(tmp_path)
    yield shelf
    shelf.station.close()


def has_video(folder):
    return halsted.load(folder).streams["camera"].frames is not None


def test_video_goes_first_and_then_the_recording(shelf, tmp_path):
    old, owed = shelf.record(), shelf.record()
    shelf.station.store.owe_result(owed)
    (tmp_path / "cache").mkdir()
    (played := tmp_path / "cache" / "played.mp4").touch()
    shelf.boot(29)
    shelf.run()
    assert (has_video(old), played.exists()) == (True, True)
    new = shelf.record()
    shelf.run(2)
    assert (has_video(old), played.exists(), has_video(new), has_video(owed)) == (False, False, True, True)
    assert "deleted after 31 days" in halsted.load(old).notes[0]
    shelf.boot(101)
    shelf.run()
    assert sorted(shelf.station.store.recordings.iterdir()) == [owed, new]


@pytest.mark.parametrize("wrong_day", [-20000, 20000])
def test_a_boot_with_a_wrong_date_deletes_nothing(shelf, wrong_day):
    before = shelf.record()
    shelf.boot(wrong_day, trusted=False)
    during = shelf.record()
    shelf.run()
    shelf.boot(1)
    shelf.run()
    assert (has_video(before), has_video(during)) == (True, True)
    shelf.run(31)
    assert (has_video(before), has_video(during)) == (False, False)


@pytest.mark.parametrize("step_days", [-400, 400])
def test_a_step_of_a_trusted_date_ages_nothing(shelf, step_days):
    before = shelf.record()
    shelf.run()
    shelf.day += step_days
    after = shelf.record()
    shelf.run(1)
    assert (has_video(before), has_video(after)) == (True, True)


def test_a_station_that_never_knows_the_date_counts_its_running_time(shelf):
    shelf.boot(0, trusted=False)
    folder = shelf.record()
    for expected in (True, True, False):
        shelf.boot(0, trusted=False)
        shelf.run()
        shelf.run(11)
        assert has_video(folder) == expected


def test_lost_ages_and_a_lost_index_delete_nothing(shelf, tmp_path):
    shelf.boot(0, trusted=False)
    folder = shelf.record()
    shelf.run()
    shelf.station.library.refresh()
    for name in ("ages.json", "index.sqlite"):
        (tmp_path / name).write_bytes(bytes(4096))
    shelf.run(40)
    assert has_video(folder)
