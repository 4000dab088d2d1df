"""Measures a sensor's fixed delay against the video, from a few seconds of shaking."""

from halsted.errors import InputError
from halsted.sync.footage import Footage, reduce_video
from halsted.sync.match import Lag, match
from halsted.sync.motion import OPENING_S, Sensor, ShakeSpan, find_shakes, sensor_motion
from halsted.trial import PoseStream, VideoStream

__all__ = ["Lag", "measure_lag", "reduce_video"]

_HOW = "Shake it hard and unevenly, to and fro across the camera's view, for five seconds"


def measure_lag(video: VideoStream | Footage, stream: Sensor) -> Lag:
    """How much later the sensor's samples are stamped than the video shows the same motion.

    Subtract the lag from the sensor's times. It is relative to `stream.time_s`, so it comes on top of any
    `stream.lag_ms` already taken out. For several sensors, pass `reduce_video(video)` to decode only once.
    """
    sensor = sensor_motion(stream)
    if shakes := find_shakes(sensor):
        shake = max(shakes, key=lambda shake: shake.end_s - shake.start_s)
    elif isinstance(stream, PoseStream):
        # A tracker measures slow motion as well as quick, so whatever it did may do.
        shake = ShakeSpan(sensor.time_s[0], sensor.time_s[-1], 0)
    else:
        raise InputError(f"There is no clear shake in the sensor's first {OPENING_S:g} s. {_HOW}")
    footage = reduce_video(video) if isinstance(video, VideoStream) else video
    try:
        return match(footage, sensor, shake)
    except InputError as error:
        raise InputError(f"The sensor cannot be timed against the video: {error}. {_HOW}") from None
