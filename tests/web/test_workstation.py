"""`browse` and `report`, over two stations' recordings."""

import csv
import io
import json
import subprocess
import zipfile
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

import halsted
from commands import HALSTED, halsted_json
from halsted.recording.ratings import read_ratings
from halsted.recording.save import save
from halsted.scoring.bundle import read_bundle
from halsted.scoring.result import save_results
from halsted.scoring.score import score
from halsted.station.web.detail import detail_of
from halsted.trial import AccelStream, Trial
from halsted_sim.bench import demo_models
from halsted_sim.bench_video import film
from halsted_sim.septoplasty import Operation, simulate
from halsted_sim.trainee import Performance
from visitors import HOSTILE_ID, Client

MOMENT = {"start_s": 20.5, "end_s": 24, "text": "Strokes were higher than the experts'."}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    root = tmp_path_factory.mktemp("lab")
    bench, case = root / "bench" / "recordings", root / "cart" / "recordings" / "000001-case"
    performance = Performance("knot-tying", 0.9, 5)
    streams = {**performance.accel(), "camera": film(performance)}
    trial = Trial(streams=streams, task="knot-tying", participant=HOSTILE_ID, station="bench", simulated=True)
    save(trial, first := bench / "000001-first")
    (result,) = score(halsted.load(first), read_bundle(demo_models()["knot-tying"]))
    save_results(first, [result])
    save(replace(trial, streams=performance.accel()), second := bench / "000002-second")
    newer = result.model.model_copy(update={"id": "2", "name": "newer"})
    save_results(second, [result.model_copy(update={"model": newer})])

    operation, _ = simulate(Operation())
    slow = replace(streams["camera"], time_s=streams["camera"].time_s * 9.6, rate_hz=30 / 9.6)
    save(replace(operation, streams={**operation.streams, "camera": slow}, station="cart"), case)
    results = score(halsted.load(case), None)
    save_results(case, [type(one).model_validate(dict(one, moments=[MOMENT])) for one in results])

    with subprocess.Popen([HALSTED, "browse", root], stderr=subprocess.PIPE, text=True) as process:
        try:
            link = process.stderr.readline().split()[-1]
            yield SimpleNamespace(link=link, pid=process.pid, first=first, second=second, case=case)
        finally:
            process.terminate()


def test_progress_shows_where_the_model_changed_and_an_id_stays_text(lab, visit):
    tablet = visit(lab.link)
    tablet.sees("4 recordings")
    tablet.sees("TM: time and motion")
    expect(tablet.page.locator("nav a")).to_have_text(["Results", "Progress", "Rate"])
    tablet.fits("list")
    tablet.follow("Progress")
    tablet.tap("Knot tying")
    tablet.sees("Model changed")
    tablet.fits("cohort")
    with tablet.page.expect_download() as download:
        tablet.follow("CSV")
    (row,) = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert (row["participant"], row["trials"], row["latest.model"]) == (f"'{HOSTILE_ID}", "2", "newer")
    tablet.follow(HOSTILE_ID)
    tablet.sees("The model changed at trial 2, to “newer”")
    expect(tablet.page.locator("h1")).to_have_text(HOSTILE_ID)
    tablet.fits("curves")


def test_a_stroke_or_a_flagged_moment_seeks_the_video(lab, visit):
    tablet = visit(lab.link)
    tablet.follow("attending")
    tablet.video_is_at(0)
    tablet.tap("0:20")
    assert tablet.video_is_at(1) == pytest.approx(20.5)

    trial = halsted.load(lab.case)
    starts_s = detail_of(trial)["surgeons"][0]["strokes"]["start_s"]
    timeline = tablet.page.get_by_label("Timeline")
    gutter, width = 76, timeline.bounding_box()["width"]
    timeline.click(position={"x": gutter + (width - gutter) * (starts_s[-1] + 0.1) / 48, "y": 58})
    assert tablet.video_is_at(21) == pytest.approx(starts_s[-1], abs=0.01)
    tablet.sees(f"Stroke {len(starts_s)}, at")

    tablet.page.get_by_label("Search graph").click()
    sought_s = tablet.video_is_at(0)
    assert sought_s < starts_s[-1]
    assert min(abs(start_s - sought_s) for start_s in starts_s) < 0.01
    tablet.fits("case")
    loaded = " ".join(region.path for region in psutil.Process(lab.pid).memory_maps())
    assert ("llvmlite" in loaded, "onnxruntime" in loaded) == (False, False)


def test_nothing_that_a_rater_is_sent_tells_whose_video_it_is(lab):
    admin = Client(lab.link)
    password = admin.post("/api/accounts", name="faculty", role="rater").json["password"]
    rater = Client(lab.link)
    rater.log_in("faculty", password)
    queue = rater.get("/api/queue")
    (token,) = (video["token"] for video in queue.json["videos"])
    video = rater.get(f"/api/queue/{token}/video")
    assert rater.get(f"/api/queue/{token}/video", Range="bytes=4-7").body == b"ftyp"
    (lab.first / "ratings.json").write_text("damaged")
    refused = rater.post(f"/api/queue/{token}", scores={"OP": 4})
    (lab.first / "ratings.json").unlink()
    assert (refused.status, rater.post(f"/api/queue/{token}", scores={"OP": 4}).status) == (400, 200)
    assert [(one.rater, one.participant) for one in read_ratings(lab.first)] == [("faculty", HOSTILE_ID)]
    sent = b"".join(bytes(answer.headers) + answer.body for answer in (queue, video, refused))
    for secret in ("onerror", halsted.load(lab.first).uid, lab.first.name, "bench", "expert"):
        assert secret.encode() not in sent
    assert "1970" in video.headers["Last-Modified"]


def test_a_recording_downloads_whole(lab):
    archive = Client(lab.link).get(f"/api/recordings/{halsted.load(lab.case).uid}/zip")
    with zipfile.ZipFile(io.BytesIO(archive.body)) as files:
        assert files.read("000001-case/sensors.mcap") == (lab.case / "sensors.mcap").read_bytes()


def test_the_report_is_the_result_view_in_one_file(lab, visit, tmp_path):
    halsted_json("report", lab.first, "--out", out := tmp_path / "report.html")
    tablet = visit(out.as_uri())
    expect(tablet.page.locator("h1")).to_have_text(HOSTILE_ID)
    grades = json.loads((lab.first / "result-1.json").read_text())[0]["grades"].values()
    expect(tablet.page.locator(".grade b")).to_have_text([grade["label"].title() for grade in grades])
    tablet.sees("right on unseen people")
    tablet.video_is_at(0)
    tablet.page.pdf(path=tmp_path / "report.pdf")
    tablet.page.emulate_media(media="print")
    expect(tablet.button("Print")).to_be_hidden()

    halsted_json("report", lab.second, "--out", out)
    visit(out.as_uri()).sees("Last time")


def test_a_long_trace_keeps_its_peaks_and_its_gaps():
    time_s = np.arange(0, 3 * 3600, 0.02)
    time_s = time_s[(time_s < 5000) | (time_s > 5010)]
    accel_g = np.tile([0.0, 0, 1], (len(time_s), 1))
    accel_g[123_456, 2] = 7
    (trace,) = detail_of(Trial(streams={"wrist": AccelStream(time_s=time_s, rate_hz=50, accel_g=accel_g)}))[
        "traces"
    ]
    assert len(trace["high"]) <= 20_001
    assert trace["high"][int(time_s[123_456] / trace["step_s"])] == 7
    assert np.isnan(trace["low"][int(5005 / trace["step_s"])])
