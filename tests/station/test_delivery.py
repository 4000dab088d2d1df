"""Every result arrives, through the broker's files and the example subscriber that Halsted ships."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from announced import announce
from halsted.shipped import FIRMWARE_CONFIG
from halsted_sim.site import READER, BareStation, ShippedBroker
from shelf import holding
from waiting import wait_for

READ_ONLY = "pattern read halsted/#\n"


class Gradebook:
    def __init__(self, folder, broker, certificate):
        self._path = folder / "grades.sqlite"
        login = broker.login(READER, certificate=certificate)
        self._command = [
            sys.executable,
            FIRMWARE_CONFIG / "mqtt" / "subscriber.py",
            self._path,
            login["host"],
        ]
        self._command += ["--port", str(login["port"]), "--ca", login["ca_file"]]
        if certificate:
            self._command += ["--certificate", login["certificate_file"]]
        else:
            self._command += ["--username", READER, "--password-file", login["password_file"]]

    @contextmanager
    def running(self):
        with subprocess.Popen(self._command, stderr=subprocess.PIPE) as process:
            try:
                assert b"Success" in process.stderr.readline()
                yield
            finally:
                process.kill()

    def rows(self, query):
        with closing(sqlite3.connect(self._path, timeout=30)) as db:
            return sorted(value for (value,) in db.execute(query))

    def wait_for(self, ids, table="results"):
        wait_for(lambda: self.rows(f"SELECT id FROM {table}") == sorted(ids), 120)


@pytest.mark.parametrize(("protocol", "certificate"), [("5", False), ("3.1.1", True)])
def test_all_of_a_thousand_results_arrive(tmp_path, protocol, certificate):
    """The subscriber is away throughout, and nothing is replayed: the station has gone when it returns."""
    ids = []

    def score(count):
        ids.extend(announce(station, len(ids)).id for _ in range(count))

    def left():
        return len(station.station.outbox)

    with ShippedBroker(tmp_path / "broker", ["s"]) as broker:
        gradebook = Gradebook(tmp_path, broker, certificate)
        login = broker.login("s", certificate=certificate, protocol=protocol)
        station = BareStation(tmp_path / "data", "s", login, None)
        with station, gradebook.running():
            score(1)
            gradebook.wait_for(ids)
        broker.stop()
        with station:  # down
            score(399)
            assert left() == 399
        broker.start(acl=READ_ONLY)
        with station:  # refusing
            score(100)
            wait_for(lambda: "access rules" in (station.presence.problem or ""))
            assert left() == len(list(station.station.store.outbox.iterdir())) == 499
            broker.stop()
        for _ in range(2):  # flapping, with results in flight, and a restart of the station in between
            broker.start()
            with station:
                for _ in range(2):
                    before = left()
                    wait_for(lambda before=before: left() < before or not before)
                    broker.process.send_signal(signal.SIGSTOP)
                    score(125)
                    broker.process.terminate()
                    broker.process.send_signal(signal.SIGCONT)
                    broker.stop()
                    broker.start()
                broker.stop()
        broker.start()
        with station:
            wait_for(lambda: not left() and not station.presence.problem, 120)
        broker.stop()
        broker.start()
        with gradebook.running():
            gradebook.wait_for(ids)
    assert len(set(ids)) == 1000


def test_what_a_crashed_broker_lost_is_replayed_and_erasures_are_honoured(tmp_path):
    with ShippedBroker(tmp_path / "broker", ["s"]) as broker:
        gradebook = Gradebook(tmp_path, broker, certificate=False)
        with BareStation(tmp_path / "data", "s", broker.login("s"), None) as station:
            kept, _ = announce(station, 0), announce(station, 1, "to-be-erased")
            wait_for(lambda: not len(station.station.outbox))
            with gradebook.running():  # it has never been here before
                wait_for(lambda: gradebook.rows("SELECT cursor FROM cursors"))
            assert gradebook.rows("SELECT participant FROM current") == ["p", "to-be-erased"]
            station.records.erase_participant("to-be-erased")
            later = [announce(station, number).id for number in range(2, 70)]
            station.records.discard(kept.recording)
            wait_for(lambda: not len(station.station.outbox))
            broker.stop(kill=True)
            (broker.folder / "mosquitto.db").unlink(missing_ok=True)
            broker.start()
            with gradebook.running():
                gradebook.wait_for(later, "current")
                wait_for(lambda: len(gradebook.rows("SELECT id FROM results")) == 70)
    assert b"to-be-erased" not in (tmp_path / "grades.sqlite").read_bytes()
    assert holding(tmp_path / "data", "to-be-erased") == []
