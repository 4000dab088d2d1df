import re
from datetime import datetime, timedelta

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from halsted.errors import InputError
from halsted.formats.sensor_csv import MAX_BYTES, read_sensor_csv

TIME_S = np.arange(200) / 50
TILT = np.sin(3 * TIME_S)
ACCEL_G = np.column_stack([0.05 * TILT, np.sin(TILT), np.cos(TILT)])
GYRO_DPS = np.degrees(np.column_stack([3 * np.cos(3 * TIME_S), 0.1 * TILT, 0.2 * TILT]))
POSITION_MM = np.add([20, -40, -250], 10 * ACCEL_G)
QUATERNION = np.column_stack([np.cos(TILT), 0.6 * np.sin(TILT), 0.8 * np.sin(TILT), 0 * TILT])


def table(header, *columns):
    cells = np.column_stack([np.asarray(column).astype(str) for column in columns])
    return "\n".join([header, *map(",".join, cells)]).lstrip() + "\n"


def with_line(text, number, line):
    lines = text.split("\n")
    lines[number - 1] = line
    return "\n".join(lines)


PLAIN = table("time_s,ax,ay,az", TIME_S, ACCEL_G)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "knot.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_sensor_csv(tmp_path / "knot.csv", **options)

    return read


def assert_is_the_wrist(stream, lost=0):
    assert_allclose(stream.time_s, TIME_S, atol=1e-6)
    assert_allclose(stream.accel_g, ACCEL_G, atol=1e-9)
    assert (stream.rate_hz, stream.lost) == (50, lost)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r").rstrip(),
        "Wrist, axes x y z\n\n" + PLAIN.replace("\n", "\n,,,\n\n"),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", "   "),
        PLAIN.replace("\n", ",\n"),
        re.sub(r"[^,\n]+", lambda cell: f'"{cell[0].replace(".", ",")}"', PLAIN),
        PLAIN.replace("az\n", "az\ns,g,g,g\n# resumed\n"),
    ],
    ids=range(9),
)
def test_ways_to_save_a_table(read, text):
    assert_is_the_wrist(read(text).streams["accel"])


@pytest.mark.parametrize(
    ("header", "per_s", "per_g"),
    [
        ("Time (s),Acceleration X (m/s^2),Acceleration Y (m/s^2),Acceleration Z (m/s^2)", 1, 9.80665),
        ("timestamp,accX,accY,accZ", 1e9, 9.80665),
        ("time,gFx,gFy,gFz", 1e3, 1),
        ("epoch (ms),x-axis (g),y-axis (g),z-axis (g)", 1e3, 1),
        ("t_us,ACC_X_MG,ACC_Y_MG,ACC_Z_MG", 1e6, 1000),
        ("seconds_elapsed,acc_x_m_s2,acc_y_m_s2,acc_z_m_s2", 1, 9.80665),
        ("Time since start in ms,ACCELEROMETER X (m/s²),ACCELEROMETER Y,ACCELEROMETER Z", 1e3, 9.80665),
        ("millis_time,wrist.xacc,wrist.yacc,wrist.zacc", 1e3, 1000),
    ],
)
def test_names_and_units_of_loggers(read, header, per_s, per_g):
    assert_is_the_wrist(read(table(header, (TIME_S + 1.7e9) * per_s, ACCEL_G * per_g)).streams["accel"])


@pytest.mark.parametrize(
    "form", ["%Y-%m-%dT%H:%M:%S.%f+02:00", "%d/%m/%Y %H:%M:%S.%f", "%m/%d/%y %I:%M:%S.%f %p", "%H:%M:%S:%f"]
)
def test_dates_across_midnight(read, form):
    dates = [(datetime(2024, 2, 1, 23, 59, 58) + timedelta(seconds=s)).strftime(form) for s in TIME_S]
    assert_is_the_wrist(read(table("Timestamp,ax,ay,az", dates, ACCEL_G)).streams["accel"])


@pytest.mark.parametrize("size", [1, 0.1])
@pytest.mark.parametrize(("unit", "per_dps"), [("deg/s", 1), ("rad/s", np.pi / 180)])
def test_gyro_unit_from_gravity(read, unit, per_dps, size):
    accel = np.column_stack([0 * TILT, np.sin(size * TILT), np.cos(size * TILT)])
    trial = read(table("time_s,ax,ay,az,gx,gy,gz", TIME_S, accel, size * GYRO_DPS * per_dps))
    assert_allclose(trial.streams["accel"].gyro_dps, size * GYRO_DPS)
    assert any(unit in note for note in trial.notes)


@pytest.mark.parametrize(
    ("text", "asked", "options"),
    [
        (table("time,x,y,z", TIME_S, ACCEL_G), "--kind accel", {"kind": "accel"}),
        (table("ax,ay,az", ACCEL_G), "--unit 50Hz", {"units": ["50Hz"]}),
        (table("time,ax,ay,az", range(200), ACCEL_G), "--unit ms", {"units": ["50 hz"]}),
        (table("t,ax,ay,az,gx,gy,gz", TIME_S, ACCEL_G, GYRO_DPS / 1e4), "--unit rad/s", {"units": ["rad/s"]}),
    ],
    ids=range(4),
)
def test_asks_for_what_is_open(read, text, asked, options):
    with pytest.raises(InputError, match=asked):
        read(text)
    assert_is_the_wrist(read(text, **options).streams["accel"])


def test_acceleration_without_gravity_is_not_taken_for_g(read):
    with pytest.raises(InputError, match="--unit m/s2"):
        read(table("time,ax,ay,az", TIME_S, np.random.default_rng(0).normal(0, 0.65, (200, 3))))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (b"PK\x03\x04\x00\x00\x08", "not UTF-8"),
        (PLAIN.encode("utf-16"), "not UTF-8"),
        ("time,ax,ay,az\n", "no samples"),
        ("time,ax,ay,az\n0,0,0,1\n", "fewer than 2"),
        ("name,age\nAna,31\n", "no columns of acceleration"),
        (PLAIN.replace("az", "temperature"), "no column for z"),
        (table("t,ax,ay,az,ax,ay,az", TIME_S, ACCEL_G, ACCEL_G), "repeat an axis"),
        (with_line(PLAIN, 12, "0.2,oops,0,1"), "line 12: 'oops' under 'ax'"),
        (with_line(PLAIN, 12, "0.1,0,0,1"), "line 12: time runs backwards"),
        (with_line(PLAIN, 12, "0.2,0"), "line 12: only 2 of 4"),
        (with_line(PLAIN, 12, "0,2,0,0,1"), "line 12: 5 cells"),
        (with_line(PLAIN, 12, '0.2,"0,0,1'), "line 12: a quotation mark"),
        (with_line(PLAIN, 12, "0.2,0,-9999,1"), "line 12: 'ay' comes to"),
        (with_line(PLAIN, 201, "1e9,0,0,1"), "line 201: time jumps"),
        (table("t,ax (g),ay (g),az (g)", TIME_S, 9.8 * ACCEL_G), "would make gravity"),
        (table("t,sensor,ax,ay,az", TIME_S, ["left", "right"] * 100, ACCEL_G), "line 3: 'sensor' changes"),
        (table("t,x,y,z,q1,q2,q3,q4", TIME_S, POSITION_MM, QUATERNION), "which is the scalar"),
        (table("t,x,y,z,qw,qx,qy,qz", TIME_S, POSITION_MM / 1000, QUATERNION), "--unit m$"),
    ],
    ids=range(19),
)
def test_bad_files(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_size_limit(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 1,000 MB"):
        read_sensor_csv(tmp_path / "huge.csv")


def test_lines_are_counted_through_a_long_file(read):
    text = table("t,ax,ay,az", np.arange(20_000) / 50, np.tile(ACCEL_G, (100, 1))).replace("7\n", "7\n\n")
    with pytest.raises(InputError, match="line 19000: time runs backwards"):
        read(with_line(text, 19_000, "0,0,0,1"))


def test_blanks_repeats_and_a_cut_end(read):
    rows = np.r_[0:50, 49:100, 105:200]
    trial = read(with_line(table("t,ax,ay,az", TIME_S[rows], ACCEL_G[rows]), 12, "0.2,NaN,0,1") + "4.0,0.")
    assert_array_equal(trial.streams["accel"].accel_g, ACCEL_G[np.r_[0:10, 11:100, 105:200]])
    assert trial.streams["accel"].lost == 6
    assert re.findall(r"line (\d+)", " ".join(trial.notes)) == ["198", "12", "52"]


def test_samples_that_arrived_in_bunches(read):
    trial = read(table("time_s,ax,ay,az", np.repeat(TIME_S[::5], 5), ACCEL_G))
    assert_is_the_wrist(trial.streams["accel"])
    assert "Spaced the samples evenly" in trial.notes[0]


def test_gyro_on_rows_of_its_own(read):
    accel, gyro = ACCEL_G.copy(), GYRO_DPS.copy()
    accel[1::2] = gyro[::2] = np.nan
    stream = read(table("t,ax,ay,az,wx,wy,wz", TIME_S, accel, gyro).replace("nan", "")).streams["accel"]
    assert (stream.rate_hz, stream.lost) == (25, 0)
    assert_allclose(stream.gyro_dps, GYRO_DPS[::2], atol=1.5)


def test_several_sensors(read):
    header = "t,left_ax,left_ay,left_az,Right Acc X,Right Acc Y,Right Acc Z,x,y,z,qx,qy,qz,qw"
    streams = read(table(header, TIME_S, ACCEL_G, -ACCEL_G, POSITION_MM, np.roll(QUATERNION, -1, 1))).streams
    assert list(streams) == ["left", "right", "pose"]
    assert_array_equal(streams["right"].accel_g, -streams["left"].accel_g)
    assert_array_equal(streams["pose"].quaternion, QUATERNION)


@pytest.mark.parametrize("received", ["2024-01-01 10:00:00.000", "", "1704103200.0,2024-01-01 10:00:00.000"])
def test_waxrec_log_across_its_clocks_wrap(read, received):
    device_s = (TIME_S + 65535) % 65536
    text = table("", [f"$WAX9,{received}"] * 200, range(200), device_s, ACCEL_G, GYRO_DPS, 40 * ACCEL_G)
    stream = read(text.replace("\n", ",4.1,21.5,101000\n", 1)).streams["accel"]
    assert_is_the_wrist(stream)
    assert_array_equal(stream.gyro_dps, GYRO_DPS)
    assert_array_equal(stream.mag_ut, 40 * ACCEL_G)


def test_wax9_ios_log(read):
    dates = [f"2024-01-01 10:00:{s:06.3f}" for s in TIME_S]
    assert_is_the_wrist(read(table("", dates, ACCEL_G, GYRO_DPS, ACCEL_G)).streams["accel"])


def test_ndi_combined_api_sample(read):
    header = (
        "#Tools,ToolInfo,Frame#,PortHandle,Face#,TransformStatus,Q0,Qx,Qy,Qz,Tx,Ty,Tz,Error,Markers,State,Tx"
    )
    rows = [
        f"2,a s/n:1,{frame},Port:10,0,Enabled,1,0,0,0,1.5,2,-30,0.04,0,b s/n:2,{frame},Port:11,0,"
        + ("Missing,,,,,,,,,0" if frame == 198 else "Enabled,0,1,0,0,4,5,-60,0.1,0")
        for frame in (190, 198, 206, 222)
    ]
    streams = read("\n".join([header, *rows])).streams
    assert_allclose(streams["port10"].time_s, [0, 0.025, 0.05, 0.1])
    assert_array_equal(streams["port10"].position_mm[0], [1.5, 2, -30])
    assert_array_equal(streams["port11"].indicator, [0.1, np.nan, 0.1, 0.1])
    assert (streams["port11"].rate_hz, streams["port11"].lost) == (40, 1)


def test_ndi_toolbox_export(read):
    header = (
        "Tools,Port 0x0A: x s/n:1,Frame,Time [sec],Face,State,Q0,Qx,Qy,Qz,Tx,Ty,Tz,Error,Markers,State,Tx"
    )
    poses = ["OK,1,0,0,0,1,2,3,0.1"] * 2 + ["OK" + ",-3.697314E28" * 8, "Out of Volume,1,0,0,0,1,2,3,0.1"]
    rows = [f"1,x,{8 * i},{100 + i / 40},1,{pose},1,OK,9" for i, pose in enumerate(poses)]
    stream = read("\n".join([header, *rows])).streams["pose"]
    assert_array_equal(stream.position_mm[:, 0], [1, 1, np.nan, np.nan])
    assert stream.rate_hz == 40


def test_real_watch_trials(real_data):
    paths = sorted((real_data / "watch" / "trials").glob("*.csv"))
    assert len(paths) == 140
    for path in paths:
        source, stream = np.loadtxt(path, delimiter=",", skiprows=1), read_sensor_csv(path).streams["accel"]
        assert_array_equal(stream.accel_g, source[:, 1:4])
        assert_allclose(stream.gyro_dps, np.degrees(source[:, 4:]))
        assert (stream.rate_hz, stream.lost) == (50, 0)


def test_real_aurora_log(real_data):
    path = next((real_data / "aurora-log").glob("*.csv"))
    source = np.loadtxt(path, delimiter=",", skiprows=5, max_rows=158, usecols=range(33))
    trial = read_sensor_csv(path)
    assert list(trial.streams) == list("abcd")
    assert "line 164" in trial.notes[0]
    for stream, poses in zip(trial.streams.values(), np.split(source[:, 5:], 4, axis=1), strict=True):
        poses[~poses.any(axis=1)] = np.nan
        assert_array_equal(np.hstack([stream.position_mm, stream.quaternion]), poses)
        assert stream.time_s[-1] == pytest.approx(7.381)
