"""Replay, and what a power cut can do to the outbox."""

import json
import shutil
from pathlib import Path

import pytest

from announced import announce
from halsted.recording.manifest import read_manifest
from halsted.station.publisher import PAGE_RECORDINGS
from halsted_sim.site import BareStation
from halsted_sim.subscriber import Subscriber
from shelf import holding, result_of
from waiting import wait_for


@pytest.fixture
def station(tmp_path):
    with BareStation(tmp_path, "s", None, None) as station:
        yield station


def replayed(station, cursor=None):
    page = station.records.publisher.replay(cursor)
    return [(int(result.recording[:6]), result.revision) for result in page.results], page


def zero(path):
    path.write_bytes(bytes(path.stat().st_size))


def test_a_cursor_gives_what_has_changed_since_in_pages(station):
    results = [announce(station, number) for number in range(PAGE_RECORDINGS + 2)]
    found, first = replayed(station)
    assert (len(found), first.more) == (PAGE_RECORDINGS, True)
    station.records.discard(results[3].recording)
    found, second = replayed(station, first.cursor)
    assert (found, second.more) == ([(PAGE_RECORDINGS, 1), (PAGE_RECORDINGS + 1, 1), (3, 2)], False)
    assert second.results[-1].retracted
    found, third = replayed(station, second.cursor)
    assert (found, third.cursor) == ([], second.cursor)


def test_a_cursor_outlasts_a_lost_index_and_zeroed_files_and_an_unknown_one_gives_everything(
    station, tmp_path
):
    announce(station, 1)
    cursor = replayed(station)[1].cursor
    for path in tmp_path.glob("index.sqlite*"):
        path.unlink()
    for path in filter(Path.is_file, (tmp_path / "journal").rglob("*")):
        zero(path)
    announce(station, 2)
    assert replayed(station, cursor)[0] == [(2, 1)]
    for unknown in (
        "\0" * 21,
        "zzz",
        cursor[:9] + "9" * 12,
    ):  # the last is ahead, as after restoring a backup
        assert replayed(station, unknown)[0] == [(1, 1), (2, 1)]
    shutil.rmtree(tmp_path / "journal")
    assert replayed(station, cursor)[0] == [(1, 1), (2, 1)]


def test_an_erasure_is_replayed_without_the_id_even_after_retention(station, tmp_path):
    gone, retired, other = (announce(station, n, who) for n, who in enumerate(["erase-me", "erase-me", "b"]))
    cursor = replayed(station)[1].cursor
    for result in (retired, other):
        with station.records.undisturbed(folder := station.records.folder(result.recording)):
            shutil.rmtree(folder)
    assert replayed(station)[1].erasures == []
    assert station.records.erase_participant("erase-me").retired == [retired.recording]
    found, page = replayed(station, cursor)
    assert [(e.recording, e.revision) for e in page.erasures] == [
        (gone.recording, None),
        (retired.recording, None),
    ]
    assert (found, holding(tmp_path, "erase-me")) == ([], [])
    station.records.erase_recording(other.recording)
    assert [erasure.recording for erasure in replayed(station, page.cursor)[1].erasures] == [other.recording]


def test_an_erasure_that_was_cut_short_is_finished_at_the_next_start(tmp_path):
    with BareStation(tmp_path, "s", None, None) as station:
        station.records.publisher.withdraw(folder := station.records.folder(announce(station, 1).recording))
    with station:
        assert not folder.exists()


def test_a_zeroed_outbox_file_is_not_sent_and_its_result_is(tmp_path, mosquitto):
    mosquitto.stop()
    station = BareStation(tmp_path, "s", {"host": mosquitto.host, "port": mosquitto.port}, None)
    with station:
        results = [announce(station, number) for number in range(5)]
        station.records.erase_recording(results[4].recording)
    zeroed, holed, empty, both, retraction, erasure = sorted((tmp_path / "outbox").iterdir())
    folder = tmp_path / "recordings" / results[3].recording
    for path in (zeroed, both, retraction, erasure, folder / "result-1.json"):
        zero(path)
    holed.write_bytes(holed.read_bytes().replace(b"halsted", bytes(7)))
    empty.write_bytes(b"")
    mosquitto.start()
    with Subscriber(mosquitto.host, mosquitto.port, "s") as subscriber, station:
        assert [subscriber.next("result") for _ in range(3)] == [
            json.loads(r.public_json()) for r in results[:3]
        ]
        assert subscriber.next("erasure")["recording"] == results[4].recording
        assert wait_for(station.station.store.unscored) == [
            folder
        ]  # with both copies gone, it is scored again

        class Scorer:
            def score(self, folder):
                return [result_of(folder, read_manifest(folder))]

        station.records.grade(folder, Scorer())
        assert subscriber.next("result")["id"] == results[3].id.removesuffix("1") + "2"
