"""The installer's steps that need Halsted's own code, run as the service's user: `steps.py STEP FILE`."""

import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import numpy
from cryptography import x509
from cryptography.hazmat.primitives.hashes import SHA256

import halsted
from halsted.errors import HalstedError, InputError
from halsted.recording.manifest import read_manifest
from halsted.station.config import StationConfig, read_config
from halsted.station.store import Store
from halsted.station.web.accounts import FIRST_ACCOUNT, Accounts
from halsted.station.web.certificate import own_certificate


def wait(config: StationConfig) -> None:
    """Until the running station may be stopped."""
    if reason := _busy(config.data_dir):
        print(f"Waiting, since {reason}. Ctrl-C gives up, and leaves the station running.", flush=True)
    while _busy(config.data_dir):
        time.sleep(1)


def _busy(data_dir: Path) -> str | None:
    if not (data_dir / "lock").exists():
        return f"{data_dir} is not mounted, and samples may be in memory"
    for recording in Store(data_dir).unscored():
        with suppress(InputError):
            if read_manifest(recording).stop_host_ns is None:
                return f"{recording.name} is being recorded"
    return None


def check(config: StationConfig) -> None:
    """The page and the cameras import late, so a station that starts does not show that they can."""
    if Path(numpy.__file__).is_relative_to(sys.prefix):
        raise HalstedError("picamera2 needs apt's numpy, and the lock file names another version.")
    for module in walk_packages(halsted.__path__, "halsted."):
        if not module.name.endswith("__main__"):
            import_module(module.name)
    if Path("/etc/rpi-issue").exists():
        import_module("picamera2")


def welcome(config: StationConfig) -> None:
    accounts = Accounts(config.data_dir)
    print(f"\nThe station is running. Its page is at {config.web.url}\n")
    if not accounts.first_password.exists():
        print("The accounts are as they were. For a new password: sudo halsted password")
    elif sys.stdout.isatty():
        print(f"Log in as {FIRST_ACCOUNT}, with the password {accounts.first_password.read_text().strip()}")
    else:  # anything but a terminal may be a log
        print(f"Log in as {FIRST_ACCOUNT}. For the password: sudo cat {accounts.first_password}")
    if config.web.uses_tls and not config.web.certificate_file:
        path = own_certificate(accounts.folder, config.web)
        fingerprint = x509.load_pem_x509_certificate(path.read_bytes()).fingerprint(SHA256())
        print(
            "\nA browser will warn of the certificate. Accept it if its SHA-256 fingerprint is\n"
            f"  {fingerprint.hex(':').upper()}\n"
            "To be rid of the warning, install on the tablet the file that this writes:\n"
            f"  sudo openssl x509 -in {path} > station.crt"
        )
    if not (config.wax9 or config.aurora or config.camera):
        print("\nThe station has no devices yet. docs/install.md says how to add them.")


if __name__ == "__main__":
    try:
        {"wait": wait, "check": check, "welcome": welcome}[sys.argv[1]](read_config(Path(sys.argv[2])))
    except KeyboardInterrupt:
        sys.exit(130)
    except HalstedError as error:
        sys.exit(f"halsted: {error}")
