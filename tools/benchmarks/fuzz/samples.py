"""Small sound files of each kind that Halsted reads."""

import io
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

import av
import numpy as np
from openpyxl import Workbook
from scipy.spatial.transform import Rotation

from halsted.formats.elan_export import elan_document
from halsted.trial import Mark

TIME_S = np.arange(60) / 50
TURNS = Rotation.from_rotvec(0.6 * np.sin(TIME_S[:, None] * [9, 7, 4]))
POSITION_MM = np.array([20, 30, -300]) - TURNS.apply([0, 0, 150])
QUATERNION = np.roll(TURNS.as_quat(), 1, axis=1)
ACCEL_G = TURNS.apply([0, 0, 1.0])
MARKS = (Mark("shake", 0, 0.1), Mark("gesture", 0.2, 0.9, "G1"), Mark("gesture", 0.5, 1, "G2"))
LABELS = "recording,participant,rater,TM,level\na,ana,Lee,2,novice\na,ana,Kim,3,novice\nb,ben,Lee,5,expert\n"
ROSTER = "id,handedness,level\nana,right,PGY1\nben,left,PGY4\n"

_MATRICES = np.tile(np.eye(4), (len(TIME_S), 1, 1))
_MATRICES[:, :3, :3], _MATRICES[:, :3, 3] = TURNS.as_matrix(), POSITION_MM


def table(header: str, *columns: np.ndarray, separator: str = ",", lead: str = "") -> bytes:
    rows = [lead + separator.join(f"{value:.6g}" for value in row) for row in np.column_stack(columns)]
    return "\n".join([*filter(None, [header]), *rows, ""]).encode()


@cache
def tables() -> list[bytes]:
    accel, pose, count = (
        ["ax (g)", "ay (g)", "az (g)"],
        ["x (mm)", "y (mm)", "z (mm)"],
        np.arange(len(TIME_S)),
    )
    pose += ["qw", "qx", "qy", "qz"]
    dated = [
        f"2025-03-01 09:00:{t:06.3f};{x:.3f};{y:.3f};{z:.3f}"
        for t, (x, y, z) in zip(TIME_S, ACCEL_G, strict=True)
    ]
    return [
        table("time,ax,ay,az,gx (deg/s),gy (deg/s),gz (deg/s)", TIME_S, ACCEL_G, 40 * ACCEL_G),
        table("time_s,x_mm,y_mm,z_mm,qw,qx,qy,qz", TIME_S, POSITION_MM, QUATERNION),
        table("Hour,Minutes,Seconds,ax,ay,az", 0 * count + 9, 0 * count, TIME_S, ACCEL_G),
        table(",".join(["trial_time (s)", *(f"wrist.{name}" for name in accel)]), TIME_S, ACCEL_G),
        table(
            ",".join(["trial_time (s)", *(f"tool.{name}" for name in pose)]), TIME_S, POSITION_MM, QUATERNION
        ),
        table("", count, count, TIME_S, ACCEL_G, 40 * ACCEL_G, 30 * ACCEL_G, lead="$WAX9,"),
        table("Tools,Port 1,Frame,Q0,Qx,Qy,Qz,Tx,Ty,Tz", 8 * count, QUATERNION, POSITION_MM, lead="1,tool,"),
        "\n".join(["time;ax;ay;az", *dated]).replace(".", ",").encode(),
        b"kind,start trial_time (s),end trial_time (s),value\nshake,0,1,\ngesture,1,2.5,G1\n",
    ]


@cache
def pivots() -> list[bytes]:
    return [
        table("", _MATRICES.reshape(-1, 4), separator=" "),
        table("", TIME_S, POSITION_MM, QUATERNION, separator=" "),
        table("x,y,z,qw,qx,qy,qz", POSITION_MM, QUATERNION),
    ]


@cache
def jigsaws() -> dict[str, bytes]:
    arm = np.column_stack([POSITION_MM / 1000, TURNS.as_matrix().reshape(-1, 9), np.zeros((len(TIME_S), 7))])
    return {
        "kinematics/AllGestures/Suturing_B001.txt": table("", *[arm] * 4, separator="  "),
        "transcriptions/Suturing_B001.txt": b"1 20 G1\r\n21 60 G5\r\n",
        "meta_file_Suturing.txt": b"Suturing_B001\t\tN\t13\t2\t2\t2\t2\t2\t3\r\n\r\n",
    }


def plus() -> tuple[bytes, bytes]:
    """The header, and the pictures."""
    lines = ["DimSize = 8 6 12", "ElementType = MET_UCHAR", "CompressedData = True"]
    for number, matrix in enumerate(_MATRICES[:12]):
        lines += [
            f"Seq_Frame{number:04}_ToolTransform = {' '.join(f'{value:.5f}' for value in matrix.flat)}",
            f"Seq_Frame{number:04}_Timestamp = {100 + TIME_S[number]}",
        ]
    return "\n".join([*lines, "ElementDataFile = LOCAL\n"]).encode(), zlib.compress(bytes(range(48)) * 12)


def elan() -> bytes:
    return elan_document("", MARKS, [], [Path("/films/wrist.csv")])


def pictures(count: int) -> Iterable[av.VideoFrame]:
    grey = np.random.default_rng(0).integers(0, 256, (12, 16), np.uint8).repeat(4, 0).repeat(4, 1)
    for index in range(count):
        yield av.VideoFrame.from_ndarray(np.roll(grey, index, 1), "gray").reformat(format="yuv420p")


@cache
def video(layout: str) -> bytes:
    with av.open(content := io.BytesIO(), "w", layout, {"fflags": "+bitexact"}) as container:
        stream = container.add_stream("mpeg4" if layout == "avi" else "libx264", 30)
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height, stream.codec_context.thread_count = 64, 48, 1
        for picture in [*pictures(8), None]:
            container.mux(stream.encode(picture))
    return content.getvalue()


@cache
def workbook(text: str) -> dict[str, bytes]:
    book = Workbook()
    for line in text.splitlines():
        book.active.append([int(cell) if cell.isdigit() else cell for cell in line.split(",")])
    book.save(content := io.BytesIO())
    return unzipped(content.getvalue())


def unzipped(content: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members: Mapping[str, bytes], method: int = zipfile.ZIP_DEFLATED) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member, method, 1)
    return content.getvalue()
