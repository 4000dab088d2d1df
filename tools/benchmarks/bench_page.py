"""The page in Chromium, on a station with 10,000 recordings and a 3-hour case, all simulated.

Times are on the wall clock, from the touch until the view is drawn. The browser and the emulators share this
machine with the station.
"""

import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page

import halsted
from benchmarks.bench_station import cpu_s, pss_mb
from benchmarks.chromium import running_chromium
from benchmarks.targets import Targets
from halsted.library import Library
from halsted.recording.manifest import MANIFEST, read_manifest, video_file
from halsted.recording.save import save
from halsted.scoring.bundle import read_bundle
from halsted.scoring.result import save_results
from halsted.scoring.score import score
from halsted.trial import Trial
from halsted_sim.bench import STATION, demo_models, running_bench, stage_task
from halsted_sim.bench_video import film
from halsted_sim.broker import HOST, start_broker
from halsted_sim.demo import READY_WITHIN_S, ask, is_ready, running_station_process
from halsted_sim.septoplasty import Operation, simulate
from halsted_sim.subscriber import Subscriber
from halsted_sim.trainee import Performance

RECORDINGS, PEOPLE = 10_000, 200
CASE_S = 3 * 3600
PAGES, WATCHED_S = 5, 60

_OPEN = """async ([hash, drawn]) => {
  document.querySelector("main").replaceChildren();
  const began = performance.now();
  location.hash = hash;
  do await new Promise(requestAnimationFrame); while (!document.querySelector(drawn));
  await new Promise(requestAnimationFrame);
  return performance.now() - began;
}"""


def fill(data: Path) -> str:
    """Returns the case's uid. The trials are copies of one, each with its own manifest and result."""
    recordings, performance = data / "recordings", Performance("knot-tying", 0.5, 6)
    streams = {**performance.accel(), "camera": film(performance)}
    save(Trial(streams=streams, task="knot-tying", simulated=True), model := data / "trial")
    manifest = read_manifest(model)
    (result,) = score(halsted.load(model), read_bundle(demo_models()["knot-tying"]))
    for number in range(1, RECORDINGS):
        (folder := recordings / f"{number:06d}-trial").mkdir(parents=True)
        own = {"participant": f"R-{number % PEOPLE:03d}"}
        (folder / MANIFEST).write_text(
            manifest.model_copy(update=own | {"uid": str(number)}).model_dump_json()
        )
        (folder / "result-1.json").write_bytes(b"[%b]" % result.model_copy(update=own).public_json())
        for name in ("sensors.mcap", video_file("camera")):
            os.link(model / name, folder / name)
    save(simulate(Operation(seconds=CASE_S))[0], case := recordings / f"{RECORDINGS:06d}-case")
    save_results(case, score(halsted.load(case), None))
    time.sleep(2)  # files that have only just changed are read again
    Library([recordings], data / "index.sqlite").refresh()
    return read_manifest(case).uid


def open_page(browser: Browser, link: str) -> Page:
    page = browser.new_context(viewport={"width": 1180, "height": 820}).new_page()
    page.goto(link, timeout=120_000)
    page.wait_for_selector("main .card")
    return page


def time_views(targets: Targets, page: Page, case: str, cache: Path) -> None:
    def median_ms(address: str, drawn: str, before: Callable[[], object] = lambda: None) -> float:
        times_ms = []
        for visit in range(5):
            before()
            times_ms.append(float(page.evaluate(_OPEN, [f"#/{address}{'&' * visit}", drawn])))
        return statistics.median(times_ms)

    lists = {
        "Results": ("results?", "tr.opens"),
        "Results, last page": (f"results?offset={RECORDINGS - 50}", "tr.opens"),
        "One participant's results": ("results?participant=R-007", "tr.opens"),
        f"The cohort of {PEOPLE}": ("progress?task=knot-tying", "tr.opens"),
        "Learning curves": ("progress?task=knot-tying&participant=R-007", "canvas.curve"),
        "The rating queue": ("rate?", ".osats"),
    }
    for name, (address, drawn) in lists.items():
        targets.at_most(f"{name}, with {RECORDINGS:,} recordings, ms", median_ms(address, drawn), 300)
    result = f"result?uid={case}", "canvas.timeline[width]"
    first_ms = median_ms(*result, lambda: shutil.rmtree(cache, ignore_errors=True))
    targets.at_most("A 3-hour case's result, timeline and graph, not cached, ms", first_ms, 2000)
    targets.at_most("  cached", median_ms(*result), 2000)


def demote_browser() -> None:
    """Real tablets have processors of their own, so drawing five pages must not compete with the station."""
    for process in psutil.Process().children(recursive=True):
        with suppress(OSError, psutil.Error):
            if "chrom" in process.name():
                for thread in process.threads():
                    os.sched_setscheduler(thread.id, os.SCHED_IDLE, os.sched_param(0))
                Path(f"/proc/{process.pid}/autogroup").write_text("19")  # Linux shares by session first


def watch(targets: Targets, subscriber: Subscriber, station: psutil.Process, pages: list[Page]) -> None:
    demote_browser()
    ask(subscriber, "start", task="suturing", participant="R-007", seconds=4 * WATCHED_S)
    for page in pages:
        page.evaluate("location.hash = '#/record'")
        page.wait_for_selector("[role=timer]")
    processes = [station, *station.children(recursive=True)]
    before_s = cpu_s(processes)
    time.sleep(WATCHED_S)
    used_s, memory_mb = cpu_s(processes), pss_mb(processes)
    ask(subscriber, "stop")
    streams = subscriber.next("result", within_s=READY_WITHIN_S)["streams"]
    targets.at_most(
        f"Samples and frames lost with {len(pages)} pages open", sum(s["lost"] for s in streams.values()), 0
    )
    for name, stream in streams.items():
        targets.show(f"  {name}, of {stream['samples']}", stream["lost"])
    for process, before, after in zip(processes, before_s, used_s, strict=True):
        name = next(word for word in process.cmdline() if word.startswith("halsted"))
        targets.show(
            f"{name}, % of a core", 100 * (after - before) / WATCHED_S, f"{pss_mb([process]):.0f} MB"
        )
    targets.at_most("Memory of all the station's processes meanwhile (PSS), MB", memory_mb, 500)


def main() -> None:
    targets, port = Targets(), start_broker()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        case, scene = fill(folder / "data"), stage_task("suturing", 0.5, 10, folder)
        with (
            running_bench(folder, scene, mqtt={"host": HOST, "port": port, "protocol": "3.1.1"}) as bench,
            Subscriber(HOST, port, STATION) as subscriber,
            running_station_process(bench.station_file) as process,
            running_chromium() as browser,
        ):
            subscriber.next("status", is_ready, READY_WITHIN_S)
            began_s = time.monotonic()
            first = open_page(browser, bench.link)
            targets.show("The first visit, which starts the server, ms", 1000 * (time.monotonic() - began_s))
            time_views(targets, first, case, folder / "data" / "cache")
            others = [open_page(browser, bench.link) for _ in range(PAGES - 1)]
            watch(targets, subscriber, psutil.Process(process.pid), [first, *others])
    targets.finish()


if __name__ == "__main__":
    main()
