"""Reads every intact message of an MCAP file that LogWriter wrote, whatever has happened to the rest.

The stock readers stop at the first damage, or return nothing from a file that was cut. This one searches for
chunks and trusts only those whose CRC is right.
"""

import mmap
import re
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC

from halsted.errors import InputError

_RECORD = struct.Struct("<BQ")  # opcode, length
_CHUNK = struct.Struct("<BQ16xQI4xQ")  # opcode, length, size, CRC, size again
_MESSAGE = struct.Struct("<6xQ8x")  # log time
# An uncompressed chunk of under 4 GiB, whose two sizes agree.
_CHUNK_START = re.compile(rb"\x06.{4}\0{4}.{16}(.{4})\0{4}.{4}\0{4}\1\0{4}", re.DOTALL)


class LogReader:
    """Iterates over (host_ns, data). After that, `intact` says whether the file was whole."""

    def __init__(self, path: Path, from_byte: int = 0) -> None:
        self.path = path
        self._from_byte = from_byte
        self.intact = True

    def __iter__(self) -> Iterator[tuple[int, bytes]]:
        if not self.path.is_file() or not self.path.stat().st_size:
            self.intact = False
            return
        with self.path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
            for chunk in self._chunks(content):
                yield from _messages(chunk)

    def _chunks(self, content: mmap.mmap) -> Iterator[bytes]:
        good_until = search_from = max(self._from_byte, len(MCAP0_MAGIC))
        failed_bytes = 0
        while found := _CHUNK_START.search(content, search_from):
            _, length, size, crc, _ = _CHUNK.unpack_from(content, found.start())
            fits = size and length == size + _CHUNK.size - _RECORD.size and found.end() + size <= len(content)
            if fits and zlib.crc32(chunk := content[found.end() : found.end() + size]) == crc:
                self.intact &= _after_indexes(content, good_until, found.start()) == found.start()
                good_until = search_from = found.end() + size
                yield chunk
            else:
                search_from = found.start() + 1
                # Damaged chunks lie side by side. Ones that overlap would take the square of the time.
                if (failed_bytes := failed_bytes + (size if fits else 0)) > 4 * len(content):
                    raise InputError(f"{self.path} was not written by Halsted: its chunks overlap.")
        end = _after_indexes(content, good_until, len(content))
        closed = content[-len(MCAP0_MAGIC) :] == MCAP0_MAGIC
        self.intact &= closed and content[end : end + 1] == bytes([Opcode.DATA_END])


def _after_indexes(content: mmap.mmap, offset: int, end: int) -> int:
    while offset + _RECORD.size <= end:
        opcode, length = _RECORD.unpack_from(content, offset)
        if opcode not in (Opcode.HEADER, Opcode.MESSAGE_INDEX):
            break
        offset += _RECORD.size + length
    return offset


def _messages(chunk: bytes) -> Iterator[tuple[int, bytes]]:
    offset = 0
    while offset + _RECORD.size + _MESSAGE.size <= len(chunk):
        opcode, length = _RECORD.unpack_from(chunk, offset)
        body = offset + _RECORD.size
        offset = body + length
        if opcode == Opcode.MESSAGE:
            yield _MESSAGE.unpack_from(chunk, body)[0], chunk[body + _MESSAGE.size : offset]
