"""Real wrist recordings of seven shoulder exercises, leaving one person out.

They are the watch data of seglearn (Burns et al. 2018), kept beside the project in ../shared/data/watch.
"""

import contextlib
import io
import json
import os
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.targets import Targets
from halsted.cli.main import main as halsted

WATCH = Path(__file__).parents[3] / "shared" / "data" / "watch"
MINIROCKET_PERCENT = 91.4
AIM_PERCENT = 96  # half of MiniRocket's error


def run(*arguments: object) -> Any:
    with contextlib.redirect_stdout(printed := io.StringIO()):
        halsted([*map(str, arguments), "--json"])
    return json.loads(printed.getvalue())


def main() -> None:
    if not WATCH.is_dir():
        print("Skipped: it needs the recordings in ../shared/data/watch.")
        return
    targets = Targets()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = f"{folder}/.cache"
        run("import", WATCH, "--out", folder)
        options = "--labels", WATCH / "labels.csv", "--target", "exercise"
        auto = 100 * run("evaluate", folder, *options)["accuracy"]
        targets.at_least("auto, % right, against MiniRocket", auto, MINIROCKET_PERCENT)
        targets.show(
            "auto, points short of the aim", max(0, AIM_PERCENT - auto), f"the aim is {AIM_PERCENT}%"
        )
        start_s = time.process_time()
        entropy = run("evaluate", folder, *options, "--method", "entropy", "--protocol", "paper")
        targets.show("entropy, % right", 100 * entropy["honest"]["accuracy"])
        targets.show("entropy by the paper's protocol, % right", 100 * entropy["accuracy"], "optimistic")
        targets.show("entropy, processor seconds for its 1,000 selections", time.process_time() - start_s)
    targets.finish()


if __name__ == "__main__":
    main()
