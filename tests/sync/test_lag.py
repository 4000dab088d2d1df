from dataclasses import replace

import av
import numpy as np
import pytest

from halsted.errors import InputError
from halsted.formats.plus import read_plus
from halsted.sync.lag import measure_lag, reduce_video
from halsted.trial import AccelStream, VideoStream
from halsted_sim.mp4 import write_mp4
from halsted_sim.shake import Shake


@pytest.fixture(scope="module")
def footage():
    return reduce_video(Shake(0).video())


def video_of(pictures, rate_hz=30):
    def frames():
        return ((n, av.VideoFrame.from_ndarray(picture, format="gray")) for n, picture in enumerate(pictures))

    height, width = pictures[0].shape
    time_s = np.arange(len(pictures)) / rate_hz
    return VideoStream(time_s=time_s, rate_hz=rate_hz, width=width, height=height, frames=frames)


@pytest.mark.parametrize(("seed", "lag_ms"), [(1, 37), (2, -120), (3, 310)])
def test_finds_an_injected_delay(seed, lag_ms):
    shake = Shake(seed)
    footage = reduce_video(shake.video())
    for stream in (shake.accel(lag_ms=lag_ms), shake.pose(lag_ms=lag_ms)):
        lag = measure_lag(footage, stream)
        assert lag.lag_ms == pytest.approx(lag_ms, abs=5)
        assert lag.clarity > 0.9


def test_later_stamps_give_a_positive_lag_on_independently_drawn_footage():
    def x_mm(time_s, order=0):
        rates = 2 * np.pi * np.array([3.1, 4.3, 5.6])
        return (-(rates**2)) ** order * np.sin(rates * time_s[:, None] + [0, 1, 2]) @ [12, 9, 6]

    columns = np.arange(160)
    pictures = np.zeros((150, 120, 160), np.uint8)
    pictures[:, 50:70] = (
        200 * np.clip(10 - np.abs(columns - 80 - x_mm(np.arange(150) / 30)[:, None]), 0, 1)[:, None]
    )
    taken_s = np.arange(500) / 100
    accel_g = np.outer(x_mm(taken_s, 1) / 9807, [0.6, -0.8, 0]) + np.array([0, 0, 1])
    stream = AccelStream(time_s=taken_s + 0.083, rate_hz=100, accel_g=accel_g)
    assert measure_lag(video_of(pictures), stream).lag_ms == pytest.approx(83, abs=2)


def test_survives_compression_looping_and_lost_samples(tmp_path):
    shake = Shake(0)
    write_mp4(shake.video(), tmp_path / "shake.mp4")
    with av.open(tmp_path / "shake.mp4") as container:
        pictures = [frame.to_ndarray(format="gray") for frame in container.decode(video=0)]
    stream = shake.accel(lag_ms=45)
    kept = np.random.default_rng(0).random(len(stream)) > 0.05
    accel_g, gyro_dps = (np.roll(each, -250, axis=0)[kept] for each in (stream.accel_g, stream.gyro_dps))
    stream = replace(stream, time_s=stream.time_s[kept], accel_g=accel_g, gyro_dps=gyro_dps)
    assert measure_lag(video_of(pictures[150:] + pictures[:150]), stream).lag_ms == pytest.approx(45, abs=5)


def test_without_a_gyroscope_the_bound_is_wider(footage):
    lag = measure_lag(footage, replace(Shake(0).accel(lag_ms=20), gyro_dps=None))
    assert abs(lag.lag_ms - 20) < lag.error_ms
    assert lag.error_ms > 7


def test_refuses_a_sensor_that_was_not_shaken(footage):
    with pytest.raises(InputError, match="no clear shake"):
        measure_lag(footage, Shake(0, start_s=0, end_s=0).accel())


@pytest.mark.parametrize("stream", [Shake(9).accel(), Shake(0).accel(lag_ms=1500)], ids=["other", "far"])
def test_refuses_a_shake_that_the_video_does_not_show(footage, stream):
    with pytest.raises(InputError, match="cannot be timed against the video"):
        measure_lag(footage, stream)


def test_refuses_footage_with_no_shake():
    for video in (Shake(0, start_s=0, end_s=0).video(), video_of(np.zeros((240, 24, 32), np.uint8))):
        with pytest.raises(InputError, match="same clear shake"):
            measure_lag(video, Shake(0).accel())


def test_refuses_an_endless_pure_sine():
    shake = Shake(0, start_s=-1, end_s=9, irregularity=0)
    with pytest.raises(InputError, match="too regular"):
        measure_lag(shake.video(), shake.accel(lag_ms=30))


def test_refuses_missing_video_missing_poses_and_no_overlap(footage):
    accel, pose = Shake(0).accel(), Shake(0).pose()
    with pytest.raises(InputError, match="No video is stored"):
        measure_lag(replace(Shake(0).video(), frames=None), accel)
    with pytest.raises(InputError, match="too few good samples"):
        measure_lag(footage, replace(pose, position_mm=pose.position_mm * np.nan))
    with pytest.raises(InputError, match="overlap too briefly"):
        measure_lag(footage, replace(accel, time_s=accel.time_s + 100))


def test_only_the_opening_of_a_long_fast_video_is_kept():
    footage = reduce_video(video_of(np.zeros((30_000, 8, 8), np.uint8), rate_hz=240))
    assert footage.time_s[-1] < 90
    assert footage.pictures.nbytes < 41e6


def test_real_ultrasound_trails_its_tracker(real_data):
    video = read_plus(real_data / "plus/WaterTankBottomTranslationVideoBuffer.igs.mha").streams["video"]
    tools = read_plus(real_data / "plus/WaterTankBottomTranslationTrackerBuffer-trimmed.igs.mha").streams
    footage = reduce_video(video)
    assert -71 <= measure_lag(footage, tools["ProbeToTracker"]).lag_ms <= -45
    with pytest.raises(InputError, match="same clear shake"):
        measure_lag(footage, tools["ReferenceToTracker"])


def test_refuses_real_footage_of_slow_handling(real_data):
    with av.open(real_data / "video/box.mp4") as container:
        pictures = [
            frame.to_ndarray(width=160, height=120, format="gray") for frame in container.decode(video=0)
        ]
    with pytest.raises(InputError, match="same clear shake"):
        measure_lag(video_of(pictures), Shake(0).accel())
