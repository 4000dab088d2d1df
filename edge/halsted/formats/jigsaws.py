"""The JHU-ISI Gesture and Skill Assessment Working Set (JIGSAWS), as Johns Hopkins hands it out."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from halsted.errors import InputError
from halsted.formats.cells import BLANKS, number, read_numbers
from halsted.formats.rotations import quaternions
from halsted.formats.table import Table, opened
from halsted.trial import Mark, PoseStream, Stream, Trial

RATE_HZ = 30.0
ARMS = ("master_left", "master_right", "tool_left", "tool_right")
# Respect for tissue, suture and needle handling, time and motion, flow, overall performance, final product.
SCORES = ("RT", "SH", "TM", "FO", "OP", "FP")
LABEL_COLUMNS = ("recording", "participant", "level", "grs", *SCORES)

_PER_ARM = 19  # position, rotation, velocity, angular velocity, gripper angle
_WIDTH = len(ARMS) * _PER_ARM
_MAX_KINEMATICS_BYTES = 200_000_000
_MAX_LIST_BYTES = 1_000_000
_MAX_REACH_M = 20.0
_TRIAL = re.compile(r"[A-Za-z_]+_([A-Za-z])\d{3}")
_LEVELS = {"N": "novice", "I": "intermediate", "E": "expert"}


@dataclass(frozen=True)
class TrialFiles:
    name: str
    kinematics: Path | None
    video: Path | None
    gestures: Path | None

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.kinematics, self.video, self.gestures) if path]


def is_task_folder(folder: Path) -> bool:
    return any(folder.glob("meta_file_*.txt")) or (folder / "kinematics" / "AllGestures").is_dir()


def is_kinematics(first_line: bytes) -> bool:
    cells = first_line.split()
    return len(cells) == _WIDTH and re.fullmatch(rb"[-+.\deE]+", cells[-1]) is not None


def find_trials(folder: Path) -> list[TrialFiles]:
    def by_trial(pattern: str) -> dict[str, Path]:
        named = {re.sub(r"_capture\d$", "", path.stem): path for path in sorted(folder.glob(pattern))[::-1]}
        return {name: path for name, path in named.items() if _TRIAL.fullmatch(name) and path.is_file()}

    kinematics, gestures = by_trial("kinematics/AllGestures/*.txt"), by_trial("transcriptions/*.txt")
    videos = by_trial("video/*_capture[12].avi")  # the endoscope's two eyes; the first will do
    names = sorted({*kinematics, *videos})
    if not names:
        raise InputError(f"{folder} has no trial in kinematics/AllGestures or in video.")
    return [TrialFiles(name, kinematics.get(name), videos.get(name), gestures.get(name)) for name in names]


def read_trial(files: TrialFiles) -> Trial:
    """Whatever is there. Frame for frame, the video and the kinematics start together."""
    trial = read_kinematics(files.kinematics) if files.kinematics else _named(files.name)
    streams, notes = dict(trial.streams), list(trial.notes)
    if files.video:
        from halsted.formats.video import read_video  # PyAV is slow to import

        try:
            streams |= read_video(files.video).streams
        except InputError as error:
            if not streams:
                raise
            notes.append(f"Left out the video: {error}")
    marks: tuple[Mark, ...] = ()
    try:
        marks = tuple(_gestures(files.gestures)) if files.gestures else ()
    except InputError as error:
        notes.append(f"Left out the gestures: {error}")
    notes += [f"No {part}" for part in ("kinematics", "video", "gestures") if not getattr(files, part)]
    return replace(trial, streams=streams, marks=marks, notes=tuple(notes))


def read_kinematics(path: Path) -> Trial:
    if path.stat().st_size > _MAX_KINEMATICS_BYTES:
        raise InputError(f"{path} is larger than the limit of {_MAX_KINEMATICS_BYTES / 1e6:.0f} MB")
    table = Table(path, " ", [f"column {i + 1}" for i in range(_WIDTH)], 1, [])
    numbers = read_numbers(table, dict.fromkeys(range(_WIDTH), number))
    rows = np.column_stack(list(numbers.columns.values())).reshape(-1, len(ARMS), _PER_ARM)
    if len(rows) < 2:
        raise InputError(f"{path} has fewer than 2 rows")
    if len(far := np.flatnonzero((np.abs(rows[:, :, :3]) > _MAX_REACH_M).any(axis=(1, 2)))):
        raise table.error(
            int(numbers.lines[far[0]]), f"a position is past {_MAX_REACH_M:g} m; it must be in m"
        )
    notes = [f"Left out line {numbers.cut_line}, the last, which is incomplete"] if numbers.cut_line else []
    streams: dict[str, Stream] = {}
    for arm, values in zip(ARMS, rows.swapaxes(0, 1), strict=True):
        position_mm, quaternion = 1000 * values[:, :3], quaternions(values[:, 3:12].reshape(-1, 3, 3))
        missing = np.isnan(position_mm).any(axis=1)
        if not np.isnan(quaternion).all():
            missing |= np.isnan(quaternion[:, 0])
        else:
            notes.append(f"Left out the orientation of {arm}, whose matrices are not rotations")
        if missing.any():
            position_mm[missing] = quaternion[missing] = np.nan
            notes.append(f"No pose for {arm} in {missing.sum()} of {len(rows)} rows")
        streams[arm] = PoseStream(
            time_s=np.arange(len(rows)) / RATE_HZ,
            rate_hz=RATE_HZ,
            position_mm=position_mm,
            quaternion=quaternion,
        )
    return replace(_named(path.stem), streams=streams, notes=tuple(notes))


def read_label_rows(folder: Path, trials: list[str]) -> tuple[list[list[str]], list[str]]:
    """A row of LABEL_COLUMNS for each trial, and notes on what does not match."""
    ratings: dict[str, list[str]] = {}
    notes = []
    spelled = {name.casefold(): name for name in trials}
    for path in sorted(folder.glob("meta_file_*.txt")):
        for line, (name, *cells) in _lines(path):
            if not _TRIAL.fullmatch(name):
                notes.append(f"{path.name}: Left out line {line}, which names no trial")
                continue
            name, rating = spelled.get(name.casefold(), name), _rating(f"{path}, line {line}", cells)
            if ratings.setdefault(name, rating) != rating:
                raise InputError(f"{path}, line {line}: {name} is rated twice, and differently. Keep one.")
    rows = []
    for name in trials:
        level, grs, *scores = ratings.get(name) or _rating("", [])
        rows.append([name, str(_named(name).participant), level, grs, *scores])
        if not grs:
            notes.append(f"{name}: No rating")
        elif all(scores) and sum(map(int, scores)) != int(grs):
            notes.append(f"{name}: The global rating is not the sum of the six scores")
    notes += [
        f"{name}: Rated, but has neither kinematics nor video" for name in ratings if name not in trials
    ]
    return rows, notes


def _named(name: str) -> Trial:
    match = _TRIAL.fullmatch(name)
    return Trial(streams={}, name=name, participant=match[1].upper() if match else None)


def _rating(where: str, cells: list[str]) -> list[str]:
    """Level, global rating and scores; empty where there is none."""
    ranges = [range(6, 31)] + [range(1, 6)] * len(SCORES)
    cells = ["" if cell.lower() in BLANKS else cell for cell in cells]
    level, *values = cells + [""] * (1 + len(ranges) - len(cells)) if len(cells) < 2 else cells
    if len(values) != len(ranges):  # tabs come in runs, so there is no telling which one is missing
        raise InputError(f"{where}: {len(values)} cells follow the level, not a global rating and six scores")
    if level and level.upper() not in _LEVELS:
        raise InputError(f"{where}: the level is {level!r:.40}, not N, I or E")
    whole = [value and _whole(where, value, allowed) for value, allowed in zip(values, ranges, strict=True)]
    return [_LEVELS.get(level.upper(), ""), *map(str, whole)]


def _gestures(path: Path) -> Iterator[Mark]:
    for line, cells in _lines(path):
        if len(cells) != 3:
            raise InputError(f"{path}, line {line}: not a first frame, a last frame and a gesture")
        first = _whole(f"{path}, line {line}", cells[0], range(10**7))
        last = _whole(f"{path}, line {line}", cells[1], range(first, 10**7))
        yield Mark("gesture", max(0, first - 1) / RATE_HZ, last / RATE_HZ, cells[2])  # frames count from 1


def _whole(where: str, cell: str, allowed: range) -> int:
    with suppress(ValueError):
        if (value := float(cell)).is_integer() and int(value) in allowed:
            return int(value)
    raise InputError(f"{where}: {cell!r:.40} is not a whole number from {allowed[0]} to {allowed[-1]}")


def _lines(path: Path) -> list[tuple[int, list[str]]]:
    with opened(path) as file:
        if path.stat().st_size > _MAX_LIST_BYTES:
            raise InputError(f"{path} is larger than the limit of {_MAX_LIST_BYTES / 1e6:.0f} MB")
        return [
            (line, cells) for line, text in enumerate(file, 1) if (cells := re.findall(r'[^\s,;"]+', text))
        ]
