import pytest
from openpyxl import Workbook

from halsted.errors import InputError
from halsted.library import Person, Roster
from halsted.library.roster_sheet import read_people

PEOPLE = [Person(id="R07", hand="left", level="PGY-2"), Person(id="Zoë", hand="right")]


@pytest.mark.parametrize(
    "text",
    [
        "id,handedness,level\nR07,left,PGY-2\nZoë,right,\n",
        "\ufeff2026\r\n\r\nName;Participant ID;Level;Hand (L/R)\r\nA B;R07;PGY-2;L\r\n;;;\r\nC;Zoë;;r",
        "Study ID\tDominant hand\tPGY\n R07 \tLeft-handed\tPGY-2\nZoe\u0308\tRIGHT\nR07\tleft\tPGY-2\n",
    ],
)
def test_a_roster_is_read_as_people_save_it(tmp_path, text):
    (path := tmp_path / "people.csv").write_bytes(text.encode())
    assert read_people(path) == PEOPLE


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("id,level\na,1\n", "needs the columns id and handedness"),
        ("id,hand\na,left\nb,\n", "line 3: the handedness is ''"),
        ("id,hand\na,both\n", "line 2: the handedness is 'both'"),
        ("id,hand\n,left\n", "line 2: the id is missing"),
        ("id,hand\na,left\nA,right\n", "line 3: A is on line 2 too"),
        (f"id,hand\n{'a' * 65},left\n", "1 to 64"),
        ("id,hand\n", "no people"),
        pytest.param("id,hand\n" + "".join(f"p{n},l\n" for n in range(2001)), "limit of 2,000", id="long"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, why):
    (path := tmp_path / "people.csv").write_text(text)
    with pytest.raises(InputError, match=why):
        read_people(path)


def test_importing_updates_and_adds_or_does_nothing(tmp_path):
    roster = Roster(tmp_path)
    roster.put(Person(id="stays"), Person(id="r07"))
    book = Workbook()
    for row in (["Class of 2026"], ["ID", "Handedness", "Level"], ["R07", "Left", "PGY-2"], [12, "R", 3]):
        book.active.append(row)
    book.save(tmp_path / "people.xlsx")
    roster.import_file(tmp_path / "people.xlsx")
    (tmp_path / "bad.csv").write_text("id,hand\nnew,left\nother,?\n")
    with pytest.raises(InputError, match="line 3"):
        roster.import_file(tmp_path / "bad.csv")
    assert Roster(tmp_path).people() == [Person(id="stays"), PEOPLE[0], Person(id="12", level="3")]
    assert (roster.remove("r07"), roster.remove("r07"), roster.get("R07")) == (True, False, None)


@pytest.mark.parametrize(("content", "why"), [('{"format": 2}', "newer"), ("{", "damaged")])
def test_a_file_that_cannot_be_read_is_not_written_over(tmp_path, content, why):
    (tmp_path / "roster.json").write_text(content)
    with pytest.raises(InputError, match=why):
        Roster(tmp_path).put(Person(id="new"))
    assert (tmp_path / "roster.json").read_text() == content


def test_the_spare_copy_stands_in_and_keeps_nobody_who_is_removed(tmp_path):
    (roster := Roster(tmp_path)).put(Person(id="stays"))
    before = (tmp_path / "roster.json").read_bytes()
    roster.put(Person(id="leaves"))
    (tmp_path / "roster.json").write_bytes(bytes(100))
    assert roster.get("leaves")
    (tmp_path / "roster.json").write_bytes(before)  # as after a power cut between the two copies
    roster.remove("leaves")
    assert [b"leaves" in path.read_bytes() for path in tmp_path.iterdir()] == [False, False]
