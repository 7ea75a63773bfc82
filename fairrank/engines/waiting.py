"""Where the embedded engine's tables wait between steps: in memory while there is room, and then on disk."""

import os
import tempfile
import weakref
from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import IO, NamedTuple

import pyarrow as pa

from fairrank.engines.pieces import Piece, from_bytes, to_bytes
from fairrank.engines.workers import Parcel
from fairrank.errors import writing_to

MEMORY = 400_000_000
"""Bytes of tables that are kept in memory. Further ones wait on disk."""


class Stored(NamedTuple):
    """A piece that waits. What one worker made stays bytes, since it is likely to go to another."""

    name: str
    bucket: int
    fetch: Callable[[], pa.Table | pa.Buffer]
    rows: int
    nbytes: int

    def load(self) -> pa.Table:
        content = self.fetch()
        return content if isinstance(content, pa.Table) else from_bytes(content)

    def parcel(self) -> Parcel:
        return Parcel(self.name, self.bucket, _as_bytes(self.fetch()), self.rows, self.nbytes)


class Spool:
    """A temporary file with no name, so that not even a killed job leaves applicants' rows behind."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._lock = Lock()

    def add(self, content: pa.Buffer) -> Callable[[], pa.Buffer]:
        """Writes the bytes, and returns a function that reads them back."""
        with self._lock, writing_to(f"the temporary folder {tempfile.gettempdir()}"):
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            start = self._file.tell()
            self._file.write(content)
            self._file.flush()
        return partial(self._read, start, len(content))

    def _read(self, start: int, size: int) -> pa.Buffer:
        assert self._file is not None
        return pa.py_buffer(os.pread(self._file.fileno(), size, start))


class Memory:
    """Counts the bytes of the pieces that wait in memory, until the last reference to each goes."""

    def __init__(self) -> None:
        self._bytes = 0

    def keep(self, piece: Piece | Parcel, spool: Spool) -> Stored:
        """Keeps the piece in memory, or in the spool if there is no room."""
        if isinstance(piece, Parcel):
            return Stored(piece.name, piece.bucket, self._kept(piece.content, spool), piece.rows, piece.nbytes)
        table = piece.table
        return Stored(piece.name, piece.bucket, self._kept(table, spool), len(table), table.nbytes)

    def _kept(self, content: pa.Table | pa.Buffer, spool: Spool) -> Callable[[], pa.Table | pa.Buffer]:
        size = content.nbytes if isinstance(content, pa.Table) else content.size
        if self._bytes + size > MEMORY:
            return spool.add(_as_bytes(content))

        def fetch() -> pa.Table | pa.Buffer:
            return content

        self._count(size)
        weakref.finalize(fetch, self._count, -size)
        return fetch

    def _count(self, size: int) -> None:
        self._bytes += size


def _as_bytes(content: pa.Table | pa.Buffer) -> pa.Buffer:
    return to_bytes(content) if isinstance(content, pa.Table) else content
