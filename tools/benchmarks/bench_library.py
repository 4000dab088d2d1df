"""The page's lists over 10,000 recordings, and how long they keep a sensor's thread waiting.

The peer is the same list made without an index, by reading every manifest and result.
"""

import gc
import hashlib
import random
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.targets import Targets, best_cpu_s
from halsted.library import Library
from halsted.library.library import INDEX
from halsted.library.scan import SETTLES_IN_NS
from halsted.recording.manifest import MANIFEST, Manifest, read_manifest, video_file
from halsted.recording.ratings import RATINGS
from halsted.scoring.bundle import read_bundle
from halsted.scoring.result import read_results
from halsted.scoring.score import score
from halsted.shipped import MODELS
from halsted.trial import Trial
from halsted_sim.trainee import Performance

RECORDINGS, PEOPLE, TASK = 10_000, 300, "knot-tying"
_RATING = (
    '{"format": 1, "ratings": [{"rater": "A", "participant": "%s", "scores": {"OP": %d}, "rated_at": ""}]}'
)


def fill(root: Path) -> None:
    """Each holds a whole graded result, and half are rated. Nothing is synced, which would take minutes."""
    trial = Trial(streams=Performance(TASK, 0.5, 30).accel(), task=TASK, simulated=True)
    (result,) = score(trial, read_bundle(MODELS / f"{TASK}-simulated.halsted"))
    draw = random.Random(0)
    for number in range(RECORDINGS):
        (folder := root / f"station{number % 4}" / f"{number:06}").mkdir(parents=True)
        result.participant = person = f"p{draw.randrange(PEOPLE)}"
        manifest = Manifest(
            task=TASK, participant=person, station=folder.parent.name, start_host_ns=0, stop_host_ns=10**10
        )
        (folder / MANIFEST).write_text(manifest.model_dump_json())
        (folder / "result-1.json").write_bytes(b"[%b]" % result.public_json())
        (folder / video_file("camera")).write_bytes(b"" if number else draw.randbytes(200 << 20))
        if number % 2:
            (folder / RATINGS).write_text(_RATING % (person, draw.randint(1, 5)))
    time.sleep(SETTLES_IN_NS / 1e9)


def watched(job: Callable[[], object]) -> tuple[float, float]:
    """The job's time, and the longest that a thread which wakes every millisecond was late, both in ms."""
    worker = threading.Thread(target=job)
    began_s = woke_s = time.perf_counter()
    late_s = 0.0
    worker.start()
    while worker.is_alive():
        time.sleep(0.001)
        slept_s, woke_s = woke_s, time.perf_counter()
        late_s = max(late_s, woke_s - slept_s - 0.001)
    return 1000 * (time.perf_counter() - began_s), 1000 * late_s


def main() -> None:
    targets = Targets()
    sys.setswitchinterval(0.0005)  # as the station does
    with tempfile.TemporaryDirectory() as name:
        fill(root := Path(name))
        library = Library([root])
        began_s = time.perf_counter()
        library.refresh()
        targets.show("Building the index, s", time.perf_counter() - began_s)
        targets.show("Its size, MB", (root / INDEX).stat().st_size / 1e6)
        large = read_manifest(root / "station0/000000").uid
        lists: dict[str, Callable[[], object]] = {
            "First page": library.entries,
            "Last page": lambda: library.entries(offset=RECORDINGS - 50),
            "One person's page": lambda: library.entries(participant="p7"),
            "Filters": library.choices,
            "Learning curve": lambda: library.history("p7", TASK),
            "Cohort": lambda: library.cohort(TASK),
            "Rating queue": lambda: library.queue("A"),
            "Shortfall": lambda: library.shortfall(TASK),
            "Disk use": library.disk_use,
        }
        others: dict[str, Callable[[], object]] = {
            "Looking for changes": library.refresh,
            "Zipping 200 MB": lambda: deque(library.zipped(large), 0),
        }
        gc.freeze()  # as the station does
        lock_free = partial(hashlib.pbkdf2_hmac, "sha256", b"", b"", 300_000)
        control_ms = min(watched(lock_free)[1] for _ in range(9))
        targets.show("Longest wait beside a job that never takes the lock, best run, ms", control_ms)
        for what, job in (lists | others).items():
            took_ms, late_ms = zip(*(watched(job) for _ in range(9)), strict=True)
            if what in lists:
                targets.at_most(f"{what}: median of 9, ms", sorted(took_ms)[4], 300)
            else:
                targets.show(f"{what}: median of 9, ms", sorted(took_ms)[4])
            # Other programs make a thread late at random. What the job does shows in every run.
            targets.at_most("  longest wait of another thread, best run, ms", min(late_ms), 5)

        def unindexed() -> object:
            return [(read_manifest(folder), read_results(folder, 1)) for folder in root.glob("station*/*")]

        ratio = best_cpu_s(unindexed, 1) / best_cpu_s(library.entries)
        targets.at_least("First page: times faster than reading every recording", ratio, 100)
    targets.finish()


if __name__ == "__main__":
    main()
