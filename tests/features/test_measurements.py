from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from halsted.features.measurements import measure
from halsted.features.motion import accel_motion, blur
from halsted.features.smoothness import find_movements, log_dimensionless_jerk, sparc
from halsted.trial import AccelStream, PoseStream, Trial
from halsted_sim.trainee import Performance


def values(**streams):
    return {key: measurement.value for key, measurement in measure(Trial(streams=streams)).items()}


def reaches(rate_hz, reach_mm=100.0, offset_s=0.0):
    """Twenty minimum-jerk reaches, to and fro along x. Each takes 0.8 s of every 2 s."""
    time_s = np.arange(40 * rate_hz) / rate_hz
    turn, into_s = np.divmod(time_s + offset_s, 2)
    share = np.clip((into_s - 0.6) / 0.8, 0, 1)
    sign = np.where(turn % 2, -1, 1)
    x_mm = reach_mm * (turn % 2 + sign * share**3 * (10 - 15 * share + 6 * share**2))
    accel_mm_s2 = reach_mm * sign * 60 * share * (1 - 3 * share + 2 * share**2) / 0.8**2
    return time_s, x_mm, accel_mm_s2


def wrist(**options):
    time_s, _, accel_mm_s2 = reaches(50, **options)
    accel_g = np.column_stack([accel_mm_s2 / 9806.65, 0 * time_s, 1 + 0 * time_s])
    accel_g += np.random.default_rng(0).normal(0, 0.003, accel_g.shape)
    return AccelStream(time_s=time_s, rate_hz=50, accel_g=accel_g)


def circling():
    """Five turns of a 50 mm circle, the tool turning with it."""
    time_s = np.arange(800) / 40
    angle = 2 * np.pi * time_s / 4
    position_mm = 50 * np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])
    quaternion = np.column_stack([np.cos(angle / 2), 0 * angle, 0 * angle, np.sin(angle / 2)])
    quaternion *= np.sign(quaternion[:, :1] + 1e-12)  # trackers keep the scalar positive
    return PoseStream(time_s=time_s, rate_hz=40, position_mm=position_mm, quaternion=quaternion)


def test_smoothness_equals_its_authors_published_values():
    speed = np.exp(-5 * np.arange(-1, 1, 0.01) ** 2)
    assert sparc(speed, 100) == pytest.approx(-1.41403, abs=1e-5)
    assert log_dimensionless_jerk(speed) == pytest.approx(-5.81636, abs=1e-5)


def test_movements_split_at_rests_and_deep_dips_only():
    speed = np.array([0, 50, 100, 70, 100, 30, 90, 50, 0, 20, 0, 40.0])
    assert find_movements(speed, 25.0).tolist() == [[1, 5], [5, 8], [11, 12]]
    assert find_movements(np.zeros(5), 25.0).shape == (0, 2)


def test_known_reaches_on_an_accelerometer():
    found = values(wrist=wrist())
    assert found["time_s"] == pytest.approx(40)
    assert found["wrist.movements"] == 20
    # The speed of such a reach is over 25 mm/s for 82% of its 0.8 s.
    assert found["wrist.idle_percent"] == pytest.approx(100 - 0.82 * 40, abs=3)
    assert found["wrist.cycle_s"] == pytest.approx(2, abs=0.03)
    assert found["wrist.rhythm"] > 0.9
    assert found["wrist.sparc"] == pytest.approx(-1.4, abs=0.08)
    assert accel_motion(wrist()).speed_mm_per_s.max() == pytest.approx(1.875 * 100 / 0.8, rel=0.1)


def test_turning_on_the_spot_is_not_taken_for_moving():
    time_s = np.arange(1000) / 50
    angle = 0.8 * np.sin(np.pi * time_s)
    gyro_dps = np.outer(np.degrees(0.8 * np.pi * np.cos(np.pi * time_s)), [1, 0, 0]) + 0.5
    accel_g = Rotation.from_rotvec(np.outer(angle, [1, 0, 0])).inv().apply([0, 0, 1])
    found = values(wrist=AccelStream(time_s=time_s, rate_hz=50, accel_g=accel_g, gyro_dps=gyro_dps))
    assert found["wrist.idle_percent"] > 95


def test_speed_from_the_accelerometer_follows_the_true_speed():
    performance = Performance("suturing", 0.5, 30)
    true_mm_per_s = np.linalg.norm(np.gradient(performance.dominant.at(50)[0], axis=0), axis=1) * 50
    speed = accel_motion(performance.accel()["dominant_wrist"]).speed_mm_per_s
    assert np.corrcoef(speed, true_mm_per_s)[0, 1] > 0.9


def test_balance_and_correlation_of_two_hands():
    together = values(left=wrist(), right=wrist(reach_mm=200))
    assert together["balance"] == pytest.approx(0.5, abs=0.03)
    assert together["correlation"] > 0.99
    assert values(left=wrist(), right=wrist(offset_s=1))["correlation"] < -0.3


def test_path_speed_and_rotation_round_a_circle():
    found = values(tool=circling())
    assert found["tool.path_mm"] == pytest.approx(5 * 2 * np.pi * 50, rel=0.01)
    assert found["tool.speed_mm_per_s"] == pytest.approx(2 * np.pi * 50 / 4, rel=0.01)
    assert found["tool.rotation_deg"] == pytest.approx(5 * 360, rel=0.01)


def test_nothing_is_measured_across_missing_poses():
    stream = circling()
    stream.position_mm[200:280] = stream.quaternion[200:280] = np.nan
    found = values(tool=stream)
    assert found["tool.path_mm"] == pytest.approx(4.5 * 2 * np.pi * 50, rel=0.015)
    assert found["tool.idle_percent"] < 1


def test_working_volume_is_the_same_wherever_the_tracker_stands():
    stream = circling()
    box_mm = np.random.default_rng(0).uniform(0, [100, 50, 20], (800, 3))
    turned_mm = Rotation.from_rotvec([0.3, 1.0, -0.7]).apply(box_mm) + 300
    upright, turned = (
        values(tool=replace(stream, position_mm=p))["tool.volume_cm3"] for p in (box_mm, turned_mm)
    )
    assert upright == pytest.approx(turned) == pytest.approx(100 * 0.98**3, rel=0.05)


def test_a_sensor_at_rest_or_with_no_samples_gives_what_it_can():
    still = AccelStream(time_s=np.arange(100) / 50, rate_hz=50, accel_g=np.tile([0, 0, 1.0], (100, 1)))
    empty = AccelStream(time_s=np.empty(0), rate_hz=50, accel_g=np.empty((0, 3)))
    assert values(a=still, b=empty) == {"time_s": pytest.approx(2), "a.idle_percent": 100, "a.movements": 0}


@pytest.mark.parametrize(("ends", "mode"), [("symmetric", "reflect"), ("edge", "nearest")])
@pytest.mark.parametrize(("shape", "sigma"), [((200, 3), 2.0), ((5,), 9.3), ((1, 4), 0.04)])
def test_the_blur_is_scipys(shape, sigma, ends, mode):
    values = np.random.default_rng(0).normal(size=shape)
    expected = gaussian_filter1d(values, sigma, axis=0, mode=mode)
    np.testing.assert_allclose(blur(values, sigma, ends), expected, atol=1e-12)
