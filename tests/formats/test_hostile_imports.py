"""Other programs' files that are built to do harm."""

import io
import os
import socket
import zipfile

import av
import numpy as np
import pytest

from benchmarks.fuzz import samples
from halsted.errors import InputError
from halsted.formats.elan_export import elan_document
from halsted.formats.files import read_file
from halsted.formats.pivot import read_poses
from halsted.h264 import Decoder, Encoder
from halsted.library.roster_sheet import read_people
from halsted.station.config import read_config
from halsted.trial import Mark
from halsted_lab.labels import read_labels

SHEET = "xl/worksheets/sheet1.xml"
OWN = "trial_time (s),w.ax (g),w.ay (g),w.az (g)"
ENTITIES = b'<!DOCTYPE a [<!ENTITY a "aaaaaaaa"><!ENTITY b "&a;&a;&a;&a;"><!ENTITY c SYSTEM "file:other">]>'


def own_table(time_s, accel_g=1.0):
    return "\n".join([OWN, *(f"{each!r},0,0,{accel_g}" for each in time_s.tolist())]).encode()


def plus(old, new):
    header, pictures = samples.plus()
    assert old in header
    return header.replace(old, new) + pictures


def slow_video():
    with av.open(content := io.BytesIO(), "w", "matroska") as container:
        stream = container.add_stream("mpeg4", 30)
        stream.width, stream.height = 64, 48
        for index, picture in enumerate(samples.pictures(8)):
            picture.pts = index if index < 7 else 30 * 50_000
            container.mux(stream.encode(picture))
    return content.getvalue()


@pytest.mark.parametrize(
    ("ending", "make", "cause"),
    [
        ("csv", lambda: own_table(np.arange(50) * 1e-9), "outside 1 to 10000"),
        ("csv", lambda: own_table(np.r_[np.arange(50) / 9000, 80_000]), "only 51 samples in 80,000 s"),
        ("csv", lambda: own_table(np.r_[np.arange(50), 900_000]), "250.0 hours"),
        ("csv", lambda: own_table(np.arange(50) / 50, 1e300), "limit of 400 g"),
        (
            "csv",
            lambda: samples.table("time_s,ax,ay,az", np.r_[samples.TIME_S[1:], 8e4], samples.ACCEL_G),
            "too few",
        ),
        (
            "csv",
            lambda: samples.table(
                ",".join(["time_s", *(f"s{i}_a{a}" for i in range(41) for a in "xyz")]),
                samples.TIME_S,
                *[samples.ACCEL_G] * 41,
            ),
            "41 sensors",
        ),
        (
            "csv",
            lambda: b"time,ax,ay,az\n1:00:00,0,0,1\n1:00:01" + b" " * 90_000 + b"x,0,0,1\n",
            "not a time",
        ),
        (
            "csv",
            lambda: b"kind,start trial_time (s),end trial_time (s),value\nshake,0,1e300,\n",
            "mark at a time",
        ),
        ("mha", lambda: plus(b"LOCAL", b"../other.raw"), "in another file"),
        ("mha", lambda: plus(b"8 6 12", b"99999 99999 12"), "limit is 4096"),
        ("mha", lambda: plus(b"Timestamp = 100.22", b"Timestamp = 1e300"), "time past the limit"),
        ("eaf", lambda: ENTITIES + b"<ANNOTATION_DOCUMENT>&b;</ANNOTATION_DOCUMENT>", "DOCTYPE"),
        ("eaf", lambda: b"<a>" * 100_000 + b"</a>" * 100_000, "not an ELAN file"),
        ("mkv", slow_video, "only 8 samples in 50,000 s"),
    ],
)
def test_an_absurd_file_is_refused_with_its_cause(ending, make, cause, tmp_path):
    (path := tmp_path / f"trial.{ending}").write_bytes(make())
    with pytest.raises(InputError, match=cause):
        read_file(path)


def test_a_file_that_points_at_another_or_at_a_server_opens_neither(tmp_path, cli):
    (tmp_path / "other.mts").write_bytes(samples.video("mpegts"))
    (tmp_path / "wrist.csv").write_bytes(samples.tables()[0])
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/other.mts"
        for target in (url, "other.mts"):
            for text in (
                f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST\n",
                f"ffconcat version 1.0\nfile '{target}'\n",
            ):
                (tmp_path / "list.mp4").write_text(text)
                assert "not a video" in cli("inspect", tmp_path / "list.mp4", status=1)
        for number, target in enumerate((url, (tmp_path / "wrist.csv").as_uri())):
            marks = tmp_path / f"{number}.eaf"
            marks.write_bytes(samples.elan().replace(b"file:///films/wrist.csv", target.encode()))
            (made,) = cli("import", marks, "--out", tmp_path / "out")["recordings"]
            assert cli("inspect", made)["streams"] == {}
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_name_cannot_lead_out_of_the_folder(tmp_path, cli):
    (path := tmp_path / "...csv").write_bytes(samples.tables()[0])
    assert "leading dot" in cli("import", path, "--out", tmp_path / "a" / "b", status=1)
    assert not (tmp_path / "a").exists()


def test_a_picture_larger_than_its_container_said_is_not_decoded():
    for width, decoded in ((4096, 1), (4160, 0)):
        picture = av.VideoFrame.from_ndarray(np.zeros((6144, width), np.uint8), "yuv420p")
        decoder = Decoder()
        assert (
            len(decoder.decode(Encoder(width, 4096, 30).encode(picture, 0)[0], 0) + decoder.restart())
            == decoded
        )


def test_marks_that_all_overlap_each_get_a_tier():
    marks = [Mark("a", number, 1e6) for number in range(5000)]
    assert elan_document("", marks, [], []).count(b"<TIER ") == 5000


def with_rows(rows):
    parts = samples.workbook(samples.ROSTER)
    return samples.zipped(parts | {SHEET: parts[SHEET].replace(b"</sheetData>", rows + b"</sheetData>")})


def with_part(content, method=zipfile.ZIP_DEFLATED):
    return samples.zipped(samples.workbook(samples.ROSTER) | {SHEET: content}, method)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: with_part(bytes(21_000_000)), "more than 20 MB"),
        (lambda: with_part(b"", zipfile.ZIP_LZMA), "other than deflate"),
        (lambda: with_part(ENTITIES + b"<a>&b;</a>"), "DOCTYPE"),
        (lambda: with_part((ENTITIES + b"<a>&b;</a>").decode().encode("utf-16")), "DOCTYPE"),
        (lambda: with_part(b"<a>" * 500_001), "500,000 elements"),
        (lambda: with_rows(b'<row><c r="XFD9"><v>1</v></c></row>' * 400), "reaches too far"),
    ],
)
def test_a_hostile_workbook_is_refused(make, cause, tmp_path):
    (path := tmp_path / "roster.xlsx").write_bytes(make())
    with pytest.raises(InputError, match=cause):
        read_people(path)


def test_a_sheet_has_a_limit_on_cells_and_on_their_length(tmp_path):
    for text, cause in [
        ("recording,participant,TM\na," + "0" * 50_000 + "x,1\n", "1,000 characters"),
        ("recording,participant,TM" + ",x" * 2000 + "\n" + "a,b,1\n" * 1000, "2,000,000 cells"),
    ]:
        (path := tmp_path / "labels.csv").write_text(text)
        with pytest.raises(InputError, match=cause):
            read_labels(path, ["TM"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#\n" * 60_000, "limit of 0.1 MB"),
        ("a." * 20_000 + "a = 1", "line longer"),
        ("a = " + "[\n" * 20_000, "nested too deeply"),
        ('name = "s"\ndata_dir = "~no-such-user/data"', "nobody's home"),
        ('name = "s"\ndata_dir = "a\\u0000"', "null character"),
    ],
    ids=range(5),
)
def test_hostile_settings_are_refused(text, cause, tmp_path):
    (path := tmp_path / "station.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_config(path)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.mp4", "a.mha", "a.eaf"])
@pytest.mark.parametrize("read", [read_file, read_poses, read_people, read_config])
def test_no_reader_waits_on_a_pipe(read, name, tmp_path):
    os.mkfifo(tmp_path / name)
    with pytest.raises(InputError, match="not a file"):
        read(tmp_path / name)
