"""What can be checked without root. docs/install.md says how the installer itself was tried."""

import configparser
import json
import os
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from halsted.cli.password import INSTALLED
from halsted.station.config import StationConfig, read_config
from halsted.station.scorer import CLOSE_WITHIN_S
from halsted.station.station import Station

ROOT = Path(__file__).parents[2]
UNIT = ROOT / "systemd/halsted.service"
STEPS = ROOT / "systemd/steps.py"
FIRST = ROOT / "systemd/station.toml"


def run(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True)


def step(*call):
    return run("bash", "-c", 'source "$1"; shift; "$@"', "bash", ROOT / "systemd/install.sh", *call)


def sections(path):
    parser = configparser.ConfigParser(interpolation=None)
    parser.optionxform = str
    parser.read(path)
    return parser


def test_systemd_has_no_complaint_about_the_unit(tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/opt/halsted/current/bin", str(Path(sys.executable).parent)))
    done = run("systemd-analyze", "verify", "--recursive-errors=no", unit)
    assert (done.returncode, UNIT.name in done.stderr) == (0, False), done.stderr


def test_the_unit_is_open_only_where_the_station_needs_it():
    done = run("systemd-analyze", "security", "--offline=true", "--threshold=25", "--json=short", UNIT)
    assert done.returncode == 0, done.stdout
    exposed = {row["name"].partition("=")[0] for row in json.loads(done.stdout) if row["set"] is False}
    assert exposed <= {
        *("DeviceAllow", "PrivateDevices", "MemoryDenyWriteExecute", "PrivateUsers", "ProcSubset"),
        *("ProtectClock", "SystemCallFilter", "RootDirectory"),
        *("IPAddressDeny", "PrivateNetwork", "RestrictAddressFamilies"),
    }


def test_the_unit_and_the_first_station_file_agree_with_the_code():
    unit, config = sections(UNIT), read_config(FIRST)
    assert unit["Service"]["ExecStart"].endswith(f"--config {INSTALLED}")
    assert str(config.data_dir) == unit["Service"]["ReadWritePaths"]
    assert int(unit["Service"]["TimeoutStopSec"]) > 2 * CLOSE_WITHIN_S
    assert config.web.uses_tls


def test_shellcheck_passes_every_script():
    done = run("shellcheck", *ROOT.glob("systemd/*.sh"), *ROOT.glob("tools/*.sh"), ROOT / ".ci/run")
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("release", ["bookworm", "trixie"])
def test_each_lock_has_all_that_the_station_needs(release):
    pins = dict(line.split("==") for line in (ROOT / f"systemd/{release}.lock").read_text().split())
    needs = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    unmet = [need for need in needs if need.name not in pins or pins[need.name] not in need.specifier]
    assert not unmet, "run `make lock`"


def test_an_upgrade_waits_for_a_recording_and_for_a_missing_disk(tmp_path):
    busy = runpy.run_path(STEPS)["_busy"]
    wax9 = [{"name": "wax9", "port": tmp_path / "absent"}]
    station = Station(StationConfig(name="s", data_dir=(data := tmp_path / "data"), wax9=wax9))
    station.open(resume=True)
    try:
        assert busy(data) is None
        recording = station.start(station.tasks["knot-tying"], "ann")
        assert busy(data) == f"{recording.name} is being recorded"
        station.stop()
        assert busy(data) is None
    finally:
        station.scorer.close = station.scorer._worker.kill  # no result is looked at
        station.close()
    assert "not mounted" in busy(tmp_path / "empty")


@pytest.mark.parametrize(
    ("before", "timeout"),
    [
        ("[General]\nName = cart", "200"),
        ("[General]\nName = cart\n[LE]\n#ConnectionSupervisionTimeout=\n[GATT]\nChannels = 1\n", "200"),
        ("[General]\nName = cart\n[LE]\nConnectionSupervisionTimeout = 300\n", "300"),
    ],
)
def test_bluez_gets_our_settings_once_and_keeps_its_own(tmp_path, before, timeout):
    (path := tmp_path / "main.conf").write_text(before)
    for _ in range(2):
        assert step("add_bluez_settings", path).returncode == 0
    ours, after = sections(ROOT / "firmware_config/devices/bluetooth-main.conf"), sections(path)
    assert dict(after["LE"]) == {**ours["LE"], "ConnectionSupervisionTimeout": timeout}
    assert after["General"]["Name"] == "cart"


def test_the_first_password_is_kept_out_of_a_log_and_the_fingerprint_is_the_certificates(tmp_path):
    (station := tmp_path / "station.toml").write_text(FIRST.read_text().replace("/var/lib/halsted", "data"))
    (web := tmp_path / "data/web").mkdir(parents=True)
    (web / "first-password").write_text("abcd-efgh-jkmn-pqrs\n")
    command = sys.executable, STEPS, "welcome", station
    logged = run(*command).stdout
    assert ".local:8800" in logged
    assert "abcd-efgh" not in logged
    openssl = run("openssl", "x509", "-in", web / "certificate.pem", "-noout", "-fingerprint", "-sha256")
    assert f"  {openssl.stdout.split('=')[1]}" in logged

    screen, terminal = os.openpty()
    with os.fdopen(screen, "rb", buffering=0) as shown, os.fdopen(terminal, "wb") as out:
        subprocess.run(command, stdout=out, check=True)
        assert any(b"abcd-efgh-jkmn-pqrs" in shown.readline() for _ in range(4))


def test_warming_everything_misses_no_kernel_of_the_station():
    script = """
import gc
from importlib import import_module
from pkgutil import walk_packages
from halsted import features
from halsted.scoring.warm import warm_everything
warm_everything()
for module in walk_packages(features.__path__, "halsted.features."):
    import_module(module.name)
kernels = [k for k in gc.get_objects() if type(k).__name__ == "CPUDispatcher" and "halsted" in k.__module__]
print(*(k.__name__ for k in kernels if not k.signatures))
"""
    done = run(sys.executable, "-c", script)
    assert done.returncode == 0, done.stderr
    # A cached kernel carries the ones that it calls. Only training grows motifs.
    inner = {"_dot", "_cross", "_unit", "_count", "_set_below", "_index_slab"}
    assert set(done.stdout.split()) - inner == {"_extend"}
