"""The Aurora driver against the emulator: lost frames, sync and processor time, with ndicapi beside it.

Each client has a process of its own, as it would with a real device.
"""

import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.targets import Targets
from halsted.devices.aurora.driver import stream
from halsted.devices.aurora.settings import AuroraSettings
from halsted.devices.feed import Feed
from halsted.raw import POSE_ROW, Link, Rows
from halsted.sync.clock import fit_clock
from halsted.trial import PoseStream
from halsted_sim.aurora.emulator import AuroraEmulator

DURATION_S = 30
LINK = Link(source="aurora-1", kind="pose", transport="serial", rate_hz=40, counter_step=8)


def with_halsted(port: Path) -> tuple[Rows, float]:
    """The first sensor's rows, and the processor time spent on tracking."""
    delivered: list[Rows] = []
    start_cpu_s = 0.0

    def keep(link: Link, rows: Rows) -> None:
        nonlocal start_cpu_s
        if not delivered:
            start_cpu_s = time.process_time()
            threading.Timer(DURATION_S, feed.stop.set).start()
        if link.source == LINK.source:
            delivered.append(rows)

    feed = Feed(keep)
    stream(AuroraSettings(port=port), feed)
    cpu_s = time.process_time() - start_cpu_s
    return np.concatenate(delivered), cpu_s


def with_ndicapi(port: Path) -> tuple[Rows, float]:
    from sksurgerynditracker.nditracker import NDITracker  # type: ignore[import-untyped]

    tracker = NDITracker({"tracker type": "aurora", "serial port": str(port), "use quaternions": True})
    tracker.start_tracking()
    arrivals_ns: dict[int, int] = {}
    start_cpu_s, end_s = time.process_time(), time.monotonic() + DURATION_S
    while time.monotonic() < end_s:
        arrivals_ns.setdefault(tracker.get_frame()[2][0], time.monotonic_ns())
    cpu_s = time.process_time() - start_cpu_s
    tracker.close()
    rows = np.zeros(len(arrivals_ns), POSE_ROW)
    rows["counter"], rows["host_ns"] = list(arrivals_ns), list(arrivals_ns.values())
    return rows, cpu_s


def measure(
    client: Callable[[Path], tuple[Rows, float]], sensors: int, revision: int, drift_ppm: float
) -> tuple[int, float, float]:
    """Frames lost, the 95th percentile of the fitted times' error in ms, and percent of a core."""
    poses = PoseStream(
        time_s=np.zeros(1), rate_hz=40, position_mm=np.ones((1, 3)), quaternion=np.full((1, 4), 0.5)
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        AuroraEmulator(
            Path(folder, "tty"), [poses] * sensors, revision=revision, drift_ppm=drift_ppm
        ) as device,
        ProcessPoolExecutor(1, get_context("spawn")) as pool,
    ):
        rows, cpu_s = pool.submit(client, device.path).result()
        fit = fit_clock(LINK, rows)
        error_ns = np.abs(fit.sample_ns - device.true_ns(rows["counter"][fit.keep]))
    return fit.lost, float(np.percentile(error_ns, 95)) / 1e6, 100 * cpu_s / DURATION_S


def main() -> None:
    targets = Targets()
    for what, sensors, revision, drift_ppm in [
        ("4 sensors, 115200 baud", 4, 8, -100),
        ("8 sensors, 921600 baud", 8, 13, 100),
        ("2 sensors, 921600 baud", 2, 13, 100),
    ]:
        lost, error_ms, cpu_percent = measure(with_halsted, sensors, revision, drift_ppm)
        targets.at_most(f"{what}: frames lost", lost, 0)
        targets.at_most(f"{what}: sync error, ms", error_ms, 2)
        targets.at_most(f"{what}: percent of a core", cpu_percent, 2)
    # With four sensors, ndicapi's Python binding fails on the reply's length byte.
    peer_lost, peer_error_ms, peer_cpu_percent = measure(with_ndicapi, 2, 13, 100)
    targets.show("ndicapi, 2 sensors, 115200 baud: frames lost", peer_lost)
    targets.show("ndicapi: sync error, ms", peer_error_ms, "stamped when each reply is whole")
    targets.show("ndicapi's processor time over ours, 2 sensors", peer_cpu_percent / cpu_percent)
    targets.finish()


if __name__ == "__main__":
    main()
