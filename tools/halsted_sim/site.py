"""A lab's network on loopback: mosquitto with the files that Halsted ships, and stations with no devices."""

import getpass
import os
import re
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, cast

import tomli_w

from halsted.errors import HalstedError
from halsted.recording.manifest import read_manifest
from halsted.recording.read import load
from halsted.recording.save import save
from halsted.scoring.result import Result
from halsted.scoring.score import score
from halsted.shipped import FIRMWARE_CONFIG
from halsted.station.config import StationConfig
from halsted.station.mqtt.broker import Broker
from halsted.station.mqtt.presence import Presence
from halsted.station.station import Station
from halsted.station.web.accounts import Accounts
from halsted.station.web.host import Page
from halsted.station.web.operations import operations
from halsted.station.worker import Worker
from halsted.trial import Trial
from halsted_sim.broker import HOST, free_port

READER = "gradebook"  # of the shipped access rules


def certify(folder: Path, name: str, authority: str | None = "ca") -> None:
    """Writes NAME.crt and NAME.key, and NAME.pem with both."""
    command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
    command += f" -keyout {name}.key -out {name}.crt -addext subjectAltName=IP:{HOST}"
    if authority:
        command += f" -CA {authority}.crt -CAkey {authority}.key -addext basicConstraints=CA:FALSE"
    else:
        command += " -addext keyUsage=keyCertSign,digitalSignature"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    (folder / f"{name}.pem").write_text(
        "".join((folder / f"{name}.{end}").read_text() for end in ("key", "crt"))
    )


def wait_until_listening(port: int) -> None:
    deadline_s = time.monotonic() + 30
    while time.monotonic() < deadline_s:
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) == 0:
                return
        time.sleep(0.01)
    raise HalstedError(f"Nothing listens on port {port}.")


class ShippedBroker:
    """Only the folders and ports of firmware_config/mqtt/ are changed."""

    def __init__(self, folder: Path, stations: Iterable[str]) -> None:
        self.folder, self.certificates = folder, folder / "certs"
        self.ports = {8883: free_port(), 8884: free_port()}
        self.certificates.mkdir(parents=True)
        self.password_file = folder / "password"
        self.password_file.write_text(password := secrets.token_hex(8))
        certify(self.certificates, "ca", None)
        for name in ("broker", *(users := [*stations, READER])):
            certify(self.certificates, name)
        (folder / "passwords").write_text("".join(f"{user}:{password}\n" for user in users))
        subprocess.run(["mosquitto_passwd", "-U", folder / "passwords"], check=True, capture_output=True)
        text = (FIRMWARE_CONFIG / "mqtt" / "mosquitto.conf").read_text()
        text = re.sub("/etc/mosquitto|/var/lib/mosquitto", lambda _: str(folder), text)
        text = re.sub(r"listener (\d+)", lambda port: f"listener {self.ports[int(port[1])]} {HOST}", text)
        (folder / "mosquitto.conf").write_text(f"user {getpass.getuser()}\n{text}")

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self, acl: str | None = None) -> None:
        (self.folder / "acl").write_text(acl or (FIRMWARE_CONFIG / "mqtt" / "acl").read_text())
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin") or "mosquitto"
        command = [program, "-c", str(self.folder / "mosquitto.conf")]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_until_listening(self.ports[8884])

    def stop(self, *, kill: bool = False) -> None:
        (self.process.kill if kill else self.process.terminate)()
        self.process.wait()

    def login(self, name: str, *, certificate: bool = False, **more: object) -> dict[str, Any]:
        """An [mqtt] table."""
        table = {"host": HOST, "ca_file": str(self.certificates / "ca.crt"), **more}
        if certificate:
            return table | {
                "port": self.ports[8884],
                "certificate_file": str(self.certificates / f"{name}.pem"),
            }
        return table | {"port": self.ports[8883], "username": name, "password_file": str(self.password_file)}


class _Here:
    """Scores in this process, with no model."""

    def score(self, folder: Path) -> list[Result]:
        return [] if read_manifest(folder).discarded else score(load(folder), None)


class BareStation:
    """The real station, on its broker and with its page. Its scoring process starts only if it is opened."""

    def __init__(
        self, folder: Path, name: str, mqtt: dict[str, Any] | None, certificates: Path | None
    ) -> None:
        web = {"port": free_port()} | (
            {"certificate_file": certificates / f"{name}.pem"} if certificates else {}
        )
        settings = {"name": name, "data_dir": folder, "simulated": True, "mqtt": mqtt, "web": web}
        self.config = StationConfig.model_validate(settings)
        self._certificates = certificates

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self.station = Station(self.config)
        self.records = self.station.records
        self._stack.callback(self._close_station)
        if self.config.mqtt:
            self.broker = Broker(self.config.mqtt, self.config.name)
            self.presence = Presence(self.station, self.broker, self.station.status)
            self.presence.open(take_requests=True)
            self._stack.callback(self.presence.close)
        if self._certificates:
            if not (password_file := self.config.data_dir.with_suffix(".password")).exists():
                password_file.write_text(Accounts(self.config.data_dir).set_password("admin", "admin"))
            page = Page(self.config)
            page.open(operations(self.station, self.station.status))
            self._stack.callback(page.close)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _close_station(self) -> None:
        if self.station.scorer.backlog and not self.station.scorer.ready.is_set():
            self.station.store.release()  # closing would wait for a scorer that was never started
        else:
            self.station.close()

    def add(self, trial: Trial) -> Path:
        (folder := self.station.store.new_recording(secrets.token_hex(4))).rmdir()
        save(trial, folder)
        self.station.store.owe_result(folder)
        self.settle()
        return folder

    def settle(self) -> None:
        """Scores what is owed a result."""
        for folder in self.station.store.unscored():
            self.records.grade(folder, cast(Worker, _Here()))
        for tick in self.station.on_tick:
            tick()

    def address(self) -> dict[str, str]:
        """Its table in a fleet file."""
        return {
            "url": self.config.web.url,
            "certificate_file": f"{self._certificates}/ca.crt",
            "password_file": str(self.config.data_dir.with_suffix(".password")),
        }


def write_fleet(path: Path, mqtt: dict[str, Any] | None, stations: Iterable[BareStation]) -> Path:
    addresses = {station.config.name: station.address() for station in stations}
    path.write_text(tomli_w.dumps({"stations": addresses} | ({"mqtt": mqtt} if mqtt else {})))
    return path
