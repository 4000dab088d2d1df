"""The outbox, the courier and the connection, against a real mosquitto."""

import json
import signal
from contextlib import contextmanager, suppress

import pytest
from pydantic import ValidationError

from halsted.station.mqtt.broker import Broker
from halsted.station.mqtt.courier import Courier
from halsted.station.mqtt.settings import MqttSettings
from halsted.station.outbox import Outbox
from halsted_sim.site import ShippedBroker, certify
from halsted_sim.subscriber import Subscriber
from mosquitto import Mosquitto
from waiting import wait_for

both_protocols = pytest.mark.parametrize("protocol", ["5", "3.1.1"])


@contextmanager
def delivering(folder, mosquitto=None, station="s", **settings):
    folder.mkdir(exist_ok=True)
    outbox = Outbox(folder)
    address = {"host": mosquitto.host, "port": mosquitto.port} if mosquitto else {}
    broker = Broker(MqttSettings(**address, **settings), station)
    courier = Courier(outbox, broker)
    broker.open()
    try:
        yield outbox, broker, courier
    finally:
        courier.close(within_s=0.1)
        broker.close()


def put(outbox, numbers):
    for number in numbers:
        outbox.put(json.dumps({"id": number}).encode(), f"r{number}")


@both_protocols
def test_results_outlast_a_dead_broker_and_a_restart_in_order(tmp_path, mosquitto, protocol):
    mosquitto.stop()
    with delivering(tmp_path, mosquitto, protocol=protocol) as (outbox, broker, _):
        put(outbox, range(20))
        assert "cannot be reached (Connection refused)" in wait_for(lambda: broker.problem)
    mosquitto.start()
    with (
        Subscriber(mosquitto.host, mosquitto.port, "s") as subscriber,
        delivering(tmp_path, mosquitto, protocol=protocol) as (outbox, _, _),
    ):
        put(outbox, range(20, 30))
        arrived = []
        while len(set(arrived)) < 30:
            arrived.append(subscriber.next("result")["id"])
        assert list(dict.fromkeys(arrived)) == list(range(30))
        wait_for(lambda: not list(tmp_path.iterdir()))


def test_a_result_that_is_erased_in_flight_is_not_sent_on_the_next_connection(tmp_path, mosquitto):
    with delivering(tmp_path, mosquitto) as (outbox, broker, courier):
        wait_for(lambda: broker.connected)
        mosquitto.send(signal.SIGSTOP)
        put(outbox, [1])
        wait_for(lambda: any(attempt.receipts for attempt in list(courier._attempts.values())))
        outbox.drop("r1", None)
        mosquitto.send(signal.SIGKILL)
        mosquitto.stop()
        mosquitto.start()
        with Subscriber(mosquitto.host, mosquitto.port, "s") as subscriber:
            put(outbox, [2])
            wait_for(lambda: not len(outbox))
            assert subscriber.next("result")["id"] == 2


def test_the_brokers_limit_of_messages_in_flight_is_kept_to(tmp_path):
    with (
        Mosquitto(tmp_path, "max_inflight_messages 2") as mosquitto,
        delivering(tmp_path / "outbox", mosquitto) as (outbox, broker, _),
    ):
        put(outbox, range(15))
        wait_for(lambda: not len(outbox))
        assert broker._link[1].max_inflight_messages == 2


def test_a_wrong_certificate_password_or_name_delivers_nothing_and_says_why(tmp_path):
    certify(tmp_path, "stranger", None)
    (wrong := tmp_path / "wrong").write_text("not-the-password")
    with ShippedBroker(tmp_path / "broker", ["s", "other"]) as shipped:
        cases = [
            (shipped.login("s") | {"ca_file": tmp_path / "stranger.crt"}, "is not trusted"),
            (shipped.login("s") | {"host": "localhost"}, "is not trusted (Hostname mismatch"),
            (shipped.login("s") | {"password_file": wrong}, "refused the connection: Not authorized"),
            (
                shipped.login("s", certificate=True) | {"certificate_file": tmp_path / "stranger.pem"},
                "The broker",
            ),
            (shipped.login("other"), "access rules"),
        ]
        for number, (settings, why) in enumerate(cases, 1):
            with delivering(tmp_path / "outbox", **settings) as (outbox, broker, courier):
                put(outbox, [number])
                assert why in wait_for(lambda: broker.problem or courier.problem)
                assert len(outbox) == number
        with delivering(tmp_path / "outbox", **shipped.login("s")) as (outbox, _, _):
            wait_for(lambda: not len(outbox))


def test_tls_is_the_default_off_loopback_and_no_secret_is_silently_unused():
    assert [MqttSettings(host=host).uses_tls for host in ("localhost", "::1", "10.0.0.2", "broker")] == [
        0,
        0,
        1,
        1,
    ]
    assert MqttSettings(certificate_file="a.pem").uses_tls
    for mistake in ({"password_file": "p"}, {"key_file": "k"}, {"tls": False, "ca_file": "ca.crt"}):
        with pytest.raises(ValidationError):
            MqttSettings(**mistake)


def test_a_result_is_not_given_up_while_its_disk_is_away(tmp_path):
    (folder := tmp_path / "outbox").mkdir()
    put(outbox := Outbox(folder), [1])
    (path,) = outbox.oldest(1)
    away = folder.rename(tmp_path / "away")
    with suppress(OSError):  # the courier shows it, and tries again
        outbox.read(path)
    away.rename(folder)
    assert [outbox.read(path) for path in outbox.oldest(1)] == [b'{"id": 1}']


def test_an_erasure_finds_a_result_that_was_delivered_while_its_disk_was_away(tmp_path):
    (folder := tmp_path / "outbox").mkdir()
    put(outbox := Outbox(folder), [1])
    away = folder.rename(tmp_path / "away")
    outbox.remove(*outbox.oldest(1))
    away.rename(folder)
    outbox.drop("r1", None)
    assert len(Outbox(folder)) == 0  # or the next start would publish it again
