"""What a model reads from a trial, and the one path by which training and scoring both get it."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, Field

from halsted.errors import InputError
from halsted.features.accel_series import accel_series
from halsted.features.codebook import Codebook
from halsted.features.families import FEWEST_SAMPLES, Method, Series, family_features
from halsted.features.video_series import video_series
from halsted.features.vision.faults import camera_faults
from halsted.features.vision.spec import SETTINGS
from halsted.scoring.catch_up import vision_of
from halsted.scoring.parts import Part
from halsted.scoring.quality import LONGEST_GAP_S, stream_faults
from halsted.scoring.verdict import Code
from halsted.tasks import Axis, Task
from halsted.trial import AccelStream, S, Trial, VideoStream, Vision

_UNNAMED = {"accel": "accel", "video": "camera"}  # what a file's only sensor is called
_RATE_TOLERANCE = 0.95


class Unfit(InputError):
    """The trial cannot be graded this way."""

    def __init__(self, code: Code, *reasons: str) -> None:
        super().__init__(" ".join(reasons))
        self.code = code
        self.reasons = reasons


class Recipe(BaseModel):
    method: Method
    accel: dict[str, Axis]  # by role: the axis that is mirrored for a left-hander
    gyro: bool
    rate_hz: float = Field(gt=0, le=10_000)
    camera: str | None
    detector: dict[str, str | float] | None

    @property
    def sensors(self) -> list[str]:
        return [*self.accel, *([self.camera] if self.camera else [])]


def recipe_for(trial: Trial, method: Method, task: Task | None, sensors: Sequence[str] = ()) -> Recipe:
    """Uses the sensors named, or else every accelerometer and the first camera that the trial has."""
    usable = {name: s for name, s in trial.streams.items() if s.kind != "pose" and len(s) >= FEWEST_SAMPLES}
    chosen = {name: stream for name, stream in sorted(usable.items()) if name in (sensors or usable)}
    accel = {name: stream for name, stream in chosen.items() if isinstance(stream, AccelStream)}
    camera = next((name for name in chosen if name not in accel), None)
    axes = {sensor.role: sensor.mirror_axis for sensor in task.sensor} if task else {}
    return Recipe(
        method=method,
        accel={name: axes.get(name, "y") for name in accel},
        # Entropy needs channels to compare. Two accelerometers give the paper's six; one needs its gyroscope.
        gyro=len(accel) == 1 and all(stream.gyro_dps is not None for stream in accel.values()),
        rate_hz=round(min((stream.rate_hz for stream in accel.values()), default=1), 1),
        camera=camera,
        detector=dict(SETTINGS) if camera else None,
    )


@dataclass(frozen=True)
class Inputs:
    """A part reduced to what a recipe reads."""

    part: Part
    accel: Series | None
    vision: Vision | None
    left_handed: bool
    duration_s: float
    faults: list[str]
    notes: list[str]

    def features(self, method: Method, codebook: Codebook | None) -> dict[str, float]:
        series = [self.accel] if self.accel else []
        if self.vision:
            series.append(video_series(self.vision, codebook, mirrored=self.left_handed))
        return family_features(method, series)


def read_inputs(part: Part, recipe: Recipe) -> Inputs:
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
    if recipe.camera:
        camera = names[recipe.camera] = _stream_for(recipe.camera, used, VideoStream, 1)
        vision, note = vision_of(trial, camera)
        if vision is None:
            raise Unfit("sensors", note or f"{camera} has no video.")
        vision = vision.since(used.streams[camera].time_s[0])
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
    duration_s = min(used.streams[name].duration_s for name in names.values())
    return Inputs(part, accel, vision, trial.hand == "left", duration_s, faults, notes)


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
