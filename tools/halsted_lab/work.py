"""Long work: spread over the cores, shown as it goes, and kept on disk so that it is done only once."""

import hashlib
import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

import joblib
from joblib import Memory, Parallel, delayed
from tqdm import tqdm

import halsted

CACHE_BYTES = 2 << 30

Item = TypeVar("Item")
T = TypeVar("T")


def in_parallel(job: Callable[[Item], T], items: Sequence[Item], title: str) -> list[T]:
    # Threads will do: the kernels, NumPy and the video decoder release the interpreter's lock.
    done = Parallel(n_jobs=-1, prefer="threads", return_as="generator")(map(delayed(job), items))
    return list(tqdm(done, title, len(items), leave=False, disable=None, delay=0.5))


def remembered(key: object, job: Callable[[], T]) -> T:
    """`key` must hold all that the answer depends on, apart from Halsted's own code. It is kept hashed."""
    return cast(T, _store(cache_folder())(joblib.hash((_code_version(), key)), job))


def fingerprint(recording: Path) -> object:
    """Changes when the recording does, but not when it is scored or rated."""
    files = (path for path in sorted(recording.iterdir()) if not path.name.startswith(("result", "rating")))
    return [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in files]


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "halsted"


def _run(key: object, job: Callable[[], object]) -> object:
    return job()


@cache
def _store(folder: Path) -> Callable[[object, Callable[[], object]], object]:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    memory = Memory(folder, verbose=0)
    memory.reduce_size(CACHE_BYTES)
    return memory.cache(_run, ignore=["job"])  # type: ignore[no-any-return]


@cache
def _code_version() -> str:
    packages = Path(halsted.__file__).parent, Path(__file__).parent
    sources = (path.read_bytes() for package in packages for path in sorted(package.rglob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()
