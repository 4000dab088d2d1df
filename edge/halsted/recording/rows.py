"""Rows of samples as MCAP messages: one line of JSON that describes the rows, then the rows.

Each message stands alone, so losing one part of a file never makes another unreadable.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from halsted.errors import InputError
from halsted.raw import Link, Rows
from halsted.recording.log_reader import LogReader
from halsted.recording.log_writer import LogWriter, Message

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
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"{log.path} was not written by Halsted: {error}") from None


_LINK = TypeAdapter(Link)


def _unpack(header: bytes, body: bytearray) -> tuple[Link, Rows]:
    described = json.loads(header)
    dtype = np.dtype([tuple(field) for field in described["fields"]])
    return _LINK.validate_python(described["link"]), np.frombuffer(body, dtype)
