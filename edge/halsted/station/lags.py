"""Each device's fixed delay behind the first camera."""

from statistics import median

from halsted.errors import InputError
from halsted.recording.manifest import device_of
from halsted.station.config import StationConfig
from halsted.sync.footage import reduce_video
from halsted.sync.lag import measure_lag
from halsted.trial import AccelStream, PoseStream, Trial, VideoStream


def measure_lags(trial: Trial) -> tuple[dict[str, float], list[str]]:
    """Milliseconds by stream, with why any other could not be measured. Refuses if none could be."""
    videos = {
        name: video for name, video in trial.streams_of(VideoStream).items() if video.frames and len(video)
    }
    sensors = {name: s for name, s in trial.streams.items() if isinstance(s, AccelStream | PoseStream)}
    if not (videos and sensors):
        raise InputError(
            f"Measuring a delay takes a video and a sensor. This has {', '.join(trial.streams)}."
        )
    reference, *others = videos
    footage = reduce_video(videos[reference])
    behind_ms, refusals = {}, []
    for name, sensor in sensors.items():
        try:
            behind_ms[name] = measure_lag(footage, sensor).lag_ms
        except InputError as error:
            refusals.append(f"{name}: {error}.")
    if not behind_ms:
        raise InputError(refusals[0])
    witness = next(iter(behind_ms))  # two cameras can only be compared through a sensor
    for name in others:
        try:
            behind_ms[name] = behind_ms[witness] - measure_lag(videos[name], sensors[witness]).lag_ms
        except InputError as error:
            refusals.append(f"{name}: {error}.")
    # Times are read with any earlier calibration taken out, so what was measured is only the remainder.
    return {
        name: round(lag + (trial.streams[name].lag_ms or 0), 1) for name, lag in behind_ms.items()
    }, refusals


def by_device(config: StationConfig, trial: Trial, lag_ms: dict[str, float]) -> dict[str, float]:
    if trial.station != config.name:
        raise InputError(f"{trial.name} was not recorded by {config.name}, so its delays do not hold there.")
    found: dict[str, list[float]] = {}
    for name, stream in trial.streams.items():
        if name in lag_ms:
            found.setdefault(device_of(str(stream.details["source"]), stream.kind), []).append(lag_ms[name])
    return {device: median(values) for device, values in found.items()}
