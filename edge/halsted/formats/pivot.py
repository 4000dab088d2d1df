"""The poses of a pivot calibration, as trackers' own programs save them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from scipy.spatial.transform import Rotation

from halsted.errors import InputError
from halsted.formats.files import PLUS, read_file
from halsted.formats.layout import header_score
from halsted.formats.units import SCALES, Choices
from halsted.trial import Floats, PoseStream

Order = Literal["wxyz", "xyzw"]

MAX_BYTES = 20_000_000
_RATE_HZ = 40.0  # nominal, since a calibration needs no times
_SEPARATORS = re.compile(r"[\s,;:\[\]\"]+")
_DECIMAL_COMMAS = re.compile(r'"?[-+]?\d+(,\d+)?([eE][-+]?\d+)?"?')
_CLEARLY_BETTER = 2.0
_NEAREST_MM = 10.0  # if every position is nearer the tracker than this, they are not millimetres
_FORMS = "Give 4x4 matrices, or rows that hold x, y, z and a unit quaternion."


def read_poses(path: Path, order: Order | None = None, units: Sequence[str] = ()) -> PoseStream:
    """From a folder of matrix files, a file of matrices, or a table of positions and quaternions.

    Without a header, the columns are taken in whichever order fits a pivot. `order`, the user's --order,
    settles where the quaternion's scalar is when the fit cannot. `units` is the user's --unit.
    """
    if path.suffix.lower() == PLUS:
        return _only_sensor(path, units)
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise InputError(f"{path} is not a file or a folder")
    rows, header = _numbers(path)
    if header and not path.is_dir():
        return _only_sensor(path, [*units, *([] if Choices.parse(units).rate_hz else [f"{_RATE_HZ}Hz"])])
    position, quaternion = _from_matrices(path, rows) or _from_columns(path, rows, order)
    unit = Choices.parse(units).units.get("position")
    if not unit and not (np.abs(position) > _NEAREST_MM).any():
        raise InputError(f"{path}: its positions are too small to be millimetres; say which, as in --unit m")
    position_mm = position * SCALES["position"][unit or "mm"]
    missing = ~np.isfinite(position_mm.sum(axis=1) + quaternion.sum(axis=1))
    position_mm[missing] = quaternion[missing] = np.nan
    time_s = np.arange(len(position_mm)) / _RATE_HZ
    return PoseStream(time_s=time_s, rate_hz=_RATE_HZ, position_mm=position_mm, quaternion=quaternion)


def _only_sensor(path: Path, units: Sequence[str]) -> PoseStream:
    streams = read_file(path, "pose", units).streams_of(PoseStream)
    if len(streams) != 1 and "cottle" not in streams:
        raise InputError(f"{path} holds {len(streams)} tracked sensors; keep only the one that was pivoted")
    return streams.get("cottle") or next(iter(streams.values()))


def _numbers(path: Path) -> tuple[Floats, bool]:
    """The lines that hold only numbers, and whether a line before them names the axes."""
    files = sorted(file for file in path.iterdir() if file.is_file()) if path.is_dir() else [path]
    rows: list[list[float]] = []
    try:
        if sum(file.stat().st_size for file in files) > MAX_BYTES:
            raise InputError(f"{path} is larger than {MAX_BYTES / 1e6:g} MB; keep only the pivoting")
        texts = [file.read_text("utf-8-sig", errors="replace") for file in files]
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}") from None
    for file, text in zip(files, texts, strict=True):
        for line, content in enumerate(text.splitlines(), 1):
            cells = _cells(content)
            row = [float(cell) for cell in cells if _is_number(cell)]
            if len(row) < len(cells):
                if not rows and header_score(cells) >= 3:
                    return np.empty((0, 0)), True
                if rows and len(cells) == len(rows[0]) < 2 * len(row):
                    word = next(cell for cell in cells if not _is_number(cell))
                    raise InputError(f"{file}, line {line}: {word!r:.60} is not a number")
                continue  # a title, a comment, or a licence beside the matrices
            if row and rows and len(row) != len(rows[0]):
                raise InputError(f"{file}, line {line}: {len(row)} numbers, where others have {len(rows[0])}")
            rows += [row] if row else []
    if not rows:
        raise InputError(f"{path} holds no poses. {_FORMS}")
    return np.array(rows), False


def _cells(line: str) -> list[str]:
    line = line.replace("\u2212", "-")
    spaced = line.replace(";", " ").split()
    if len(spaced) > 3 and all(map(_DECIMAL_COMMAS.fullmatch, spaced)):
        line = line.replace(",", ".")
    return [cell for cell in _SEPARATORS.split(line) if cell]


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def _from_matrices(path: Path, rows: Floats) -> tuple[Floats, Floats] | None:
    if rows.shape[1] not in (4, 16, 17):  # the seventeenth is a leading time
        return None
    values = rows[:, -16:]
    if values.size % 16:
        raise InputError(
            f"{path} has {len(rows)} rows of 4 numbers, which is no whole number of 4x4 matrices"
        )
    matrices = values.reshape(-1, 4, 4)
    if not np.nan_to_num(matrices[:, :3, 3]).any():
        matrices = matrices.transpose(0, 2, 1)  # written column by column
    known = np.isfinite(matrices).all(axis=(1, 2)) & matrices[:, :3].any(axis=(1, 2))
    turns = matrices[known, :3, :3]
    skew = np.abs(turns @ turns.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2))
    if len(wrong := np.flatnonzero(known)[(skew > 0.05) | (np.linalg.det(turns) < 0)]):
        raise InputError(f"{path}: matrix {wrong[0] + 1} is not a rotation and a shift. {_FORMS}")
    if not known.any():
        raise InputError(f"{path} holds no tracked poses")
    quaternion = np.full((len(matrices), 4), np.nan)
    quaternion[known] = np.roll(Rotation.from_matrix(turns).as_quat(), 1, axis=1)
    return matrices[:, :3, 3], quaternion


def _from_columns(path: Path, rows: Floats, order: Order | None) -> tuple[Floats, Floats]:
    """The quaternion is four neighbouring columns of length 1, and the position is on one side of it."""
    readings = []
    for at in range(min(rows.shape[1], 20) - 3):
        four = rows[:, at : at + 4]
        known = np.abs(np.linalg.norm(four, axis=1) - 1) < 0.01
        if known.mean() < 0.5 or known.sum() < 4:
            continue
        for first in (first for first in (at - 3, at + 4) if 0 <= first <= rows.shape[1] - 3):
            position = rows[:, first : first + 3]
            good = known & np.isfinite(position).all(axis=1)
            if not (np.diff(position[good], axis=0) < 0).any(axis=0).all():
                continue  # one of the three is a time, a count or a constant
            for each in [order] if order else ["wxyz", "xyzw"]:
                quaternion = np.where(good[:, None], np.roll(four, int(each == "xyzw"), axis=1), np.nan)
                readings.append((_misfit(position[good], quaternion[good]), position, quaternion))
    if not readings:
        raise InputError(f"{path}: found no changing position beside a quaternion. {_FORMS}")
    readings.sort(key=lambda reading: reading[0])
    if len(readings) > 1 and readings[1][0] <= _CLEARLY_BETTER * readings[0][0] + 1e-6:
        hint = "" if order else ", or give --order wxyz or --order xyzw"
        raise InputError(
            f"{path}: no order of its columns fits a pivot clearly best. "
            f"Name them in a header, as in x,y,z,qw,qx,qy,qz{hint}."
        )
    return readings[0][1:]


def _misfit(position: Floats, quaternion: Floats) -> float:
    """How far the poses are from turning about a point, as a share of how far they move."""
    step = 1 + len(position) // 1000
    position, turns = (
        position[::step],
        Rotation.from_quat(np.roll(quaternion[::step], -1, axis=1)).as_matrix(),
    )
    terms = np.concatenate([turns, np.broadcast_to(np.eye(3), turns.shape)], axis=2)
    miss = np.linalg.norm(position - np.median(position, axis=0), axis=1)
    spread = np.median(miss) or 1.0
    for _ in range(10):  # on the better half, so that wild poses have no say
        kept = miss <= np.median(miss)
        answer = np.linalg.lstsq(terms[kept].reshape(-1, 6), position[kept].ravel(), rcond=None)[0]
        miss = np.linalg.norm(terms @ answer - position, axis=1)
    return float(np.median(miss) / spread)
