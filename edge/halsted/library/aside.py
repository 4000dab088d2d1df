"""Heavy work in a process of its own, where it cannot keep a recording from the interpreter lock."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from halsted.errors import HalstedError

P = ParamSpec("P")
T = TypeVar("T")


def aside(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Calls a module's function there, and waits. Starting takes a Pi about a second."""
    done = subprocess.run(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        input=pickle.dumps((function, args, kwargs)),
        stdout=subprocess.PIPE,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        check=False,
    )
    if done.returncode:
        raise HalstedError("A helper process failed. The log may say why.")
    answer: T = pickle.loads(done.stdout)
    if isinstance(answer, Exception):
        raise answer
    return answer


def serve() -> None:
    os.nice(10)
    function, args, kwargs = pickle.load(sys.stdin.buffer)
    try:
        answer = function(*args, **kwargs)
    except Exception as error:  # the caller raises it
        answer = error
    pickle.dump(answer, sys.stdout.buffer)
