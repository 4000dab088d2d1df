"""Reading three hours of a 100 Hz accelerometer and gyro, beside parsers that check nothing."""

import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

from benchmarks.targets import Targets, best_cpu_s
from halsted.formats.sensor_csv import read_sensor_csv

SAMPLES = 3 * 3600 * 100


def write_table(path: Path, samples: int) -> None:
    """A rocking wrist, with no units in the header, so that the reader must find all three."""
    rng = np.random.default_rng(0)
    time_s = np.arange(samples) / 100
    tilt, still = np.sin(2 * time_s), np.zeros(samples)
    signals = np.column_stack([still, np.sin(tilt), np.cos(tilt), 2 * np.cos(2 * time_s), still, still])
    table = np.column_stack([time_s, signals + rng.normal(0, 0.02, signals.shape)])
    np.savetxt(path, table, ["%.2f"] + ["%.5f"] * 6, ",", header="time,ax,ay,az,gx,gy,gz", comments="")


def peak_bytes(job: Callable[[], object]) -> int:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main() -> None:
    targets = Targets()
    pandas = import_module("pandas")
    with tempfile.TemporaryDirectory() as folder:
        plain, short, european, untidy = (Path(folder, f"{name}.csv") for name in "abcd")
        write_table(plain, SAMPLES)
        write_table(short, SAMPLES // 10)
        text = plain.read_text()
        european.write_text(text.replace(",", ";").replace(".", ","))
        untidy.write_text(text.replace("000\n", "000\n\n"))

        def ours_s(path: Path) -> float:
            return best_cpu_s(partial(read_sensor_csv, path), 3)

        plain_s = ours_s(plain)
        numpy_s = best_cpu_s(partial(np.loadtxt, plain, delimiter=",", skiprows=1), 3)
        pandas_s = best_cpu_s(partial(pandas.read_csv, plain), 3)
        targets.show(f"read_sensor_csv, {len(text) / 1e6:.0f} MB, s", plain_s)
        targets.show("np.loadtxt, s", numpy_s)
        targets.show("pandas.read_csv, s", pandas_s)
        targets.at_most("Time over np.loadtxt's", plain_s / numpy_s, 1.5)
        targets.at_most("Time over pandas.read_csv's", plain_s / pandas_s, 1.5)
        targets.at_most("Semicolons and decimal commas, over the plain file", ours_s(european) / plain_s, 1.5)
        targets.at_most("Scattered empty rows, over the plain file", ours_s(untidy) / plain_s, 1.5)
        targets.at_most("Time for ten times the samples", plain_s / ours_s(short), 13)
        peak = peak_bytes(partial(read_sensor_csv, plain))
        targets.at_most("Peak memory over the numbers' own", peak / (SAMPLES * 7 * 8), 2.5)
    targets.finish()


if __name__ == "__main__":
    main()
