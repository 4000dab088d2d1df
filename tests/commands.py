"""Runs `halsted` as a user would."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from halsted.cli.main import _parser

HALSTED = Path(sys.executable).with_name("halsted")


def halsted_json(*arguments, status=0, **options):
    done = subprocess.run(
        [HALSTED, *map(str, arguments), "--json"], capture_output=True, text=True, **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return json.loads(done.stdout)


def reported(*arguments):
    """As `halsted_json`, in this process: for commands whose imports take longer than their work."""
    arguments = list(map(str, arguments))
    args = _parser(arguments).parse_args(arguments)
    return json.loads(json.dumps(args.run(args).data, allow_nan=False))


def refusal(*arguments):
    """The one line that a command refuses with."""
    done = subprocess.run([HALSTED, *map(str, arguments)], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, ""), done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr.splitlines()[-1]


@contextmanager
def running(*arguments):
    with subprocess.Popen([HALSTED, *map(str, arguments)]) as process:
        try:
            yield process
        finally:
            process.terminate()
