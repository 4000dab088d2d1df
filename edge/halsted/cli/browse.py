"""Serve the page's results, progress and rating on this machine, over any stations' recordings."""

import argparse
import sys
import tempfile
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="with recordings in it or below it")
    parser.add_argument("--rater", metavar="NAME", help="rate under this name, and see nothing else")
    parser.add_argument(
        "--task",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a lab's own task; may be repeated",
    )


def run(args: argparse.Namespace) -> None:
    import os
    import signal

    from halsted.library import Library
    from halsted.station.web.accounts import FIRST_ACCOUNT, Accounts
    from halsted.station.web.cache import Cache
    from halsted.station.web.gate import Gate
    from halsted.station.web.server import Server, add_common
    from halsted.station.web.settings import on_a_free_port
    from halsted.tasks import known_tasks

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the scratch folder is removed
    with tempfile.TemporaryDirectory(prefix="halsted-browse-") as name:
        scratch = Path(name)
        index = None if os.access(args.folder, os.W_OK) else scratch / "index.sqlite"
        library = Library([args.folder], index, known_tasks(args.task))
        library.refresh()
        gate = Gate(Accounts(scratch), web := on_a_free_port())
        add_common(gate, library, Cache(scratch / "cache"), station=None)
        link = gate.accounts.link(web.url, args.rater or FIRST_ACCOUNT, "rater" if args.rater else "admin")
        with web.listen() as port:
            print(f"Open {link}", file=sys.stderr, flush=True)
            Server(gate).serve_on(port)
