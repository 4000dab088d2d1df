import re

import pytest

from halsted.errors import InputError
from halsted.shipped import FIRMWARE_CONFIG
from halsted.station.config import read_config
from halsted.station.mqtt.settings import MqttSettings
from halsted.station.roles import cast
from halsted.tasks import find_task, known_tasks

TWO_WAX9S = '[[wax9]]\nname = "a"\nport = "a"\n{}\n[[wax9]]\nname = "b"\nport = "b"\n{}\n'


def config(folder, text):
    (folder / "station.toml").write_text('name = "s"\n' + text)
    return read_config(folder / "station.toml")


def streams(station, task):
    return {source: sensor.stream for source, sensor in cast(station, find_task(task)).items()}


@pytest.mark.parametrize("path", sorted(FIRMWARE_CONFIG.glob("stations/*.toml")), ids=lambda path: path.name)
def test_the_example_stations_can_record_a_shipped_task(path):
    task = "septoplasty" if "cart" in path.name else "suturing"
    assert set(streams(read_config(path), task).values()) >= {known_tasks()[task].sensor[0].role}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dat_dir = 'x'", "unknown key 'dat_dir'; did you mean 'data_dir'?"),
        ("[mqtt]\nport = 70000", "mqtt.port: should be less than or equal to 65535, not 70000"),
        ("[mqtt]\nprotocol = 4", "mqtt.protocol: should be '5' or '3.1.1'"),
        ("[wax9]\nname = 'a'", "[[wax9]] above each table"),
        ("[[wax9]]\nport = 'a'", "add the key 'wax9[1].name'"),
        ("[[wax9]]\nname = 'a/#'\nport = 'a'", "wax9[1].name: 'a/#' cannot be a name"),
        (TWO_WAX9S.format("", "accel_range_g = 16"), "wax9[2].accel_range_g: should be 2, 4 or 8"),
        (TWO_WAX9S.format("roles = ['x']", "roles = ['x']"), "two devices have the role 'x'"),
        ("[[camera]]\n[[camera]]", "two devices have the name 'camera'"),
        ("data_dir = data", "line 2"),
    ],
)
def test_a_mistake_names_the_key_and_the_fix(tmp_path, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        config(tmp_path, text)


def test_paths_are_relative_to_the_file(tmp_path):
    station = config(tmp_path, "[models]\nsuturing = 'm.halsted'")
    assert (station.data_dir, station.models["suturing"]) == (tmp_path / "data", tmp_path / "m.halsted")


@pytest.mark.parametrize(
    ("host", "port"),
    [("localhost", 1883), ("127.0.0.2", 1883), ("::1", 1883), ("broker.example", 8883), ("192.0.2.1", 8883)],
)
def test_tls_is_the_default_off_loopback(host, port):
    settings = MqttSettings(host=host)
    assert (settings.address, settings.uses_tls, settings.remote_control) == (
        (host, port),
        port == 8883,
        False,
    )


def test_roles_go_to_sensors_in_order_unless_claimed(tmp_path):
    in_order = config(tmp_path, TWO_WAX9S.format("", ""))
    assert streams(in_order, "knot-tying") == {"a": "dominant_wrist", "b": "other_wrist"}
    claimed = config(tmp_path, TWO_WAX9S.format("roles = ['needle_holder']", ""))
    assert streams(claimed, "suturing") == {"a": "needle_holder", "b": "dominant_wrist"}
    assert streams(claimed, "knot-tying") == {"b": "dominant_wrist"}


def test_a_patient_is_not_filmed_by_default(tmp_path):
    cart = config(tmp_path, "[aurora]\nport = 'p'\n[[camera]]")
    assert streams(cart, "septoplasty") == {"aurora-1": "cottle", "aurora-2": "head"}
    with pytest.raises(InputError, match="no sensor that the task 'septoplasty' uses"):
        streams(config(tmp_path, "[[camera]]"), "septoplasty")
