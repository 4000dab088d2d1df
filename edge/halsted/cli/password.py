"""Give an account on the station's page a new password, and log it out everywhere.

The station may be running. The password is random, and is printed once.
"""

import argparse
import getpass
from pathlib import Path

from halsted.cli.report import Report

INSTALLED = Path("/etc/halsted/station.toml")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", default="admin", help="default: admin")
    parser.add_argument(
        "--config",
        type=Path,
        default=INSTALLED,
        metavar="FILE",
        help=f"the station file; default: {INSTALLED}",
    )
    parser.add_argument("--role", choices=["operator", "rater", "admin"], help="needed for a new account")
    parser.add_argument("--ask", action="store_true", help="type a password of your own")


def run(args: argparse.Namespace) -> Report:
    import os

    from halsted.errors import InputError
    from halsted.station.config import read_config
    from halsted.station.web.accounts import FIRST_ACCOUNT, Accounts, Role

    data_dir = read_config(args.config).data_dir
    if data_dir.exists() and data_dir.stat().st_uid != os.geteuid():
        # The station could not read a file that someone else, such as root, had written.
        raise InputError(f"Run this as the station's user: sudo -u {data_dir.owner()} halsted password ...")
    role: Role | None = args.role or ("admin" if args.name == FIRST_ACCOUNT else None)
    password = Accounts(data_dir).set_password(args.name, role, getpass.getpass() if args.ask else None)
    if args.ask:
        return Report({"name": args.name}, f"The password of {args.name} is set.")
    return Report({"name": args.name, "password": password}, f"The password of {args.name} is {password}")
