import csv
from dataclasses import replace

import av
import numpy as np
import pympi
import pytest

import halsted
from halsted.recording.save import save
from halsted.scoring.parts import parts_of
from halsted.trial import AccelStream, Mark, PoseStream, Trial
from halsted_sim.septoplasty.operation import Operation, simulate
from numbered_video import numbered_video

VALUES = ["=1+1", "-2", "@a", "007", "1-2", "'x", 'Jos\u00e9 "J", <b>&', "1", "two\nlines"]
FRAMES_S = np.delete(np.arange(120), range(40, 50)) / 30 + np.random.default_rng(0).uniform(0, 0.004, 110)


def recording(folder, video_start_s=0.4):
    rng = np.random.default_rng(1)
    position_mm, quaternion = rng.normal(0, 99, (160, 3)), rng.normal(size=(160, 4))
    position_mm[5:9] = quaternion[5:9] = np.nan
    accel, gyro, mag = rng.normal(size=(3, 190, 3))
    streams = {
        "left-Wrist": AccelStream(
            time_s=np.delete(np.arange(200), range(50, 60)) / 50 - 0.1,
            rate_hz=50,
            lost=10,
            accel_g=accel,
            gyro_dps=gyro,
            mag_ut=mag,
        ),
        "tool": PoseStream(
            time_s=np.arange(160) / 40 + 0.7,
            rate_hz=40,
            position_mm=position_mm,
            quaternion=quaternion,
            indicator=rng.uniform(size=160),
        ),
        "camera": numbered_video(FRAMES_S + video_start_s),
    }
    marks = [Mark("gesture", i / 4, (i + 1) / 4, value) for i, value in enumerate(VALUES)]
    save(Trial(streams=streams, marks=(*marks, Mark("gesture", 2.1, 3, "overlaps"))), folder)
    return halsted.load(folder)


@pytest.fixture
def trial(tmp_path):
    return recording(tmp_path / "rec")


def shown(path):
    with av.open(str(path)) as container:
        return [(frame.time, frame.to_ndarray().tobytes()) for frame in container.decode(video=0)]


def stored(trial):
    video = trial.streams["camera"]
    return [(video.time_s[index], frame.to_ndarray().tobytes()) for index, frame in video.frames()]


def test_everything_reads_back_equal_on_one_clock(trial, tmp_path, cli):
    (tmp_path / "out").mkdir()
    for form in ("csv", "mp4"):
        cli("export", trial.path, "--to", form, "--out", tmp_path / "out")
    cli("import", tmp_path / "out", "--together", "back", "--out", tmp_path)
    back = halsted.load(tmp_path / "back")
    assert back.marks == trial.marks
    for name in ("left-Wrist", "tool"):
        for field, value in vars(trial.streams[name]).items():
            if field != "details":
                np.testing.assert_array_equal(getattr(back.streams[name], field), value, field)
    np.testing.assert_allclose(
        back.streams["camera"].time_s[1:], trial.streams["camera"].time_s[1:], atol=1e-5
    )


def test_text_stays_text_in_a_spreadsheet(trial, tmp_path, cli):
    cli("export", trial.path, "--to", "csv", "--out", tmp_path / "tables")
    with (tmp_path / "tables" / "marks.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [row["value"] for row in csv.DictReader(file)]
    assert cells[:9] == [f"'{value}" for value in VALUES[:6]] + VALUES[6:]


@pytest.mark.parametrize("start_s", [0, 0.4, -0.11, -1.1])
def test_mp4_holds_the_stored_pictures_at_the_trials_times(tmp_path, cli, start_s):
    trial, path = recording(tmp_path / "rec", start_s), tmp_path / "a b.mp4"
    cli("export", trial.path, "--to", "mp4", "--out", path)
    frames, played = stored(trial), shown(path)
    frames = frames[max(0, sum(time_s <= 0 for time_s, _ in frames) - 1) :]
    assert [picture for _, picture in played] == [picture for _, picture in frames]
    assert [time_s for time_s, _ in played] == pytest.approx([0] + [t for t, _ in frames[1:]], abs=1e-5)
    content = path.read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")  # so that it plays while it loads
    with av.open(str(path)) as container:
        container.seek(2_500_000)
        landed = next(container.decode(video=0))
    assert 1.4 < landed.time <= 2.5
    assert (landed.time, landed.to_ndarray().tobytes()) in played


def test_mp4_of_a_damaged_recording_has_no_wrong_picture(tmp_path, cli, monkeypatch):
    monkeypatch.setattr("halsted.recording.log_writer.MAX_WAITING_BYTES", 200_000)  # for small chunks
    trial = recording(tmp_path / "rec", 0)
    whole, path = stored(trial), trial.path / "camera.video.mcap"
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 100] = bytes(100)
    path.write_bytes(content)
    cli("export", trial.path, "--to", "mp4", "--out", tmp_path)
    played = shown(tmp_path / "rec.mp4")
    assert 40 < len(played) < len(whole)
    assert {picture for _, picture in played} < {picture for _, picture in whole}
    assert played[-1][0] == pytest.approx(whole[-1][0], abs=1e-5)


def test_marks_go_to_elan_and_come_back(trial, tmp_path, cli):
    cli("export", trial.path, "--to", "mp4", "--out", tmp_path)
    path, video = cli("export", trial.path, "--to", "eaf", "--out", tmp_path)["files"]
    cli("import", path, "--into", trial.path)
    assert halsted.load(trial.path).marks == trial.marks

    eaf = pympi.Eaf(path, suppress_version_warning=True)
    assert eaf.get_linked_files()[0]["MEDIA_URL"] == f"file://{video}"
    assert [value for *_, value in eaf.get_annotation_data_for_tier("gesture")] == VALUES
    assert eaf.get_annotation_data_for_tier("gesture (2)") == [(2100, 3000, "overlaps")]
    eaf.add_annotation("shake", 100, 900)
    eaf.to_file(path)
    cli("import", path, "--into", trial.path)
    assert set(halsted.load(trial.path).marks) == {*trial.marks, Mark("shake", 0.1, 0.9)}
    other = recording(tmp_path / "other")
    assert "another recording" in cli("import", path, "--into", other.path, status=1)


@pytest.mark.parametrize(
    ("form", "taken"), [("csv", "rec-csv"), ("mp4", "rec.mp4"), ("eaf", "rec.eaf"), ("eaf", "rec.mp4")]
)
def test_nothing_is_overwritten(trial, tmp_path, cli, form, taken):
    (tmp_path / taken).write_text("mine")
    assert "exists already" in cli("export", trial.path, "--to", form, "--out", tmp_path, status=1)
    assert (tmp_path / taken).read_text() == "mine"
    assert {path.name for path in tmp_path.iterdir()} == {"rec", taken}


def test_a_recording_without_video(trial, tmp_path, cli):
    save(replace(trial, streams={"tool": trial.streams["tool"]}), tmp_path / "blind")
    assert "no stored video" in cli("export", tmp_path / "blind", "--to", "mp4", "--out", tmp_path, status=1)
    assert cli("export", tmp_path / "blind", "--to", "eaf", "--out", tmp_path)["files"] == [
        str(tmp_path / "blind.eaf")
    ]


def test_a_surgeon_corrected_in_elan_changes_nothing_else(tmp_path, cli):
    save(simulate(Operation())[0], tmp_path / "case")
    before = parts_of(halsted.load(tmp_path / "case"))
    cli("export", tmp_path / "case", "--to", "eaf", "--out", tmp_path)
    path = tmp_path / "case.eaf"
    assert pympi.Eaf(str(path), suppress_version_warning=True).get_annotation_data_for_tier("in_use")
    path.write_text(path.read_text().replace(f">{before[0].participant}<", ">zed<"))
    cli("import", path, "--into", tmp_path / "case")
    after = parts_of(halsted.load(tmp_path / "case"))
    assert [part.participant for part in after] == ["zed", before[1].participant]
    for old, new in zip(before, after, strict=True):
        assert new.surgeon.features == pytest.approx(old.surgeon.features, rel=0.01)


def test_a_logger_aligned_in_elan_joins_the_exports(trial, tmp_path, cli):
    out = tmp_path / "out"
    cli("export", trial.path, "--to", "eaf", "--out", out)
    cli("export", trial.path, "--to", "csv", "--out", out)
    (out / "extra.csv").write_text(
        "time_s,ax_g,ay_g,az_g\n" + "".join(f"{i / 50},0,0,1\n" for i in range(99))
    )
    eaf = pympi.Eaf(str(out / "rec.eaf"), suppress_version_warning=True)
    eaf.add_secondary_linked_file("file:///extra.csv", mimetype="text/csv", time_origin=500)
    eaf.to_file(str(out / "rec.eaf"))
    cli("import", out, "--together", "back", "--out", tmp_path)
    back = halsted.load(tmp_path / "back")
    starts_s = {name: stream.time_s[0] for name, stream in back.streams.items()}
    assert starts_s == pytest.approx({"accel": -0.5, "camera": 0, "left-Wrist": -0.1, "tool": 0.7})
    assert back.marks == trial.marks
