"""`python -m benchmarks [NAME...]`: runs each benchmark in a process of its own, on one thread."""

import os
import pkgutil
import subprocess
import sys
from pathlib import Path

ONE_THREAD = dict.fromkeys(["NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")


def main() -> None:
    modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    known = [module.removeprefix("bench_") for module in modules if module.startswith("bench_")]
    missed = []
    for name in sys.argv[1:] or known:
        if name not in known:
            sys.exit(f"There is no benchmark '{name}'. There are: {', '.join(known)}")
        print(f"\n== {name}", flush=True)
        command = [sys.executable, "-m", f"benchmarks.bench_{name}"]
        if subprocess.run(command, env=os.environ | ONE_THREAD, check=False).returncode:
            missed.append(name)
    if missed:
        sys.exit(f"\nMissed a target: {', '.join(missed)}")


main()
