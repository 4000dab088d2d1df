"""Rows of samples as MCAP messages: one line of JSON that describes the rows, then the rows.

Each message stands alone, so losing one part of a file never makes another unreadable.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError

from halsted.errors import InputError
from halsted.limits import MAX_TIME_S
from halsted.names import checked_name
from halsted.raw import Link, Rows
from halsted.recording.log_reader import LogReader
from halsted.recording.log_writer import LogWriter, Message
from halsted.settings import explain

ENCODING = "halsted.rows"


class RowWriter(LogWriter[tuple[Link, Rows]]):
    def __init__(self, path: Path, patient: bool = False) -> None:
        super().__init__(path, _pack, ENCODING, patient=patient)

    def write(self, link: Link, rows: Rows) -> bool:
        return not len(rows) or self.append((link, rows), rows.nbytes)


def _pack(items: list[tuple[Link, Rows]]) -> Iterator[Message]:
    batches: dict[str, list[tuple[Link, Rows]]] = defaultdict(list)
    for item in items:
        batches[item[0].id].append(item)
    for batch in batches.values():
        link, first = batch[0]
        header = json.dumps({"link": asdict(link), "fields": first.dtype.descr}, separators=(",", ":"))
        data = b"".join([header.encode(), b"\n", *(rows.tobytes() for _, rows in batch)])
        yield link.source, int(first["host_ns"][0]), data


def read_rows(log: LogReader) -> list[tuple[Link, Rows]]:
    """Each link with all of its rows, in order of first appearance."""
    bodies: dict[bytes, bytearray] = defaultdict(bytearray)
    for _, data in log:
        header, _, body = data.partition(b"\n")
        bodies[header] += body
    try:
        return [_unpack(header, body) for header, body in bodies.items()]
    except (ValueError, TypeError, LookupError, RecursionError, OverflowError, SyntaxError) as error:
        problem = explain(error) if isinstance(error, ValidationError) else str(error)
        raise InputError(f"{log.path} was not written by Halsted: {problem:.300}") from None


_LINK = TypeAdapter(Link)


def _unpack(header: bytes, body: bytearray) -> tuple[Link, Rows]:
    described = json.loads(header)
    dtype = np.dtype([tuple(field) for field in described["fields"]])
    if dtype.descr[0] != ("host_ns", "<i8") or any(
        dtype[name].base.kind not in "iuf" for name in dtype.names or ()
    ):
        raise ValueError("its rows are not a time followed by numbers")
    link, rows = _LINK.validate_python(described["link"]), np.frombuffer(body, dtype)
    checked_name(link.source)
    json.dumps(link.details, allow_nan=False)
    if (
        not len(rows)
        or not -1e9 * MAX_TIME_S < rows["host_ns"].min() <= rows["host_ns"].max() < 1e9 * MAX_TIME_S
    ):
        raise ValueError(f"{link.source} has no rows, or a time past the limit of {MAX_TIME_S:g} s")
    return link, rows
