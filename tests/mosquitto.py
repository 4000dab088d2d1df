"""A real broker on a free loopback port."""

import getpass
import os
import shutil
import socket
import subprocess

from halsted_sim.broker import HOST, free_port
from waiting import wait_for


class Mosquitto:
    def __init__(self, folder, extra=""):
        self.host, self.port = HOST, free_port()
        self._folder = folder
        self._extra = extra
        self._process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self, acl="topic readwrite #"):
        (self._folder / "acl").write_text(acl + "\n")
        config = self._folder / "mosquitto.conf"
        config.write_text(
            f"user {getpass.getuser()}\nlistener {self.port} {HOST}\nallow_anonymous true\n"
            f"acl_file {self._folder / 'acl'}\n{self._extra}\n"
        )
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "mosquitto is not installed; `make test` installs it"
        self._process = subprocess.Popen([program, "-c", config], stderr=subprocess.DEVNULL)
        wait_for(self._listening)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def send(self, signal):
        self._process.send_signal(signal)
