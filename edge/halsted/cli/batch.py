"""Work on many files: several at once, with progress, and with notes that do not repeat."""

import re
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from halsted.errors import InputError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_PROGRESS_EVERY_S = 2.0
_MOST_NAMED = 3


def run_each(
    work: Callable[[Item, threading.Event], Outcome], items: Sequence[Item], workers: int
) -> list[Outcome | InputError]:
    """In the items' order. Long work must give up once its event is set, as Ctrl-C does."""
    cancelled = threading.Event()

    def attempt(item: Item) -> Outcome | InputError:
        try:
            return work(item, cancelled)
        except InputError as error:
            return error

    pool = ThreadPoolExecutor(workers)
    try:
        futures = [pool.submit(attempt, item) for item in items]
        start_s = shown_s = time.monotonic()
        for done, future in enumerate(as_completed(futures), 1):
            future.result()  # a full disk, say, ends it all at once
            if done < len(items) and (now_s := time.monotonic()) - shown_s > _PROGRESS_EVERY_S:
                shown_s, left_s = now_s, (now_s - start_s) * (len(items) / done - 1)
                left = f", about {left_s:.0f} s left" if done > 2 * workers else ""
                print(f"{done} of {len(items)} done{left}", file=sys.stderr)
        return [future.result() for future in futures]
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


def until(cancelled: threading.Event, items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        if cancelled.is_set():
            raise KeyboardInterrupt
        yield item


def grouped(notes: Iterable[str]) -> list[str]:
    """Notes of the form `name: text`, once for each text. Texts that differ only in their figures are one."""
    groups = defaultdict(list)
    for note in notes:
        name, _, text = note.partition(": ")
        groups[re.sub(r"(?<![\w'])\d+(\.\d+)?\b", "0", text)].append((name, text))
    lines = []
    for group in groups.values():
        names = list(dict.fromkeys(name for name, _ in group))
        texts = {text for _, text in group}
        more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        if len(texts) == 1:
            lines.append(f"{', '.join(names[:_MOST_NAMED])}{more}: {group[0][1]}")
        elif more:
            lines.append(f"{names[0]}, and {len(names) - 1} more with other figures: {group[0][1]}")
        else:
            lines += [f"{name}: {text}" for name, text in group]
    return lines
