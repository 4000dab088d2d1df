"""The commands that use a station's devices without the daemon."""

import json
import os
from dataclasses import replace

import pytest

from commands import halsted_json, refusal
from halsted.station.config import read_config
from halsted_sim.bench import STATION, Scene, running_bench
from halsted_sim.mp4 import write_mp4
from halsted_sim.shake import Shake
from halsted_sim.subscriber import Subscriber
from halsted_sim.trainee import Performance
from halsted_sim.wax9.bus import private_bus
from halsted_sim.wax9.device import Device
from halsted_sim.wax9.fake_bluez import FakeBluez


def record(bench, seconds):
    options = "--task", "suturing", "--participant", "p1", "--seconds", seconds
    return halsted_json("record", "--config", bench.station_file, *options)


def findings(report):
    return {finding["what"]: finding for finding in reversed(report["findings"])}


def test_record_prints_the_result_and_publishes_it(tmp_path, scene, mosquitto):
    with (
        running_bench(tmp_path, scene, mqtt={"host": mosquitto.host, "port": mosquitto.port}) as bench,
        Subscriber(mosquitto.host, mosquitto.port, STATION) as subscriber,
    ):
        result = record(bench, 5)
        path = result.pop("path")
        assert subscriber.next("result") == result
    assert result["grades"]
    assert halsted_json("inspect", path)["streams"]["camera"]["samples"] == pytest.approx(150, abs=15)


def test_doctor_passes_a_good_station_and_tells_faults_apart(tmp_path, scene, mosquitto):
    with running_bench(tmp_path, scene, mqtt={"host": mosquitto.host, "port": mosquitto.port}) as bench:
        good = findings(halsted_json("doctor", "--config", bench.station_file))
        assert {good[what]["verdict"] for what in ("wax9-a", "aurora", "camera", "disk", "broker")} == {"ok"}
        assert "calibrate lag" in good["lag"]["text"]

        mosquitto.stop()
        bench.wax9s[0].conditions.battery_mv = 3310
        text = bench.station_file.read_text().replace("simulated = true", "simulated = false")
        swapped = (
            text.replace("/aurora", "/swap").replace("/wax9-b", "/aurora").replace("/swap", "/unplugged")
        )
        bench.station_file.write_text(swapped)
        report = halsted_json("doctor", "--config", bench.station_file, status=1)
    bad = findings(report)
    assert any(f["what"] == "wax9-a" and "Charge" in f["text"].title() for f in report["findings"])
    assert "`port`" in bad["wax9-b"]["text"]
    assert "does not exist" in bad["aurora"]["text"]
    assert "Check `host`" in bad["broker"]["text"]
    assert "no real recording" in bad["model for suturing"]["text"]


def test_doctor_writes_a_first_station_file_with_only_our_own_sensors(tmp_path):
    motion = Performance("suturing", 0.5, 4).accel()["dominant_wrist"]
    devices = [Device(motion, address=f"00:17:E9:00:0A:0{number}") for number in (1, 2)]
    with private_bus(tmp_path) as bus, FakeBluez(bus, devices) as bluez:
        options = {"env": os.environ | {"DBUS_SYSTEM_BUS_ADDRESS": bus}}
        halsted_json("doctor", "--write", tmp_path / "station.toml", "--wax9", "0a02", **options)
        assert [wax9.address for wax9 in read_config(tmp_path / "station.toml").wax9] == ["00:17:E9:00:0A:02"]
        assert '# address = "00:17:E9:00:0A:01"' in (tmp_path / "station.toml").read_text()
        assert "is one already" in refusal("doctor", "--write", tmp_path / "station.toml")

        bluez.powered = False
        assert "Bluetooth" in findings(halsted_json("doctor", status=1, **options))


def test_delays_are_measured_stored_and_taken_out(tmp_path):
    shake = Shake(5)
    write_mp4(shake.video(), tmp_path / "shake.mp4")
    accel = [shake.accel(lag_ms=35), shake.accel(lag_ms=-20)]
    with running_bench(tmp_path, Scene(accel, [shake.pose(lag_ms=60)], tmp_path / "shake.mp4")) as bench:
        lag_ms = halsted_json("calibrate", "lag", "--config", bench.station_file)["lag_ms"]
        result = record(bench, 10)
    assert lag_ms == pytest.approx({"wax9-a": 35, "wax9-b": -20, "aurora-1": 60}, abs=5)
    assert json.loads((tmp_path / "data" / "lag.json").read_text())["lag_ms"]["aurora"] == lag_ms["aurora-1"]
    assert result["recording"].startswith("000001-")  # the calibration was not kept as a trial
    assert result["streams"]["needle_holder"]["lag_ms"] == lag_ms["wax9-b"]
    again = halsted_json("calibrate", "lag", result["path"])["lag_ms"]
    assert again == pytest.approx({"dominant_wrist": 35, "needle_holder": -20, "tool": 60}, abs=5)


def test_footage_without_a_shake_is_refused(tmp_path, scene):
    with running_bench(tmp_path, replace(scene, poses=[Shake(1).pose()])) as bench:
        assert "no clear shake" in refusal("calibrate", "lag", "--config", bench.station_file, "--seconds", 4)
    assert not (tmp_path / "data" / "lag.json").exists()


def test_the_real_pair_of_tracker_and_ultrasound(real_data):
    lag_ms = halsted_json("calibrate", "lag", *sorted(real_data.glob("plus/WaterTank*.mha")))["lag_ms"]
    assert any(45 <= -lag <= 71 for lag in lag_ms.values())
