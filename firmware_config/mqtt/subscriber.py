"""Keeps every station's results in an SQLite file, each once, however long it is away. Needs only paho-mqtt.

python subscriber.py grades.sqlite HOST --ca ca.crt --username gradebook --password-file password
python subscriber.py grades.sqlite HOST --ca ca.crt --port 8884 --certificate gradebook.pem
"""

import argparse
import json
import queue
import sqlite3
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

ASK_EVERY_S = 60
TABLES = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS me AS SELECT 'grades.' || hex(randomblob(6)) AS id;
CREATE TABLE IF NOT EXISTS cursors (station PRIMARY KEY, cursor);
CREATE TABLE IF NOT EXISTS results (
    station, recording, id, participant, revision, retracted, json, PRIMARY KEY (station, recording, id)
);
CREATE TABLE IF NOT EXISTS erasures (
    station, recording, revision, remaining, PRIMARY KEY (station, recording)
);
CREATE VIEW IF NOT EXISTS current AS SELECT * FROM (
    SELECT *, max(revision) FROM results GROUP BY station, recording, participant
) WHERE NOT retracted;
"""
ERASE = """
DELETE FROM results WHERE station = :station AND recording = :recording AND EXISTS (
    SELECT 1 FROM erasures e WHERE e.station = :station AND e.recording = :recording AND (
        e.revision IS NULL OR results.revision - results.retracted <= e.revision
        AND NOT EXISTS (SELECT 1 FROM json_each(e.remaining) WHERE value = results.participant)
    )
)"""


def store(db: sqlite3.Connection, station: str, message: dict[str, Any]) -> None:
    row = message | {"station": station}
    if message["schema"] == "halsted.erasure/1":
        db.execute(
            """INSERT INTO erasures VALUES (:station, :recording, :revision, :remaining)
            ON CONFLICT DO UPDATE SET revision = :revision, remaining = :remaining
            WHERE :revision IS NULL OR :revision >= revision""",
            row | {"remaining": json.dumps(message["remaining"])},
        )
    else:
        values = ":station, :recording, :id, :participant, :revision, :retracted, :json"
        db.execute(f"INSERT OR IGNORE INTO results VALUES ({values})", row | {"json": json.dumps(message)})
    db.execute(ERASE, row)  # after a result too, which may be a late repeat


def follow(
    client: mqtt.Client, inbox: queue.Queue[mqtt.MQTTMessage], db: sqlite3.Connection, me: str
) -> None:
    cursors, online = dict(db.execute("SELECT * FROM cursors")), set[str]()

    def ask(station: str) -> None:
        request = {"id": f"{me} {cursors.get(station)}", "cursor": cursors.get(station)}
        client.publish(f"halsted/{station}/request/replay", json.dumps(request))

    def handle(station: str, topic: str, payload: bytes) -> None:
        if topic == "availability":
            online.discard(station)
            if payload == b"online":
                online.add(station)
                ask(station)
        elif topic != "response/replay":
            store(db, station, json.loads(payload))
        elif (page := json.loads(payload))["ok"] and page["id"] == f"{me} {cursors.get(station)}":
            for message in page["erasures"] + page["results"]:
                store(db, station, message)
            db.execute("INSERT OR REPLACE INTO cursors VALUES (?, ?)", [station, page["cursor"]])
            cursors[station] = page["cursor"]
            if page["more"]:
                ask(station)

    asked_s = time.monotonic()
    while True:
        batch = []
        with suppress(queue.Empty):
            batch = [inbox.get(timeout=ASK_EVERY_S), *(inbox.get() for _ in range(inbox.qsize()))]
        with db:
            for message in batch:
                _, station, topic = message.topic.split("/", 2)
                try:
                    handle(station, topic, message.payload)
                except (ValueError, KeyError, TypeError, sqlite3.ProgrammingError):
                    print(f"A message on {message.topic!r} cannot be read.", file=sys.stderr)
        for message in batch:  # only now that they are on the disk
            client.ack(message.mid, message.qos)
        if time.monotonic() - asked_s > ASK_EVERY_S:  # a request or its answer may have been lost
            asked_s = time.monotonic()
            for station in online:
                ask(station)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("database")
    parser.add_argument("host")
    parser.add_argument("--port", type=int, default=8883)
    parser.add_argument("--ca", help="who signed the broker's certificate; default: the system's authorities")
    parser.add_argument("--certificate", help="this subscriber's certificate and key, in one PEM file")
    parser.add_argument("--username")
    parser.add_argument("--password-file", type=Path)
    args = parser.parse_args()
    db, inbox = sqlite3.connect(args.database), queue.Queue[mqtt.MQTTMessage]()
    db.executescript(TABLES)
    (me,) = db.execute("SELECT id FROM me").fetchone()

    def subscribe(client: mqtt.Client, _: Any, __: Any, reason: Any, ___: Any) -> None:
        print(f"Connecting: {reason}", file=sys.stderr, flush=True)
        topics = {"availability": 0, "result": 1, "erasure": 1, "response/replay": 0}
        client.subscribe([(f"halsted/+/{topic}", qos) for topic, qos in topics.items()])

    # With a fixed id and a lasting session, the broker keeps results while this program is away.
    client = mqtt.Client(CallbackAPIVersion.VERSION2, me, clean_session=False, manual_ack=True)
    client.tls_set(args.ca, args.certificate)
    if args.username:
        client.username_pw_set(args.username, args.password_file and args.password_file.read_text().strip())
    client.reconnect_delay_set(1, 10)
    client.on_connect = subscribe
    client.on_message = lambda _, __, message: inbox.put(message)
    client.connect(args.host, args.port)
    client.loop_start()
    follow(client, inbox, db, me)


if __name__ == "__main__":
    main()
