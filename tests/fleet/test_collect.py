"""`halsted collect` and `halsted deploy`, with real stations, their HTTPS servers and a real broker."""

import json
import random
import shutil
from dataclasses import replace

import pytest
import tomli_w

import halsted
from announced import announce
from commands import refusal, reported
from halsted.durable import spare_of
from halsted.library import Library
from halsted.recording.manifest import read_manifest
from halsted.recording.marks import read_marks, write_marks
from halsted.recording.ratings import read_ratings
from halsted.shipped import MODELS
from halsted.trial import Mark, Trial
from halsted_lab.fleet.client import Client, Unreachable
from halsted_lab.study import read_study
from halsted_sim.broker import free_port
from halsted_sim.site import READER, BareStation, certify, write_fleet
from halsted_sim.trainee import Performance
from shelf import holding, rate, result_of, shelve
from waiting import wait_for

TASK = "knot-tying"
TRIAL = Trial(streams=Performance(TASK, 0.9, 4).accel(), task=TASK, simulated=True)


def trial(participant):
    return replace(TRIAL, participant=participant)


def collect(folder, fleet):
    report = reported("collect", folder, "--fleet", fleet)
    assert report["problems"] == []
    return report["stations"]


def from_a(folder, site):
    (station,) = collect(folder, site.only_a).values()
    assert station["problems"] == []
    return station


def stored(folder):
    files = (path for path in folder.glob("results/*/*.json") if ".erasure" not in path.name)
    return sorted(result["id"] for path in files for result in json.loads(path.read_bytes()))


def ratings(folder):
    return sorted((rating.rater, rating.participant, rating.scores["OP"]) for rating in read_ratings(folder))


def test_two_stations_are_collected_once_into_a_folder_fit_for_browsing_and_training(site, tmp_path):
    originals = {
        f"{s.config.name}+{(f := s.add(trial(f'p{n}'))).name}": f for s in (site.a, site.b) for n in "12"
    }
    for score, folder in zip([1, 5, 1, 5], originals.values(), strict=True):
        rate(folder, "on-station", read_manifest(folder).participant, OP=score)
    first, again = collect(tmp_path, site.fleet), collect(tmp_path, site.fleet)
    for name in "ab":
        assert [first[name][key] for key in ("up", "availability", "state", "results", "recordings")] == [
            True, "online", "idle", 2, 2,
        ]  # fmt: skip
        assert [again[name][key] for key in ("results", "recordings", "bytes", "problems")] == [0, 0, 0, []]
    assert stored(tmp_path) == sorted(
        f"{read_manifest(f).uid}/{read_manifest(f).participant}/1" for f in originals.values()
    )
    for name, original in originals.items():
        for path in original.glob("[!.]*"):
            assert (tmp_path / name / path.name).read_bytes() == path.read_bytes()
        assert halsted.load(tmp_path / name).participant == read_manifest(original).participant
    (library := Library([tmp_path])).refresh()
    assert [entry.raters for entry in library.entries().entries] == [1] * 4
    assert {example.folder.name for example in read_study(tmp_path, None, ["OP"], None).examples} == {
        *originals
    }


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_cart_that_was_on_only_while_the_collector_was_away_loses_nothing(site, tmp_path, protocol):
    fleet = write_fleet(tmp_path / "fleet.toml", site.login(READER, protocol=protocol), [])
    collect(collection := tmp_path / "collection", fleet)
    with BareStation(tmp_path / "cart", "cart", site.login("cart"), None) as cart:
        ids = [announce(cart, number).id for number in range(30)]
        cart.records.erase_recording(announce(cart, 99, "erase-me").recording)
        wait_for(lambda: not len(cart.station.outbox))
    found = collect(collection, fleet)["cart"]
    assert (found["up"], found["availability"], found["problems"]) == (False, "stopped", [])
    assert set(ids) <= set(stored(collection))
    assert holding(collection, "erase-me") == []


def test_ratings_made_here_are_kept_and_follow_a_reassignment(site, tmp_path):
    original = site.a.add(trial("wrong"))
    rate(original, "both", "wrong", OP=1)
    rate(original, "there", "wrong", OP=1)
    from_a(tmp_path, site)
    rate(copy := tmp_path / f"a+{original.name}", "here", "wrong", OP=2)
    rate(copy, "both", "wrong", OP=3)
    rate(original, "there", "wrong", OP=4)
    site.a.records.reassign(original.name, "right")
    site.a.settle()
    site.a.records.erase_participant("wrong")
    from_a(tmp_path, site)
    assert ratings(copy) == [("both", "right", 3), ("here", "right", 2), ("there", "right", 4)]
    assert holding(tmp_path, '"wrong"') == []


def shared_case(station, name, *surgeons):
    manifest = shelve(folder := station.station.store.recordings / name, surgeons[0], scored=False)
    write_marks(folder, [Mark("surgeon", turn, turn + 1, who) for turn, who in enumerate(surgeons)])
    parts = [result_of(folder, manifest.model_copy(update={"participant": who})) for who in surgeons]
    station.records.publisher.publish(folder, parts)
    return folder


def test_erasures_reach_the_copies_and_retention_does_not(site, tmp_path):
    gone, records = "to-be-erased", site.a.records
    own, own_retired, retired, single = (site.a.add(trial(who)) for who in (gone, gone, "kept", "kept"))
    shared, shared_retired = (shared_case(site.a, name, gone, "stays") for name in ("case-1", "case-2"))
    from_a(tmp_path, site)
    copy = {f: tmp_path / f"a+{f.name}" for f in (own, own_retired, retired, single, shared, shared_retired)}
    for case in (shared, shared_retired):
        rate(copy[case], "here", gone, OP=1)
        rate(copy[case], "here", "stays", OP=2)
    Library([tmp_path]).refresh()
    for folder in (own_retired, retired, shared_retired):
        with records.undisturbed(folder):
            shutil.rmtree(folder)
    with records.undisturbed(shared):
        (shared / "camera.video.mcap").unlink()
    assert from_a(tmp_path, site)["erased"] == 0
    assert all(folder.exists() for folder in copy.values())

    records.erase_participant(gone)
    records.erase_recording(single.name)
    site.a.station.store.settle_result(shared)  # it has no samples to score
    from_a(tmp_path, site)
    assert [f for f in copy if copy[f].exists()] == [retired, shared, shared_retired]
    assert holding(tmp_path, gone) == []
    for case in (shared, shared_retired):
        assert ratings(copy[case]) == [("here", "stays", 2)]
        assert [mark.value for mark in read_marks(copy[case]).marks] == ["(erased)", "stays"]
        assert f"{read_manifest(copy[case]).uid}/stays/1" in stored(tmp_path)
        assert (copy[case] / "camera.video.mcap").exists()


def test_a_cut_download_goes_on_and_a_spoilt_one_is_fetched_anew(site, tmp_path, monkeypatch):
    from_a(tmp_path, site)
    shelve(original := site.a.station.store.recordings / "long")
    (original / "camera.video.mcap").write_bytes(video := random.Random(0).randbytes(3_000_000))
    copy, blocks = tmp_path / "a+long", Client.blocks

    def cut(client, path, first_byte, size_bytes, **query):
        yield from blocks(client, path, first_byte, min(size_bytes, 2_000_000), **query)
        if size_bytes > 2_000_000:
            raise Unreachable("The cable is out.")

    for is_spoilt, megabytes in ((False, 1), (True, 4)):
        with monkeypatch.context() as patch:
            patch.setattr(Client, "blocks", cut)
            assert collect(tmp_path, site.only_a)["a"]["problems"] == ["The cable is out."]
        assert not copy.exists()
        if is_spoilt:
            (tmp_path / ".partial" / copy.name / "camera.video.mcap").write_bytes(bytes(2_000_000))
        assert from_a(tmp_path, site)["bytes"] // 10**6 == megabytes
        assert (copy / "camera.video.mcap").read_bytes() == video
        shutil.rmtree(copy)
    shutil.rmtree(original)


def test_damage_at_either_end_spoils_nothing_at_the_other(site, tmp_path):
    original = site.a.add(trial("p"))
    from_a(tmp_path, site)
    before, manifest = stored(tmp_path), (original / "manifest.json").read_bytes()
    for path in (*tmp_path.glob("*/.collected.json"), *tmp_path.glob("results/a/*")):
        path.write_bytes(bytes(path.stat().st_size))
    assert (from_a(tmp_path, site)["bytes"], stored(tmp_path)) == (0, before)

    (original / "manifest.json").write_bytes(bytes(len(manifest)))
    from_a(tmp_path / "fresh", site)  # the station has a spare copy
    assert (tmp_path / "fresh" / f"a+{original.name}" / "manifest.json").read_bytes() == manifest
    spare_of(original / "manifest.json").write_bytes(bytes(len(manifest)))
    (problem,) = collect(tmp_path, site.only_a)["a"]["problems"]
    assert "manifest.json is damaged on the station" in problem
    assert (tmp_path / f"a+{original.name}" / "manifest.json").read_bytes() == manifest
    shutil.rmtree(original)


def test_the_running_recording_waits(site, tmp_path):
    site.a.records.open_folder = folder = site.a.add(trial("p"))
    from_a(tmp_path, site)
    site.a.records.open_folder = None
    assert not (tmp_path / f"a+{folder.name}").exists()
    assert from_a(tmp_path, site)["recordings"] == 1


def test_a_model_is_deployed_and_each_failure_is_told(site, tmp_path):
    model = MODELS / f"{TASK}-simulated.halsted"
    site.b.station.scorer.open()
    certify(tmp_path, "stranger", None)
    (tmp_path / "wrong").write_text("not-the-password")
    a = site.a.address()
    stations = {
        "b": site.b.address(),
        "a": a | {"password_file": "wrong"},
        "untrusted": a | {"certificate_file": "stranger.crt"},
        "mistaken": a,
        "off": a | {"url": f"https://127.0.0.1:{free_port()}"},
    }
    (fleet := tmp_path / "fleet.toml").write_text(tomli_w.dumps({"stations": stations}))
    report = reported("deploy", model, "--fleet", fleet)
    said = ["Active.", "password is wrong", "not trusted", "is 'a', not mistaken", "cannot be reached"]
    for (name, found), words in zip(report["stations"].items(), said, strict=True):
        assert (found["ok"], words in found["outcome"]) == (name == "b", True), found
    assert site.b.station.models.active(TASK).summary.id == report["model"]
    assert not (site.a.config.data_dir / "models").exists()
    again = reported("deploy", model, "--fleet", fleet, "--station", "b")["stations"]
    assert again == {"b": {"ok": True, "outcome": "Was active already."}}
    fleet.write_text(fleet.read_text().replace("https:", "http:"))
    assert "https://HOST:PORT" in refusal("deploy", model, "--fleet", fleet)
