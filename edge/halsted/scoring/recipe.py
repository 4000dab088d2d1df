"""What a model reads from a trial, and the one path by which training and scoring both get it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from halsted.errors import InputError
from halsted.features.accel_series import accel_series
from halsted.features.codebook import Codebook
from halsted.features.families import FEWEST_SAMPLES, Series
from halsted.features.pose_series import pose_series
from halsted.features.video_series import video_series
from halsted.features.vision.faults import camera_faults
from halsted.features.vision.spec import POINT_ROW, RATE_HZ, SETTINGS, STATS_ROW
from halsted.limits import RATES_HZ
from halsted.scoring.catch_up import vision_of
from halsted.scoring.parts import Part
from halsted.scoring.quality import LONGEST_GAP_S, stream_faults
from halsted.scoring.verdict import Code
from halsted.tasks import Axis, Task
from halsted.trial import AccelStream, Measurement, PoseStream, S, Stream, Trial, VideoStream, Vision

_UNNAMED = {"accel": "accel", "pose": "pose", "video": "camera"}  # what a file's only sensor is called
_RATE_TOLERANCE = 0.95


class Unfit(InputError):
    """The trial cannot be graded this way."""

    def __init__(self, code: Code, *reasons: str) -> None:
        super().__init__(" ".join(reasons))
        self.code = code
        self.reasons = reasons


class Recipe(BaseModel):
    accel: dict[str, Axis]  # by role: the axis that is mirrored for a left-hander
    gyro: bool
    rate_hz: float = Field(ge=RATES_HZ[0], le=RATES_HZ[1])  # of the accelerometers
    poses: list[str]
    camera: str | None
    detector: dict[str, str | float] | None

    @property
    def sensors(self) -> list[str]:
        return [*self.accel, *self.poses, *([self.camera] if self.camera else [])]


class Sensor(NamedTuple):
    """What a recipe needs to know of a stream."""

    kind: str
    rate_hz: float
    gyro: bool


def sensors_of(trial: Trial) -> dict[str, Sensor]:
    return {
        name: Sensor(s.kind, s.rate_hz, isinstance(s, AccelStream) and s.gyro_dps is not None)
        for name, s in sorted(trial.streams.items())
        if len(s) >= FEWEST_SAMPLES
    }


def recipe_for(sensors: Mapping[str, Sensor], task: Task | None = None) -> Recipe:
    """Of several cameras, it reads the first."""
    accel = {name: sensor for name, sensor in sensors.items() if sensor.kind == "accel"}
    camera = next((name for name, sensor in sensors.items() if sensor.kind == "video"), None)
    axes = {sensor.role: sensor.mirror_axis for sensor in task.sensor} if task else {}
    return Recipe(
        accel={name: axes.get(name, "y") for name in accel},
        # Entropy needs channels to compare. Two accelerometers give the paper's six; one needs its gyroscope.
        gyro=len(accel) == 1 and all(sensor.gyro for sensor in accel.values()),
        rate_hz=round(min((sensor.rate_hz for sensor in accel.values()), default=1), 1),
        poses=[name for name, sensor in sensors.items() if sensor.kind == "pose"],
        camera=camera,
        detector=dict(SETTINGS) if camera else None,
    )


@dataclass(frozen=True)
class Inputs:
    """A part reduced to what a recipe reads."""

    part: Part
    recipe: Recipe
    names: dict[str, str]  # of the stream that plays each role
    accel: Series | None
    poses: dict[str, PoseStream]
    vision: Vision | None
    left_handed: bool
    duration_s: float
    faults: list[str]
    notes: list[str]

    @property
    def measurements(self) -> dict[str, Measurement]:
        """Those of the recipe's sensors, keyed by role. A recipe without sensors takes them all."""
        if not self.names:
            return self.part.measurements
        roles = {name: role for role, name in self.names.items()}
        found = {}
        for key, measurement in self.part.measurements.items():
            name, dot, rest = key.rpartition(".")
            if name in roles:
                found[f"{roles[name]}.{rest}"] = measurement
            elif key == "time_s" or (not dot and len(self.recipe.accel) == 2):  # of both hands
                found[key] = measurement
        return found

    @cached_property
    def tracked(self) -> list[Series]:
        return pose_series(self.poses, self.duration_s)

    @property
    def sensed(self) -> list[Series]:
        """All but the video, which needs a codebook."""
        return ([self.accel] if self.accel else []) + self.tracked

    def series(self, codebook: Codebook | None) -> list[Series]:
        series = self.sensed
        if self.vision:
            series.append(video_series(self.vision, codebook, mirrored=self.left_handed))
        return series


def read_inputs(part: Part, recipe: Recipe) -> Inputs:
    if part.problem:
        raise Unfit("quality", part.problem)
    trial = part.trial
    used = trial.after_shake()
    names = {role: _stream_for(role, used, AccelStream, len(recipe.accel)) for role in recipe.accel}
    streams = {role: used.streams_of(AccelStream)[name] for role, name in names.items()}
    for role, stream in streams.items():
        if stream.rate_hz < _RATE_TOLERANCE * recipe.rate_hz:
            rates = f"{stream.rate_hz:.4g} Hz, and the model needs {recipe.rate_hz:g} Hz"
            raise Unfit("sensors", f"{names[role]} was recorded at {rates}.")
        if recipe.gyro and stream.gyro_dps is None:
            raise Unfit("sensors", f"{names[role]} has no gyroscope data, which the model needs.")

    accel, vision, faults, notes = None, None, [], []
    if streams:
        mirror_axes = recipe.accel if trial.hand == "left" else {}
        accel = accel_series(streams, recipe.rate_hz, gyro=recipe.gyro, mirror_axes=mirror_axes)
        if len(accel.samples) < FEWEST_SAMPLES:
            raise Unfit("quality", f"{' and '.join(names.values())} were hardly recorded at the same time.")
    names |= {role: _stream_for(role, used, PoseStream, len(recipe.poses)) for role in recipe.poses}
    poses = {role: used.streams_of(PoseStream)[names[role]] for role in recipe.poses}
    for role, pose in poses.items():
        if pose.good.sum() < FEWEST_SAMPLES:
            raise Unfit("quality", f"{names[role]} was hardly ever seen by the tracker.")
    if recipe.camera:
        camera = names[recipe.camera] = _stream_for(recipe.camera, used, VideoStream, 1)
        vision, note = vision_of(trial, camera)
        if vision is None:
            raise Unfit("sensors", note or f"{camera} has no video.")
        vision = vision.since(used.streams[camera].time_s[0])
        if not _fits(vision):
            raise Unfit("quality", f"The analysis of {camera} is damaged, or is mostly gaps.")
        if len(vision.stats) < FEWEST_SAMPLES:
            raise Unfit("quality", f"{camera} has too little video to analyse.")
        faults += [f"{camera}: {fault}" for fault in camera_faults(vision.stats)]
        notes += [note] if note else []

    for name in names.values():
        faults += [f"{name} {fault}." for fault in stream_faults(used.streams[name])]
        # Imported files start and stop at their own times. A device that does so has dropped out.
        missing_s = used.duration_s - used.streams[name].duration_s
        if trial.station and missing_s > LONGEST_GAP_S:
            faults.append(f"{name} is missing for {missing_s:.1f} s at the start or the end.")
    durations_s = [used.streams[name].duration_s for name in names.values()]
    duration_s = min(durations_s) if names else part.measurements["time_s"].value
    return Inputs(part, recipe, names, accel, poses, vision, trial.hand == "left", duration_s, faults, notes)


def _fits(vision: Vision) -> bool:
    """Whether a series can be made of it. It may come from a file."""
    stored = [rows.dtype.descr[1:] for rows in (vision.points, vision.stats)]
    if stored != [POINT_ROW.descr[1:], STATS_ROW.descr[1:]]:
        return False
    frames = Stream(time_s=vision.stats["time_s"], rate_hz=RATE_HZ)
    return bool((np.diff(frames.time_s) >= 0).all()) and not frames.mostly_gaps


def _stream_for(role: str, trial: Trial, kind: type[S], needed: int) -> str:
    """The stream of that name. Where a lone sensor has no name on one side, it is the other side's."""
    streams = trial.streams_of(kind)
    name = role
    if role not in streams and len(streams) == needed == 1 and _UNNAMED[kind.kind] in (role, *streams):
        (name,) = streams
    if name not in streams:
        has = ", ".join(streams) or "none of that kind"
        raise Unfit("sensors", f"The model needs the sensor {role}, and the recording has {has}.")
    if len(streams[name]) < FEWEST_SAMPLES:
        raise Unfit("quality", f"{name} delivered only {len(streams[name])} samples.")
    return name
