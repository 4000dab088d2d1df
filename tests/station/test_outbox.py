import json
import subprocess
from contextlib import contextmanager

import pytest

from halsted.station.mqtt.broker import Broker
from halsted.station.mqtt.courier import Courier
from halsted.station.mqtt.settings import MqttSettings
from halsted.station.outbox import Outbox
from halsted_sim.subscriber import Subscriber
from mosquitto import Mosquitto
from waiting import wait_for

both_protocols = pytest.mark.parametrize("protocol", ["5", "3.1.1"])


@contextmanager
def delivering(folder, mosquitto, **settings):
    outbox = Outbox(folder)
    broker = Broker(MqttSettings(host=mosquitto.host, port=mosquitto.port, **settings), "s")
    courier = Courier(outbox, broker)
    broker.open()
    try:
        yield outbox, broker, courier
    finally:
        courier.close(within_s=0.1)
        broker.close()


def put(outbox, numbers):
    for number in numbers:
        outbox.put(json.dumps({"id": number}).encode())


@both_protocols
def test_results_outlast_a_dead_broker_and_a_restart(tmp_path, mosquitto, protocol):
    mosquitto.stop()
    with delivering(tmp_path, mosquitto, protocol=protocol) as (outbox, broker, _):
        put(outbox, range(60))
        assert "cannot be reached" in wait_for(lambda: broker.problem)
    mosquitto.start()
    with (
        Subscriber(mosquitto.host, mosquitto.port, "s") as subscriber,
        delivering(tmp_path, mosquitto, protocol=protocol) as (outbox, _, _),
    ):
        put(outbox, range(60, 100))
        arrived = []
        while len(set(arrived)) < 100:
            arrived.append(subscriber.next("result")["id"])
        assert list(dict.fromkeys(arrived)) == list(range(100))
        wait_for(lambda: not list(tmp_path.iterdir()))


@both_protocols
def test_a_refused_result_stays_until_the_broker_takes_it(tmp_path, mosquitto, protocol):
    mosquitto.stop()
    mosquitto.start(acl="topic read #")
    with delivering(tmp_path, mosquitto, protocol=protocol) as (outbox, _, courier):
        put(outbox, [1])
        assert "access rules" in wait_for(lambda: courier.problem)
        assert len(list(tmp_path.iterdir())) == 1
        mosquitto.stop()
        mosquitto.start()
        wait_for(lambda: not len(outbox) and not courier.problem)


def test_tls_checks_the_brokers_certificate(tmp_path):
    key, certificate, outbox_folder = tmp_path / "key.pem", tmp_path / "certificate.pem", tmp_path / "outbox"
    outbox_folder.mkdir()
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    with Mosquitto(tmp_path, f"keyfile {key}\ncertfile {certificate}") as mosquitto:
        with delivering(outbox_folder, mosquitto, tls=True) as (outbox, broker, _):
            put(outbox, [1])
            wait_for(lambda: broker.problem)
            assert len(outbox) == 1
        with delivering(outbox_folder, mosquitto, ca_file=certificate) as (outbox, _, _):
            wait_for(lambda: not len(outbox))
