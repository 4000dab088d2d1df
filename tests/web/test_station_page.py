"""A lab's whole loop, and an operation, on a real station with emulated devices."""

import csv
import json
import re
from contextlib import contextmanager

from playwright.sync_api import expect

from commands import reported
from halsted.recording.manifest import read_manifest
from halsted.recording.marks import read_marks
from halsted.recording.ratings import Rating, read_ratings, save_rating
from halsted.shipped import FIRMWARE_CONFIG
from halsted.station.config import read_config
from halsted.tasks import find_task
from halsted_sim.bench import Scene, running_bench, stage_task
from halsted_sim.cohort import write_cohort
from halsted_sim.demo import running_station_process
from halsted_sim.septoplasty import Operation, simulate
from visitors import HOSTILE_ID, Client
from waiting import wait_for


@contextmanager
def station_on(bench):
    """Gives an admin's client, once the station is ready."""

    def ready():
        try:
            client = Client(bench.link)
        except ConnectionRefusedError:
            return None
        return client.get("/api/status").json["ready"] and client

    with running_station_process(bench.station_file):
        yield wait_for(ready, 280)


def start(tablet, participant):
    tablet.tap(participant)
    expect(tablet.button("Start")).to_be_disabled()
    tablet.page.get_by_label("Each sensor sits as described").check()
    tablet.tap("Start")
    expect(tablet.page.get_by_role("timer")).to_be_visible()


@contextmanager
def disk_shown_as_full(page):
    def answer(route):
        glance = route.fetch().json()
        glance["status"]["disk"]["state"] = "full"
        route.fulfill(json=glance)

    page.route("**/api/glance", answer)
    yield
    page.unroute_all(behavior="wait")


def rated_cohort(recordings):
    with write_cohort(find_task("knot-tying"), recordings, 15, 12, video=False).open() as file:
        for row in csv.DictReader(file):
            scores = {"OP": int(row["OP"])}
            save_rating(recordings / row["recording"], Rating("earlier", row["participant"], scores, ""))


def test_record_rate_train_upload_and_get_a_grade(visit, tmp_path):
    recordings, model = tmp_path / "data" / "recordings", tmp_path / "knots.halsted"
    (task := tmp_path / "task.toml").write_text(
        (FIRMWARE_CONFIG / "tasks/knot-tying.toml").read_text().replace("= 33", "= 8")
    )
    (roster := tmp_path / "class.csv").write_text(
        f"id,handedness,level\nR-014,right,PGY-2\n{HOSTILE_ID},left,\n"
    )
    with running_bench(tmp_path, stage_task("knot-tying", 0.9, 8, tmp_path), tasks=[task]) as bench:
        bench.station_file.write_text(re.sub(r"(?m)^knot-tying = .*", "", bench.station_file.read_text()))
        with station_on(bench) as client:
            admin = visit(bench.link)
            admin.follow("Manage")
            admin.choose_file("Import roster", roster)
            admin.sees("right-handed, PGY-2")
            admin.tap("Add account")
            admin.page.get_by_label("Name").fill("faculty")
            admin.page.get_by_label("Role").select_option("rater")
            admin.tap("Add")
            password = admin.page.locator(".secret").inner_text()
            admin.tap("Done")

            # Record. Neither a reload nor a second tablet disturbs it.
            admin.follow("Record")
            admin.tap("Knot tying")
            expect(admin.page.get_by_label("Live picture of camera")).to_be_visible()
            admin.tap("Flash")
            admin.sees("wax9-a is flashing white")
            admin.fits("setup")
            for source in ("wax9-b", "wax9-a"):
                admin.tap("Swap", "Swap")
                admin.sees(f"Dominant wrist ({source})")
            with disk_shown_as_full(admin.page):
                admin.sees("The disk cannot take a recording")
            start(admin, HOSTILE_ID)
            admin.page.reload()
            second = visit(bench.link)
            second.sees(HOSTILE_ID)
            second.page.context.close()
            admin.sees("There is no model for this task yet")
            expect(admin.page.locator(".measurements .section").first).to_have_text("Dominant wrist")
            expect(admin.page.get_by_role("cell", name="Idle share", exact=True)).to_have_count(3)
            (first,) = recordings.iterdir()
            manifest = read_manifest(first)
            assert manifest.hand == "left"
            assert manifest.stop_host_ns - manifest.start_host_ns > 7.9e9
            admin.tap("Reassign")
            admin.page.get_by_label("Participant").fill("R-014")
            admin.tap("Reassign")
            admin.sees("revision 2")
            expect(admin.page.locator("h1")).to_have_text("R-014")

            # Rate, by keyboard.
            rater = visit(read_config(bench.station_file).web.url)
            rater.log_in("faculty", "a guess")
            rater.sees("The name or the password is wrong")
            rater.fits("login")
            rater.log_in("faculty", password)
            rater.sees("Please ask faculty")
            rater.sees("5 more")
            rater.video_is_at(0.1)
            expect(rater.page.locator("nav a")).to_have_text(["Rate"])
            rater.fits("rate")
            assert "R-014" not in rater.page.content()
            for key in ("+", "4", "5", "4", "5"):
                rater.page.keyboard.press(key)
            expect(rater.page.locator("video")).to_have_js_property("playbackRate", 1.5)
            rater.page.keyboard.press("Enter")
            rater.sees("There is nothing left to rate")
            assert read_ratings(first)[0].scores == {"TM": 4, "SH": 5, "FO": 4, "OP": 5}

            # Train on those ratings and earlier ones, upload, and record again.
            rated_cohort(recordings)
            wrists = "--sensors", "dominant_wrist", "other_wrist"
            trained = reported("train", recordings, "--target", "OP", *wrists, "--out", model)
            assert (trained["people"], trained["beats_baseline"]) == (16, True)
            admin.follow("Manage")
            admin.choose_file("Upload a model", roster)
            expect(admin.page.locator("#toasts .bad")).to_be_visible()
            admin.choose_file("Upload a model", model)
            admin.tap("Activate")
            expect(admin.button("Roll back")).to_be_visible()
            admin.fits("manage")
            admin.follow("Record")
            start(admin, "R-014")
            admin.tap("Redo")
            admin.sees("Hands ready")
            wait_for(lambda: client.get("/api/recordings?discarded=true").json["total"])
            admin.fits("recording")
            expect(admin.page.locator(".grade b")).to_have_text(re.compile("Expert|Intermediate"))
            admin.sees("% confident")
            admin.sees("Last time")
            admin.video_is_at(0)
            admin.fits("result")
            admin.tap("Discard", "Restore")
            admin.sees("revision 3")

            # Grade the first trial too, and erase its maker.
            admin.follow("Manage")
            admin.page.locator(".item", has_text="knots").get_by_text("Grade earlier trials").tap()
            assert "knots" in wait_for(lambda: (f := first / "result-3.json").exists() and f.read_text(), 280)
            admin.tap("Roll back")
            expect(admin.button("Activate")).to_be_visible()
            admin.tap("Erase a participant…")
            admin.page.get_by_label("Participant").fill("R-014")
            admin.tap("Continue")
            admin.tap("Erase")
            admin.sees("Recordings deleted: 3")
            files = [path for path in (tmp_path / "data").rglob("*") if path.is_file()]
            assert [path for path in files if path.suffix == ".mp4" or b"R-014" in path.read_bytes()] == []


def test_a_septoplasty_from_calibration_to_corrected_marks(visit, scene, tmp_path):
    poses = list(simulate(Operation(seconds=90))[0].streams.values())
    with running_bench(tmp_path, Scene([], poses, scene.video)) as bench, station_on(bench) as client:
        nurse = visit(bench.link)
        nurse.sees("No video without the patient's consent")
        nurse.tap("Add")
        nurse.page.get_by_label("Study id").fill("attending")
        nurse.tap("Add")
        nurse.sees("attending: right-handed")
        assert client.get("/api/preview?camera=camera&task=septoplasty").status == 204
        nurse.page.get_by_label("consented").check()
        nurse.page.get_by_label("Each sensor sits as described").check()
        expect(nurse.page.get_by_label("Live picture of camera")).to_be_visible()
        nurse.fits("setup")
        nurse.tap("Start", "Pause video")
        nurse.sees("Video is paused")
        expect(nurse.page.locator(".sensor .pill").first).to_have_text("Paused")
        assert client.get("/api/preview?camera=camera&task=septoplasty&consent=true").status == 204
        nurse.tap("Resume video")

        bench.rewind_poses()
        nurse.tap("Calibrate")
        nurse.sees("Rest one tip in the dimple")
        bench.rewind_poses()
        nurse.sees("pivot the other tip")
        nurse.fits("calibrating")
        expect(nurse.button("Calibrate again")).to_be_visible()
        nurse.tap("Someone else…")
        nurse.page.get_by_label("Participant").fill("resident")
        nurse.tap("Hand over")
        expect(nurse.button("resident")).to_have_attribute("aria-pressed", "true")
        nurse.tap("Left")
        nurse.page.reload()
        expect(nurse.button("Left")).to_have_attribute("aria-pressed", "true")
        expect(nurse.page.locator(".figure", has_text="Strokes").locator("b")).to_have_text(
            re.compile(r"[6-9]|\d\d")
        )
        nurse.fits("operating")
        nurse.tap("Stop", "End case")

        nurse.sees("revision 1")
        if nurse.button("resident").count():
            nurse.tap("resident")
        nurse.sees(re.compile(r"Search graph: \d+ strokes"))
        nurse.tap("Correct marks")
        expect(nurse.button("Save and score again")).to_be_in_viewport()
        nurse.page.get_by_role("textbox", name="Surgeon").fill("fellow")
        nurse.fits("marks")
        nurse.tap("Save and score again")
        nurse.sees("revision 2")
        (case,) = (tmp_path / "data" / "recordings").iterdir()
        marks = {(mark.kind, mark.value) for mark in read_marks(case).marks}
        assert marks == {
            ("pivot", "1"),
            ("pivot", "2"),
            ("registration", ""),
            ("surgeon", "fellow"),
            ("side", "left"),
        }
        results = {one["participant"]: one for one in json.loads((case / "result-2.json").read_text())}
        assert results["fellow"]["measurements"]["strokes"]["value"] >= 5
        assert results["resident"]["retracted"]
        assert read_manifest(case).video_consent
