from dataclasses import replace

import pytest

from halsted.errors import InputError
from halsted.sync.align import align_by_shake
from halsted.trial import Mark, Trial
from halsted_sim.shake import Shake


def file_of(name, stream, begins_s=0.0, clock_s=0.0):
    """What a logger holds that was started at `begins_s`, when its own clock read `clock_s`."""
    stream = stream.since(begins_s - 1e-9)
    return Trial(name=name, streams={name: replace(stream, time_s=stream.time_s - begins_s + clock_s)})


def starts_s(trials):
    return [trial.streams[trial.name].time_s[0] for trial in trials]


def test_video_accelerometer_and_poses_meet_on_one_clock():
    shake = Shake(1, seconds=20, start_s=11, end_s=15)
    parts = [
        file_of("wrist", shake.accel(), 9, 1.7e9),
        file_of("camera", shake.video()),
        file_of("tool", shake.pose(), 4.5, -30),
    ]
    wrist, camera, tool = aligned = align_by_shake(parts)
    assert starts_s(aligned) == pytest.approx([9, 0, 4.5], abs=0.005)
    assert camera.streams["camera"].sync_error_ms is None
    assert abs(starts_s(aligned)[0] - 9) * 1e3 < wrist.streams["wrist"].sync_error_ms < 15
    (mark,) = tool.marks
    assert mark.kind == "shake"
    assert 10 < mark.start_s < 11
    assert 15 < mark.end_s < 16
    assert wrist.marks == camera.marks == tool.marks


def test_a_second_camera_is_aligned_through_the_sensor():
    shake = Shake(2)
    late = replace(shake.video(), time_s=shake.video().time_s + 40)
    parts = [
        file_of("a", shake.video()),
        Trial(name="b", streams={"b": late}),
        file_of("c", shake.accel(), 0.4),
    ]
    assert starts_s(align_by_shake(parts)) == pytest.approx([0, 0, 0.4], abs=0.005)


@pytest.mark.parametrize("early", [0, 1])
def test_sensors_a_minute_apart_need_no_video(early):
    shake = Shake(3, seconds=100, start_s=63, end_s=67)
    begins_s = [60, 60]
    begins_s[early] = 0
    parts = [file_of("wrist", shake.accel(), begins_s[0], 5), file_of("tool", shake.pose(), begins_s[1], 900)]
    assert starts_s(align_by_shake(parts)) == pytest.approx(begins_s, abs=0.005)


def test_a_file_keeps_its_other_streams_and_marks_in_step():
    shake, still = Shake(4), Shake(4, start_s=0, end_s=0)
    tracker = Trial(streams={"head": still.pose(), "tool": shake.pose()}, marks=(Mark("gesture", 7.5, 7.8),))
    _, tracker = align_by_shake([file_of("wrist", shake.accel(lag_ms=400)), tracker])
    assert tracker.streams["head"].time_s[0] == pytest.approx(0.4, abs=0.005)
    assert tracker.marks[1].start_s == pytest.approx(7.9, abs=0.005)


def test_names_the_file_with_no_shake():
    parts = [file_of("left", Shake(5).accel()), file_of("right", Shake(5, start_s=0, end_s=0).accel())]
    with pytest.raises(InputError, match="right has no clear shake"):
        align_by_shake(parts)


def test_refuses_files_of_different_shakes():
    with pytest.raises(InputError, match="right and left cannot be aligned"):
        align_by_shake([file_of("left", Shake(5).accel()), file_of("right", Shake(6).accel())])


def test_refuses_a_video_with_no_shake():
    parts = [file_of("camera", Shake(5, start_s=0, end_s=0).video()), file_of("wrist", Shake(5).accel())]
    with pytest.raises(InputError, match="wrist and camera cannot be aligned"):
        align_by_shake(parts)
