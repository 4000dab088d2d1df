import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from openpyxl import Workbook
from sklearn.metrics import cohen_kappa_score

from halsted.errors import InputError
from halsted.recording.manifest import Manifest
from halsted.recording.ratings import RATINGS, Rating, move_ratings, read_ratings, save_rating
from halsted_lab.labels import Label, labels_from_ratings, read_labels, tie_notes
from halsted_lab.raters import agreement

NOW = "2025-03-01T09:00:00Z"


def read(tmp_path, text, targets):
    (tmp_path / "labels.csv").write_text(text, encoding="utf-8")
    return read_labels(tmp_path / "labels.csv", targets)


def agreement_of(rows):
    by_rater = [{f"r{j}": {"x": str(v)} for j, v in enumerate(row) if v is not None} for row in rows]
    return agreement([Label(f"t{i}", "p", {}, i, each) for i, each in enumerate(by_rater)], "x")


def recording(folder):
    folder.mkdir()
    Manifest(start_host_ns=0).save(folder)
    return folder


def workbook(path, **sheets):
    book = Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_consensus_is_median_score_mean_number_and_commonest_class(tmp_path):
    text = "recording,participant,Rater,TM,grs,role\n"
    text += "t1,p1,Ana,1,10,faculty\nt1,p1,Bo,4,11,trainee\nt1,p1,Cy,5,18,Faculty\n"
    text += "t2,p2,ana,3,20,faculty\nt2,p2,Bo,4,,trainee\n"
    first, second = labels = read(tmp_path, text, ["TM", "grs", "role"])
    assert first.values == {"TM": "4", "grs": "13", "role": "faculty"}
    assert second.values == {"TM": "3", "grs": "20", "role": None}
    assert second.by_rater == {
        "Ana": {"TM": "3", "grs": "20", "role": "faculty"},
        "Bo": {"TM": "4", "role": "trainee"},
    }
    assert tie_notes(labels) == ["Raters are tied on role, left unrated: t2 (p2)."]


@pytest.mark.parametrize(
    "header", ["TM (Ana),tm [Bo]", "TM_rater1,TM_rater2", "R1 TM,R2 TM", "Rater A: TM,Rater B: TM"]
)
def test_a_column_for_each_rater(tmp_path, header):
    (label,) = read(tmp_path, f"recording,participant,{header},TM (mean)\nt1,p1,2,4,9\n", ["TM"])
    assert label.values == {"TM": "3"}
    assert list(label.ratings_of("TM").values()) == ["2", "4"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rater,TM\nt1,p1,Ana,3\nt1,p1,ANA,4\n", r"lines 2 and 3 \(t1, p1, Ana\) disagree on TM"),
        ("TM (Ana),TM (Bo)\nt1,p1,3,4\nt2,p2,about 3,2\n", "line 3: TM is 'about 3'"),
        ("TM_speed,TM_economy\nt1,p1,3,4\n", r"name them like 'TM \(Ana\)'"),
        ("TM (Ana),TM (ana)\nt1,p1,3,4\n", "same rater"),
        ("rater,TM (Ana),TM (Bo)\nt1,p1,Cy,3,4\n", "both in a column and in the header"),
    ],
)
def test_unclear_raters_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, "recording,participant," + text, ["TM"])


def test_a_workbook_as_people_save_it(tmp_path):
    rows = [["Spring course"], [], [None, "Recording", "Participant", "TM"], [None, "t1", 7, 4.0], []]
    path = workbook(tmp_path / "a.xlsx", Notes=[["Scores are 1-5"]], Scores=[*rows, [None, 12, "07"]])
    assert read_labels(path, ["TM"]) == [Label("t1", "7", {"TM": "4"}, 4), Label("12", "7", {"TM": None}, 6)]


def test_bad_workbooks(tmp_path):
    rows = [["recording", "participant", "TM"], ["t1", "p1", 3]]
    workbook(tmp_path / "two.xlsx", Ana=rows, Bo=rows)
    workbook(tmp_path / "empty.xlsx")
    (tmp_path / "text.xlsx").write_text("recording,participant,TM\n")
    with zipfile.ZipFile(tmp_path / "huge.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", bytes(21_000_000))
    messages = {
        "two": "Ana, Bo",
        "empty": "is empty",
        "text": "not a workbook",
        "huge": "limit",
        "no": "Cannot",
    }
    for name, message in messages.items():
        with pytest.raises(InputError, match=message):
            read_labels(tmp_path / f"{name}.xlsx", ["TM"])


def test_icc_of_shrout_and_fleiss_1979():
    rows = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    crossed = agreement_of(rows)
    assert (crossed.icc_form, crossed.icc) == ("ICC(2,1)", pytest.approx(0.29, abs=0.005))
    own_raters = agreement_of([[None] * 4 * i + row for i, row in enumerate(rows)])
    assert (own_raters.icc_form, own_raters.icc) == ("ICC(1,1)", pytest.approx(0.17, abs=0.005))


def test_kappa_of_cohen_1960():
    counts = {"aa": 88, "ab": 14, "ac": 18, "ba": 10, "bb": 40, "bc": 10, "ca": 2, "cb": 6, "cc": 12}
    found = agreement_of([pair for pair, count in counts.items() for _ in range(count)])
    assert (found.kappa, found.exact) == pytest.approx((0.492, 0.70), abs=0.0005)
    assert not found.weighted
    assert found.icc is None


@pytest.mark.parametrize("scale", [[1, 2, 3, 4, 5], [1, 2, 5], ["beginner", "intermediate", "expert"]])
def test_weighted_kappa_equals_scikit_learns(scale):
    rng = np.random.default_rng(0)
    a = rng.integers(len(scale), size=80)
    b = np.clip(a + rng.integers(-1, 3, size=80), 0, len(scale) - 1)
    a, b = np.array(scale)[a], np.array(scale)[b]
    steps = scale if isinstance(scale[0], str) else [1, 2, 3, 4, 5]
    expected = cohen_kappa_score(a, b, labels=steps, weights="quadratic")
    assert agreement_of(list(zip(a, b, strict=True))).kappa == pytest.approx(expected)


def test_agreement_is_undefined_without_overlap_or_variety():
    assert agreement_of([[3, None], [None, 4], [2, 2]]) is None
    same = agreement_of([[3, 3], [3, 3]])
    assert (same.exact, same.kappa, same.icc) == (1, None, None)


def test_station_ratings_become_labels(tmp_path):
    first, second = recording(tmp_path / "t1"), recording(tmp_path / "t2")
    with pytest.raises(InputError, match="No recording"):
        labels_from_ratings(tmp_path, ["TM"])
    save_rating(first, Rating("ana", "p1", {"TM": 1, "FO": 1}, NOW))
    save_rating(first, Rating("Ana", "p1", {"TM": 5}, NOW))
    save_rating(first, Rating("Bo", "p1", {"TM": 3}, NOW))
    save_rating(second, Rating("ANA", "p2", {"FO": 2}, NOW))
    assert labels_from_ratings(tmp_path, ["tm", "FO"]) == [
        Label("t1", "p1", {"tm": "4", "FO": None}, 1, {"Ana": {"tm": "5"}, "Bo": {"tm": "3"}}),
        Label("t2", "p2", {"tm": None, "FO": "2"}, 2, {"Ana": {"FO": "2"}}),
    ]
    with pytest.raises(InputError, match="They have FO, TM"):
        labels_from_ratings(tmp_path, ["RT"])


def test_raters_at_once_lose_nothing(tmp_path):
    folder = recording(tmp_path / "t1")
    ratings = [Rating(f"r{i:02}", "p1", {"TM": 1 + i % 5}, NOW) for i in range(24)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda rating: save_rating(folder, rating), ratings))
    assert sorted(read_ratings(folder), key=lambda rating: rating.rater) == ratings


def test_the_spare_copy_stands_in_and_keeps_nobody_who_is_erased(tmp_path):
    save_rating(folder := recording(tmp_path / "t1"), rating := Rating("Ana", "leaves", {"TM": 3}, NOW))
    (folder / RATINGS).write_bytes(bytes(100))
    assert read_ratings(folder) == [rating]
    (folder / RATINGS).unlink()  # as after a power cut between the two copies
    move_ratings(folder, "leaves", None)
    assert [b"leaves" in path.read_bytes() for path in folder.glob("*ratings*")] == [False, False]


@pytest.mark.parametrize(
    ("content", "message"), [('{"format": 2}', "newer"), ('{"format": 1, "r', "damaged")]
)
def test_ratings_that_cannot_be_read_are_not_overwritten(tmp_path, content, message):
    folder = recording(tmp_path / "t1")
    (folder / RATINGS).write_text(content)
    with pytest.raises(InputError, match=message):
        save_rating(folder, Rating("Ana", "p1", {"TM": 3}, NOW))
    assert (folder / RATINGS).read_text() == content


@pytest.mark.parametrize(
    ("rater", "scores"), [("", {"TM": 3}), ("A", {}), ("A", {"TM": 6}), ("A", {"TM": True})]
)
def test_bad_ratings(rater, scores):
    with pytest.raises(InputError):
        Rating(rater, "p1", scores, NOW)
