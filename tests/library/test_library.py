import io
import json
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import pytest

from halsted.errors import InputError
from halsted.library import Library
from halsted.library.library import INDEX
from halsted.recording.manifest import read_manifest
from halsted.recording.ratings import read_ratings
from halsted.scoring.result import save_results
from halsted_lab.labels import labels_from_ratings
from shelf import rate, result_of, shelve
from waiting import wait_for


def opened(*folders):
    library = Library(folders)
    library.refresh()
    return library


def names(page):
    return [entry.recording for entry in page.entries]


def test_stations_may_use_the_same_names_and_a_copy_is_listed_once(tmp_path):
    ours = shelve(tmp_path / "a/data/recordings/000001", "ann", 1)
    theirs = shelve(tmp_path / "b/000001", "bob", 2, station="b", task="suturing")
    newer = shutil.copytree(tmp_path / "b", tmp_path / "copy") / "000001"
    save_results(newer, [result_of(newer, theirs, "m1")])
    library = opened(tmp_path)
    assert [(e.uid, e.revision) for e in library.entries().entries] == [(theirs.uid, 2), (ours.uid, 1)]
    assert (library.folder(theirs.uid), library.results(theirs.uid)[0].model.id) == (newer, "m1")
    for wanted in ({"station": "a"}, {"task": "knot-tying"}, {"participant": "ann"}):
        assert [entry.uid for entry in library.entries(**wanted).entries] == [ours.uid]
    assert library.choices()["station"] == ["a", "b"]

    shutil.rmtree(newer)
    library.refresh()
    assert library.folder(theirs.uid) == tmp_path / "b/000001"


def test_pages_cover_every_recording_once_even_when_the_clock_was_wrong(tmp_path):
    for number in range(1, 26):  # enough to be read in another process
        wrong = number in (10, 11)
        shelve(tmp_path / f"{number:06}", day=1 if wrong else number, clock_trusted=not wrong)
    library = opened(tmp_path)
    pages = [library.entries(offset=offset, limit=10) for offset in (0, 10, 20, 30)]
    assert [name for page in pages for name in names(page)] == [f"{n:06}" for n in range(25, 0, -1)]
    assert {page.total for page in pages} == {25}
    for bad in ({"limit": 0}, {"limit": 10**6}, {"offset": -1}, {"offset": 10**30}):
        with pytest.raises(InputError, match="A page has"):
            library.entries(**bad)


def test_a_date_in_the_future_spoils_no_order_within_a_station_or_between_two(tmp_path):
    days = {"a+000001": 1, "b+000001": 2, "a+000002": 3, "a+000003": 4, "b+000002": 5, "a+000004": 6}
    for name, day in days.items():
        shelve(tmp_path / name, day=day, station=name[0], clock_trusted=name == "a+000003")
    wrong = read_manifest(tmp_path / "a+000004")
    wrong.model_copy(update={"started_at": "2099-01-01T00:00:00+00:00"}).save(tmp_path / "a+000004")
    assert names(opened(tmp_path).entries())[::-1] == [*list(days)[:4], "a+000004", "b+000002"]


def test_changes_by_other_programs_are_noticed_without_asking(tmp_path):
    first = shelve(tmp_path / "first", scored=False)
    shelve(tmp_path / "gone")
    library = opened(tmp_path)
    save_results(tmp_path / "first", [result_of(tmp_path / "first", first, "m1")])
    shutil.rmtree(tmp_path / "gone")
    shelve(tmp_path / "new", day=2)
    wait_for(lambda: names(library.entries()) == ["new", "first"])
    assert library.entries_of(first.uid)[0].grades == {"OP": "expert"}


@pytest.mark.parametrize(
    "harm",
    [
        lambda index: index.unlink(),
        lambda index: index.write_bytes(b""),
        lambda index: index.write_bytes(b"not a database" * 999),
        lambda index: index.write_bytes(index.read_bytes()[:4096].ljust(index.stat().st_size, b"\0")),
    ],
)
def test_a_lost_or_damaged_index_is_rebuilt_and_no_recording_changes(tmp_path, harm):
    for number in range(3):
        shelve(tmp_path / f"r{number}")
    library = opened(tmp_path)
    listed, files = library.entries(), {path: path.read_bytes() for path in tmp_path.glob("r*/*")}
    harm(tmp_path / INDEX)
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda _: library.entries(), range(4))) == [listed] * 4
        harm(tmp_path / INDEX)  # the station and the page each have a library, on one index
        assert list(pool.map(lambda _: opened(tmp_path).entries(), range(4))) == [listed] * 4
    assert {path: path.read_bytes() for path in tmp_path.glob("r*/*")} == files


def test_a_damaged_recording_is_reported_and_hides_no_other(tmp_path):
    for name in ("good", "bad", "unrated"):
        shelve(tmp_path / name)
    shelve(tmp_path / "discarded", discarded=True)
    for copy in tmp_path.glob("bad/*manifest.json*"):
        copy.write_text("{")
    (tmp_path / "unrated/ratings.json").write_text("[")
    library = opened(tmp_path)
    assert (names(library.entries()), names(library.entries(discarded=True))) == (
        ["unrated", "good"],
        ["discarded"],
    )
    use = library.disk_use()
    sizes = {f.name: sum(path.stat().st_size for path in f.iterdir()) for f in tmp_path.glob("[gud]*")}
    assert (use.recordings, use.recordings_bytes) == (3, sum(sizes.values()))
    assert (use.discarded_bytes, "bad/manifest.json is damaged" in use.unreadable[0]) == (
        sizes["discarded"],
        True,
    )


def test_a_learning_curve_says_where_the_model_changed(tmp_path):
    for day, model in enumerate([None, "m1", "m1", None, "m2", "m2"], 1):
        shelve(tmp_path / f"r{9 - day}", "ann", day, model=model, time_s=40 - day)
    shelve(tmp_path / "discarded", "ann", 9, discarded=True)
    shelve(tmp_path / "unscored", "ann", 9, scored=False)
    shelve(tmp_path / "other", "bob", 3, time_s=12)
    library = opened(tmp_path)
    history = library.history("ann", "knot-tying")
    assert [attempt.measurements["time_s"] for attempt in history] == [39, 38, 37, 36, 35, 34]
    assert [attempt.model_changed for attempt in history] == [False, False, False, False, True, False]
    assert [
        (row.participant, row.trials, row.first.measurements["time_s"], row.latest.measurements["time_s"])
        for row in library.cohort("knot-tying")
    ] == [("ann", 6, 39, 34), ("bob", 1, 12, 12)]


def test_the_queue_is_blind_shuffled_and_each_raters_own(tmp_path):
    made = [shelve(tmp_path / f"trial{n:02}", f"person{n}", n, model="m1") for n in range(1, 16)]
    shelve(tmp_path / "unfilmed", video=False)
    shelve(tmp_path / "discarded", discarded=True)
    shelve(tmp_path / "running", scored=False, stop_host_ns=None)
    shelve(tmp_path / "no-criteria", task="septoplasty")
    library = opened(tmp_path)
    queue = library.queue("Dr A")
    order = [library.folder_to_rate(video.token).name for video in queue.videos]
    assert sorted(order) == [f"trial{n:02}" for n in range(1, 16)] != order
    assert library.queue("Dr B").videos != queue.videos
    assert not any(word in json.dumps(asdict(queue)) for word in ("trial", "person", "expert", made[0].uid))

    token = queue.videos[0].token
    library.rate(token, "Dr A", {"OP": 4})
    assert (library.queue("dr a").videos, library.queue("Dr B").total) == (queue.videos[1:], 15)
    (rating,) = read_ratings(tmp_path / order[0])
    assert (rating.participant, rating.scores) == (f"person{int(order[0][5:])}", {"OP": 4})
    for bad, why in [
        ((token, "A", {"XX": 3}), "criteria"),
        ((token, "A", {"OP": 6}), "1 to 5"),
        (("x", "A", {}), "queue"),
    ]:
        with pytest.raises(InputError, match=why):
            library.rate(*bad)


def test_the_shortfall_counts_people_as_training_does(tmp_path):
    trials = [("ann", 5, 4), ("ann", 4, 4), ("bob", 3, 4), ("cy", 2, 3), ("dee", 5, 5)]
    for number, (person, *scores) in enumerate(trials):
        shelve(tmp_path / f"r{number}", person, discarded=person == "dee")
        for rater, score in zip("AB", scores, strict=True):
            rate(tmp_path / f"r{number}", rater, person, OP=score)
    labels = labels_from_ratings(tmp_path, ["OP"])
    assert [label.values["OP"] for label in labels] == ["4", "4", "3", "2"]
    found = {(s.criterion, s.level): (s.people, s.lacking) for s in opened(tmp_path).shortfall("knot-tying")}
    assert [found["OP", level] for level in ("beginner", "intermediate", "expert")] == [(1, 4)] * 3
    assert (len(found), found["TM", "expert"]) == (12, (0, 5))


def test_a_zip_comes_in_small_pieces_and_holds_the_whole_folder(tmp_path):
    uid = shelve(folder := tmp_path / "r1").uid
    (folder / "part-2").mkdir()
    (folder / "part-2/sensors.mcap").write_bytes(np.random.default_rng(0).bytes(3_000_000))
    files = {str(path.relative_to(tmp_path)): path.read_bytes() for path in folder.rglob("[!.]*.*")}
    (folder / "link").symlink_to(tmp_path / INDEX)
    pieces = list(opened(tmp_path).zipped(uid))
    archive = zipfile.ZipFile(io.BytesIO(b"".join(pieces)))
    assert {name: archive.read(name) for name in archive.namelist()} == files
    assert max(map(len, pieces)) < 300_000


def test_the_stations_process_loads_no_heavy_library():
    code = (
        "import sys, halsted.station.daemon; print({'numba', 'onnxruntime', 'openpyxl'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
