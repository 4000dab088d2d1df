"""Requests that are old, and what messages must and must not hold."""

import json
import re
import threading

import jsonschema
import pytest

from announced import announce
from halsted.errors import InputError
from halsted.scoring.public import public_json
from halsted.station.mqtt.broker import Broker
from halsted.station.mqtt.remote import Remote
from halsted.station.mqtt.schemas import schemas
from halsted.station.mqtt.settings import MqttSettings
from halsted.station.mqtt.tickets import FRESH_FOR_S, Tickets
from halsted_sim.demo import is_ready, running_station_process
from halsted_sim.site import BareStation
from halsted_sim.subscriber import Subscriber
from lab_bench import open_lab
from published import SCHEMAS, check
from shelf import rate
from waiting import wait_for


class Waking:
    """Counts `wake`s, each of which lasts until it is let go."""

    def __init__(self):
        self.count, self.let_go, self.now_s = 0, threading.Event(), 1000.0

    def wake(self):
        self.count += 1
        self.let_go.wait()


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_stale_request_is_not_acted_on(mosquitto, protocol):
    station = Waking()
    settings = MqttSettings(host=mosquitto.host, port=mosquitto.port, protocol=protocol, remote_control=True)
    with Subscriber(mosquitto.host, mosquitto.port, "s") as console:

        def ask(verb, **request):
            console.publish(f"request/{verb}", json.dumps(request))
            return console.next(f"response/{verb}")

        def online():
            broker = Broker(settings, "s")
            Remote(station, broker, lambda: station.now_s)
            broker.open()
            console.next("availability", lambda word: word == "online")
            return broker

        station.let_go.set()
        broker = online()
        before_the_restart = ask("ticket")["ticket"]
        broker.close()
        console.publish("request/wake")  # while the station is away
        console.publish("request/wake", retain=True)
        broker = online()
        try:
            console.publish("request/wake", "", retain=True)  # someone clears it
            if protocol == "3.1.1":
                assert "send {}" in console.next("response/wake")["error"]
            assert "stale" in ask("wake", ticket=before_the_restart)["error"]
            assert station.count == 0
            ticket = ask("ticket")["ticket"]
            assert ask("wake", ticket=ticket)["ok"]
            station.now_s += FRESH_FOR_S + 1
            assert "stale" in ask("wake", ticket=ticket)["error"]
            assert station.count == 1

            station.let_go.clear()
            console.publish("request/wake")
            console.publish("request/wake")  # it has no ticket, and waits too long behind the first
            ask("ticket")
            wait_for(lambda: station.count == 2)
            station.now_s += FRESH_FOR_S + 1
            station.let_go.set()
            assert [console.next("response/wake")["ok"] for _ in range(2)] == [True, False]
            assert station.count == 2
        finally:
            broker.close()


@pytest.mark.parametrize("ticket", ["", "-", "x-1", "{}-", "{}-²", "{}-99999"])
def test_a_made_up_ticket_is_refused(ticket):
    tickets = Tickets(lambda: 5)
    with pytest.raises(InputError, match="stale"):
        tickets.check(ticket.format(tickets.issue().partition("-")[0]))


def test_the_published_schemas_are_current():
    published = {path.name: json.loads(path.read_text()) for path in SCHEMAS.iterdir()}
    assert published == schemas(), "run `python -m halsted.station.mqtt.schemas schemas`"
    for schema in published.values():
        jsonschema.Draft202012Validator.check_schema(schema)
    for name, message, verb in [("requests", {"tsak": "x"}, "wake"), ("responses", {"ok": True}, "stop")]:
        with pytest.raises(jsonschema.ValidationError):
            check(name, message, verb)


def test_answers_fit_their_schemas_and_hold_no_path_or_raters_name(tmp_path, mosquitto):
    mqtt = {"host": mosquitto.host, "port": mosquitto.port, "remote_control": True}
    with (
        Subscriber(mosquitto.host, mosquitto.port, "s") as console,
        BareStation(tmp_path / "Jane Doe" / "data", "s", mqtt, None) as station,
    ):

        def ask(verb, **request):
            check("requests", request, verb)
            console.publish(f"request/{verb}", json.dumps(request))
            check("responses", answer := console.next(f"response/{verb}"), verb)
            assert not any(secret in str(answer) for secret in ("Jane", "Doe", "lee", tmp_path.name)), answer
            return answer

        console.next("availability")
        first, second = (station.records.folder(announce(station, number).recording) for number in (1, 2))
        assert ask("discard", recording=first.name, id="1")["ok"]
        station.records.erase_recording(announce(station, 3).recording)
        check("erasure", console.next("erasure"))
        page = ask("replay")
        assert (len(page["results"]), len(page["erasures"])) == (2, 1)
        assert ask("models")["ok"]

        rate(second, "dr-lee", "p", OP=3)
        for path in second.glob("*ratings.json*"):
            path.write_text('{"format": 1, "ratings": [{"rater": "dr-lee"')
        assert "ratings.json is damaged" in ask("reassign", recording=second.name, participant="q")["error"]
        for path in first.glob("*manifest.json*"):
            path.unlink()
        assert "is not a recording" in ask("restore", recording=first.name)["error"]


@pytest.mark.parametrize(
    ("sentence", "public"),
    [
        ("/dev/serial/by-id/usb-NDI does not exist.", "usb-NDI does not exist."),
        (
            "The link on /dev/ttyUSB0 dropped (no port '/dev/ttyUSB0').",
            "The link on ttyUSB0 dropped (no port 'ttyUSB0').",
        ),
        ("Check that /home/Jane Doe/my clips/a.mp4 plays.", "Check that a.mp4 plays."),
        ("marks.json is damaged (x: not 'ann (2)'). Delete it.", "marks.json is damaged. Delete it."),
        ("It moved at 3 m/s, and/or 1 / 2.", "It moved at 3 m/s, and/or 1 / 2."),
    ],
)
def test_sentences_lose_their_paths_and_ids_do_not(sentence, public):
    def message(text):
        return {
            "participant": "/a/b",
            "notes": [text],
            "devices": {"a": {"problem": text, "warnings": [text]}},
        }

    assert json.loads(public_json(message(sentence))) == message(public)


def test_all_that_a_running_station_publishes_fits_the_schemas_and_holds_no_path(tmp_path, scene, mosquitto):
    with open_lab(tmp_path, scene, mosquitto) as lab:
        lab.bench.aurora.unplug_cable()  # the error names its port, which is a path
        with running_station_process(lab.bench.station_file):
            messages = [("status", lab.status(is_ready))]
            check("responses", lab.ask("start", task="suturing", participant="p", seconds=4), "start")
            messages.append(("status", lab.status(lambda status: status["state"] == "recording")))
            messages.append(("live", lab.subscriber.next("live", lambda live: live["warnings"])))
            messages.append(("result", lab.subscriber.next("result", within_s=280)))
            check("responses", models := lab.ask("models"), "models")
            check("responses", sensors := lab.ask("sensors", task="suturing"), "sensors")
    assert models["models"]
    assert sensors["sensors"]
    assert "does not exist" in messages[0][1]["devices"]["aurora"]["problem"]
    for name, message in messages:
        check(name, message)
        assert not re.search(r"""[ "'(]/\w""", json.dumps(message))
