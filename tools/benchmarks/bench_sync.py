"""The clock fit and the lag calibration, against the true times of simulated links and shakes.

A run's error is the 95th percentile over its samples, with the link's fixed delay excluded. The seeds are not
those of the tests.
"""

from contextlib import suppress
from dataclasses import replace
from typing import get_args

import numpy as np

from benchmarks.targets import Targets, best_cpu_s
from halsted.errors import InputError
from halsted.sync.clock import fit_clock
from halsted.sync.lag import measure_lag, reduce_video
from halsted.sync.motion import Sensor
from halsted.trial import Floats
from halsted_sim.links import LinkKind, LinkRun, simulate_link
from halsted_sim.shake import Shake

SEEDS = range(5000, 5100)
SHAKES = 40
LENGTHS_S = {"30 s": 30, "10 min": 600, "3 h": 3 * 3600}


def least_squares_ns(run: LinkRun) -> Floats:
    """A straight line through the arrivals. It is told where the reboot is."""
    lines = []
    for rows in np.split(run.rows, [run.reboot_row] if run.reboot_row else []):
        count = np.cumsum(np.diff(rows["counter"], prepend=rows["counter"][:1]), dtype=np.float64)
        start_ns = rows["host_ns"][0]
        lines.append(start_ns + np.polyval(np.polyfit(count, rows["host_ns"] - start_ns, 1), count))
    return np.concatenate(lines)


def clock_accuracy(targets: Targets, kind: LinkKind, length: str) -> None:
    results = []
    for seed in SEEDS:
        run = simulate_link(kind, seed, LENGTHS_S[length], reboot=bool(seed % 2))
        fit = fit_clock(run.link, run.rows)
        plain_ms = np.percentile(np.abs(least_squares_ns(run) - run.true_ns), 95) / 1e6
        results.append((run.error_ms(fit), fit.error_ms, plain_ms))
    error_ms, bound_ms, plain_ms = np.array(results).T
    name, ble = f"{kind}, {length}", kind == "ble"
    targets.at_most(f"{name}: median error, ms", np.median(error_ms), 5 if ble else 2)
    targets.at_most(f"{name}: worst error, ms", error_ms.max(), 11 if ble else 2)
    targets.show(f"{name}: median error of least squares, ms", np.median(plain_ms))
    targets.at_least(f"{name}: runs within their bound, %", 100 * np.mean(error_ms < bound_ms), 95)
    targets.at_most(f"{name}: median bound, ms", np.median(bound_ms), 15 if ble else 5)


def clock_speed(targets: Targets) -> None:
    run = simulate_link("ble", SEEDS[0], LENGTHS_S["3 h"])
    fit_s = best_cpu_s(lambda: fit_clock(run.link, run.rows))
    targets.show(f"fitting {len(run.rows)} rows, ms", 1e3 * fit_s)
    targets.at_most(
        "  as a multiple of least squares", fit_s / best_cpu_s(lambda: least_squares_ns(run)), 1.5
    )


def lag_accuracy(targets: Targets) -> None:
    errors_ms: dict[str, list[float]] = {"accelerometer": [], "poses": [], "accelerometer, no gyroscope": []}
    wrongly_accepted = 0
    for seed in SEEDS[:SHAKES]:
        shake = Shake(seed)
        footage = reduce_video(shake.video())
        lag_ms = np.random.default_rng([seed, 4]).uniform(-200, 200)
        accel = shake.accel(lag_ms=lag_ms)
        streams: list[Sensor] = [accel, shake.pose(lag_ms=lag_ms), replace(accel, gyro_dps=None)]
        for errors, stream in zip(errors_ms.values(), streams, strict=True):
            with suppress(InputError):
                errors.append(abs(measure_lag(footage, stream).lag_ms - lag_ms))
        with suppress(InputError):
            measure_lag(footage, Shake(seed + SHAKES).accel())
            wrongly_accepted += 1
    for name, errors in errors_ms.items():
        targets.at_least(f"lag, {name}: shakes accepted, %", 100 * len(errors) / SHAKES, 90)
        targets.show(f"lag, {name}: median error, ms", float(np.median(errors)))
        if "no gyroscope" in name:  # every supported sensor has one; only imported files may not
            targets.show(f"lag, {name}: worst error, ms", max(errors))
        else:
            targets.at_most(f"lag, {name}: worst error, ms", max(errors), 5)
    targets.at_most("lag: unrelated shakes accepted", wrongly_accepted, 0)


def main() -> None:
    targets = Targets()
    for kind in get_args(LinkKind):
        for length in LENGTHS_S:
            clock_accuracy(targets, kind, length)
    clock_speed(targets)
    lag_accuracy(targets)
    targets.finish()


if __name__ == "__main__":
    main()
