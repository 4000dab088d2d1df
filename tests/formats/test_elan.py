import numpy as np
import pympi
import pytest

import halsted
from halsted.errors import InputError
from halsted.formats.elan import read_elan
from halsted.recording.marks import write_marks
from halsted.trial import Mark
from numbered_video import write_video


def write_elan(path, tiers, video=None, origin_ms=None, tables=()):
    eaf = pympi.Eaf()
    eaf.remove_tier("default")
    if video:
        eaf.add_linked_file(f"file:///C:/My%20study/{video}", mimetype="video/mp4", time_origin=origin_ms)
    for name, table_origin_ms in tables:
        eaf.add_secondary_linked_file(f"file:///C:/{name}", mimetype="text/csv", time_origin=table_origin_ms)
    for tier, annotations in tiers.items():
        eaf.add_tier(tier)
        for annotation in annotations:
            eaf.add_annotation(tier, *annotation)
    eaf.to_file(str(path))
    return path


def write_wrist(path, start_s=0):
    path.write_text("time_s,ax_g,ay_g,az_g\n" + "".join(f"{start_s + i / 50},0,0,1\n" for i in range(300)))
    return path


def spans(trial):
    return [(mark.kind, round(mark.start_s, 6), round(mark.end_s, 6), mark.value) for mark in trial.marks]


def test_a_real_file_reads_as_in_pympi(real_data):
    path = real_data / "elan" / "sample_2.8.eaf"
    elan, theirs = read_elan(path), pympi.Eaf(str(path))
    assert len(elan.marks) == len(theirs.annotations)
    for tier in ("text", "gestures", "gest_included"):
        expected = sorted(
            (a / 1e3, b / 1e3, v.strip()) for a, b, v in theirs.get_annotation_data_for_tier(tier)
        )
        assert [(m.start_s, m.end_s, m.value) for m in elan.marks if m.kind == tier] == expected
    sentences = [mark for mark in elan.marks if mark.kind == "text"]
    for word in (mark for mark in elan.marks if mark.kind.startswith("words")):
        assert any(s.start_s <= word.start_s < word.end_s <= s.end_s + 1e-9 for s in sentences)


def test_alone_it_is_marks_whatever_the_tiers_case(tmp_path, cli):
    path = write_elan(tmp_path / "a.eaf", {"In Use": [(500, 2000, "")], "SIDE": [(600, 900, " Left")]})
    cli("import", path, "--out", tmp_path)
    assert spans(halsted.load(tmp_path / "a")) == [("in_use", 0.5, 2, ""), ("side", 0.6, 0.9, "left")]
    assert cli("score", path)["grades"] == {}
    assert "features" in cli("features", path)


@pytest.mark.parametrize(("start_s", "origin_ms"), [(0, 2500), (100, 102_500), (1.7e9, 2500)])
def test_offsets_align_the_files(tmp_path, cli, start_s, origin_ms):
    folder = tmp_path / "in"
    folder.mkdir()
    write_video(folder / "Film 1.mp4", 120)
    write_wrist(folder / "wrist.csv", start_s)
    links = {"video": "film%201.mp4", "origin_ms": 1000, "tables": [("wrist.csv", origin_ms)]}
    path = write_elan(folder / "t.eaf", {"gesture": [(0, 500, "G1")]}, **links)
    assert cli("import", folder, "--out", tmp_path)["recordings"] == [str(tmp_path / "t")]
    cli("import", folder, "--together", "u", "--out", tmp_path)
    cli("import", path, "--into", tmp_path / "u")
    for name in "tu":
        trial = halsted.load(tmp_path / name)
        assert [stream.time_s[0] for stream in trial.streams.values()] == pytest.approx([-1, -2.5])
        assert spans(trial) == [("gesture", 0, 0.5, "G1")]


def test_into_replaces_only_the_tiers_that_the_file_has(tmp_path, cli):
    cli("import", write_video(tmp_path / "film.mp4", 120), "--out", tmp_path)
    folder = tmp_path / "film"
    write_marks(
        folder, [Mark("surgeon", 0, np.inf, "ana"), Mark("tip", 0, 1, "1"), Mark("side", 0, 1, "left")]
    )
    before = (folder / "marks.json").read_bytes()
    path = write_elan(tmp_path / "a.eaf", {"Tip": [(1000, 2000, "2")], "side": []}, "film.mp4", 250)
    report = cli("import", path, "--into", folder)
    assert report["marks"] == {"tip": {"before": 1, "after": 1}, "side": {"before": 1, "after": 0}}
    assert spans(halsted.load(folder)) == [("surgeon", 0, 4, "ana"), ("tip", 1.25, 2.25, "2")]
    assert (folder / "marks.before-import.json").read_bytes() == before

    late = write_elan(tmp_path / "b.eaf", {"tip": [(60_000, 61_000, "1")]})
    assert "after the recording ends" in cli("import", late, "--into", folder, status=1)
    assert "one ELAN file" in cli("import", tmp_path / "film.mp4", "--into", folder, status=1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<ANNOTATION_DOCUMENT", '<!DOCTYPE a [<!ENTITY b "c">]><ANNOTATION_DOCUMENT', "DOCTYPE"),
        ("</ANNOTATION_DOCUMENT>", "", "damaged"),
        ("ANNOTATION_DOCUMENT", "html", "not an ELAN file"),
        ('"500"', '"nan"', "not a time"),
        ('"500"', '"5000"', "ends before"),
        ("TIER_ID", "NAME", "lacks 'TIER_ID'"),
        ("TIER_ID", 'PARENT_REF="tip" TIER_ID', "cycle"),
        ("<TIME_ORDER>", "<TIME_ORDER>" + "<a/>" * 1_000_000, "limit"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_files(tmp_path, old, new, message):
    path = write_elan(tmp_path / "a.eaf", {"tip": [(500, 2000, "1")]})
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        read_elan(path)
