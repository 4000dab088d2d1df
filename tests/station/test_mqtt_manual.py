"""docs/mqtt.md against the code."""

import re
import subprocess
import sys
from pathlib import Path

from halsted.scoring.live import Guidance, Live
from halsted.scoring.replay import Erasure, Replay
from halsted.scoring.result import Result, StreamSummary, retractions, save_results
from halsted.scoring.verdict import Card, Grade, ModelSummary, Reference, Withheld
from halsted.station import verbs
from halsted.station.config import StationConfig
from halsted.station.mqtt.settings import MqttSettings
from halsted.station.mqtt.status import Disk, Status
from halsted.station.station import Station
from halsted_sim.subscriber import Subscriber
from shelf import result_of, shelve
from waiting import wait_for

MANUAL = (Path(__file__).parents[2] / "docs" / "mqtt.md").read_text()


def test_every_verb_and_field_is_described(tmp_path):
    requests = [
        kind for kind in vars(verbs).values() if isinstance(kind, type) and issubclass(kind, verbs.Request)
    ]
    messages = [
        Result,
        StreamSummary,
        Card,
        Grade,
        ModelSummary,
        Reference,
        Withheld,
        Live,
        Erasure,
        Replay,
        Status,
        Disk,
        Guidance,
        MqttSettings,
    ]
    fields = {
        field.alias or name for kind in requests + messages for name, field in kind.model_fields.items()
    }
    station = Station(StationConfig(name="s", data_dir=tmp_path))
    station.store.release()
    assert {*fields, *verbs.VERBS, *station.status()} - set(re.findall(r"`(\w+)`", MANUAL)) == {"path"}


def test_the_subscriber_drops_repeats_and_shows_retractions(tmp_path, mosquitto):
    result = result_of(folder := tmp_path / "r", shelve(folder, "a/b", scored=False), "model")
    save_results(folder, [result])
    code, heard = re.search(r"```python\n(.*?)```", MANUAL, re.S)[1], tmp_path / "heard"
    with Subscriber(mosquitto.host, mosquitto.port, "s") as station, heard.open("w") as output:
        example = subprocess.Popen(
            [sys.executable, "-c", code, mosquitto.host, str(mosquitto.port)], stdout=output
        )
        try:
            wait_for(lambda: (station.publish("result", result.public_json().decode()), heard.read_text())[1])
            for message in (result, *retractions(folder)):
                station.publish("result", message.public_json().decode())
            wait_for(lambda: "retracted\n" in heard.read_text())
        finally:
            example.kill()
            example.wait()
    assert heard.read_text() == "a/b {'OP': 'expert'}\na/b retracted\n"
