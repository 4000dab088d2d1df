import pytest

from halsted.errors import InputError
from halsted_lab.labels import Label, read_labels

HEADER = "recording,participant,level\n"


@pytest.fixture
def read(tmp_path):
    def read(text, targets=("level",)):
        (tmp_path / "labels.csv").write_text(text, encoding="utf-8")
        return read_labels(tmp_path / "labels.csv", targets)

    return read


def test_a_spreadsheet_as_saved(read):
    text = "\ufeffSpring course;;\n\nNote; Participant ;RECORDING;Needle Handling\n"
    text += '"a;\nb";p1;t1;4,5\n;;;\n;p2;t1\n'
    assert read(text, ["needle_handling"]) == [
        Label("t1", "p1", {"needle_handling": "4.5"}, 4),
        Label("t1", "p2", {"needle_handling": None}, 7),
    ]


@pytest.mark.parametrize(
    "spellings",
    [
        ["Ana Ruiz", " ana  ruiz ", "ANA\u00a0RUIZ", "AnaRuiz\u200b", "Ana Ruiz."],
        ["Jos\u00e9", "Jose\u0301"],
        ["3", "3.0", "03", '"3,0"', "\uff13"],
    ],
)
def test_spelling_splits_neither_people_nor_classes(read, spellings):
    labels = read(HEADER + "".join(f"t{i},{each},{each}\n" for i, each in enumerate(spellings)))
    assert {(label.participant, label.values["level"]) for label in labels} == {(spellings[0], spellings[0])}


def test_different_values_stay_apart(read):
    cells = ["3", "30", "3.5", "-3", "3.00E+02", "0", "none", "n/a"]
    labels = read(HEADER + "".join(f"t{i},p,{cell}\n" for i, cell in enumerate(cells)))
    assert [label.values["level"] for label in labels] == ["3", "30", "3.5", "-3", "300", "0", "none", None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "t1,p1,3\nt1,P1,3.0\n", r"lines 2 and 3 \(t1, p1\) are duplicates"),
        (HEADER + "t1,p1,3\n\nt1,p1,4\n", r"lines 2 and 4 .* disagree on level \(3 or 4\)"),
        (HEADER + "t1,,3\n", "line 2: the participant is missing"),
        (HEADER + "t1,p1,3,5\n", "line 2: 4 cells"),
        (HEADER + 't1,p1,"1,234"\n', "line 2: '1,234' is ambiguous"),
        (HEADER + 't1,p1,"good\nt2,p2,bad\n', "line 2: a quotation mark"),
        (HEADER + "t1,p1,#REF!\n", "line 2: '#REF!'"),
        (HEADER, "no labels"),
        ("recording,participant,grade\nt1,p1,3\n", "no column is named 'level'.*grade"),
        ("recording,participant,level,Level\nt1,p1,3,4\n", "2 columns are named 'level'"),
    ],
)
def test_bad_labels(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
