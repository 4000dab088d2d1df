"""Parses the command line, runs one command, and prints what it reports.

A command is a module whose docstring is its help, with `configure(parser)` and `run(args) -> Report | None`.
It imports its libraries inside `run`, so that starting any other command does not pay for them.
"""

import argparse
import atexit
import gc
import json
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from halsted.errors import HalstedError
from halsted.terminal import printable

_BUILT_IN = (
    "station", "password", "record", "doctor", "calibrate", "inspect", "features", "score", "import",
    "export", "browse",
)  # fmt: skip
_LAB_PACKAGES = {"amqtt", "joblib", "matplotlib", "openpyxl", "sklearn", "skl2onnx", "threadpoolctl", "tqdm"}


def main(argv: Sequence[str] | None = None) -> int:
    # Imports make many objects and little garbage. Searching them, also at exit, costs a tenth of a command.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    arguments = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    args = _parser(arguments).parse_args(arguments)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("halsted").setLevel(logging.INFO)
    try:
        if report := args.run(args):
            print(
                json.dumps(report.data, allow_nan=False)
                if args.json
                else printable(report.text, keep="\n\t"),
                flush=True,
            )
        return int(bool(report and report.failed))
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
    except HalstedError as error:
        problem = str(error)
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _LAB_PACKAGES:
            raise
        problem = f"`{args.command}` needs the workstation's packages. Install Halsted with its `lab` extra."
    print(printable(f"halsted: {problem}", keep="\n"), file=sys.stderr)
    return 1


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """One line and status 1, like any other bad input."""
        self.exit(1, f"halsted: {printable(message)}. See `{self.prog} --help`.\n")


def _parser(arguments: list[str]) -> argparse.ArgumentParser:
    parser = _Parser(
        prog="halsted",
        description="Records a surgeon's motion and grades the skill in it.",
        epilog="`halsted demo` shows it all with no hardware. `halsted COMMAND --help` lists the options.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _commands(arguments[0] if arguments else "").items():
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=module.__doc__)
        module.configure(command)
        command.add_argument("--json", action="store_true", help="print one JSON object")
        command.set_defaults(run=module.run)
    return parser


def _commands(wanted: str) -> dict[str, ModuleType]:
    homes = {name: f"halsted.cli.{name.replace('import', 'import_')}" for name in _BUILT_IN}
    if wanted not in homes:
        from importlib.metadata import entry_points  # it reads every installed package's metadata

        homes |= {entry.name: entry.value for entry in entry_points(group="halsted.commands")}
    return {
        name: import_module(home) for name, home in homes.items() if name == wanted or wanted not in homes
    }
