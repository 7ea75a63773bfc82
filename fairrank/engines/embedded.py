"""Runs the steps on this machine's cores, with no JVM."""

import os
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event, Lock
from typing import IO, Any, NamedTuple

import pyarrow as pa

from fairrank.columns import conformed
from fairrank.engines.base import NO_MERGES, Engine, Merge, Merger, Result, Rows
from fairrank.engines.pieces import (
    Piece,
    Step,
    Tables,
    dealt,
    from_bytes,
    in_pieces,
    recut,
    run_step,
    to_bytes,
    unshared_bucket,
)
from fairrank.engines.workers import Workers
from fairrank.errors import writing_to

MEMORY = 600_000_000
"""Bytes of tables that are kept in memory. Further ones wait on disk."""


class Stored(NamedTuple):
    """A piece that waits in memory or on disk."""

    name: str
    bucket: int
    load: Callable[[], pa.Table]
    rows: int
    nbytes: int


class EmbeddedEngine(Engine):
    """`Rows.held` is a function that lists the rows' `Stored` pieces."""

    name = "embedded"

    def __init__(self) -> None:
        self.cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._bytes_in_memory = 0
        self._workers: Workers | None = None

    def warm_up(self, *modules: str) -> None:
        """From here on heavy steps run in other processes, which make their slow imports while this one reads."""
        if self.cores > 1:
            self._workers = Workers(self.cores)
            self._workers.start_importing(modules)

    def cancel(self) -> None:
        if self._workers:
            self._workers.kill()
            self._workers = None

    def produce(
        self, tasks: Sequence[Any], read: Callable[[Any], Iterable[Tables]], collect: Collection[str] = ()
    ) -> Result:
        def read_task(number: int) -> Iterator[Piece]:
            for place, tables in enumerate(read(tasks[number])):
                yield from dealt(tables, unshared_bucket(number, place))

        return self._run(read_task, range(len(tasks)), collect)

    def apply(
        self,
        step: Step,
        collect: Collection[str] = (),
        heavy: bool = False,
        merge: Mapping[str, Merge] = NO_MERGES,
        **inputs: Rows,
    ) -> Result:
        buckets = defaultdict(list)
        for argument, rows in inputs.items():
            for stored in self._in_buckets(rows):
                buckets[stored.bucket].append(stored._replace(name=argument))
        run = self._workers.run_step if heavy and self._workers else run_step

        def run_bucket(bucket: int) -> Iterable[Piece]:
            pieces = (Piece(stored.name, bucket, stored.load()) for stored in buckets[bucket])
            return run(step, list(inputs), pieces, bucket)

        result = self._run(run_bucket, sorted(buckets), collect)
        for name in merge.keys() & result.rows.keys():
            merger = Merger(merge[name])
            for part in self.pieces(result[name]):
                merger.add(part)
            result.collected[name] = [merger.merged()]
        return result

    def each_piece(self, step: Callable[[pa.Table], Tables], rows: Rows, collect: Collection[str] = ()) -> Result:
        numbered_tables = enumerate(recut(self.pieces(rows)))
        turn = Lock()

        def work_until_done(_thread: int) -> Iterator[Piece]:
            while True:
                with turn:
                    place, table = next(numbered_tables, (0, None))
                if table is None:
                    return
                yield from dealt(step(table), place)

        return self._run(work_until_done, range(self.cores), collect)

    def query(self, sql: str, rows: Rows, schema: pa.Schema) -> list[dict[str, Any]]:
        import duckdb  # Slow to import, and most jobs need none.

        batches = (batch for piece in self.pieces(rows) for batch in conformed(piece, schema).to_batches())
        # With no temporary folder, DuckDB cannot leave people's values on the disk.
        with duckdb.connect(config={"temp_directory": ""}) as database:
            database.register("given_rows", pa.RecordBatchReader.from_batches(schema, batches))
            return pa.table(database.sql(sql.format(rows="given_rows"))).to_pylist()

    def hold(self, table: pa.Table) -> Rows:
        return Rows(self.stream(table.to_batches).held, count=len(table), nbytes=table.nbytes)

    def stream(self, batches: Callable[[], Iterable[pa.RecordBatch]]) -> Rows:
        """Rows that are read only when they are used."""

        def listed() -> Iterator[Stored]:
            for place, table in enumerate(in_pieces(batches())):
                yield Stored("", place, partial(_same, table), len(table), table.nbytes)

        return Rows(listed)

    def pieces(self, rows: Rows) -> Iterator[pa.Table]:
        return (stored.load() for stored in rows.held())

    def release(self, keep: Iterable[Rows] = ()) -> None:
        """A table is freed when the last reference to it goes."""

    def _union(self, parts: Sequence[Rows]) -> Any:
        return lambda: (stored for rows in parts for stored in rows.held())

    def _in_buckets(self, rows: Rows) -> Iterable[Stored]:
        """The pieces of the rows, once they have been read and have gone their route."""
        if rows.buckets is not None:
            return rows.held()
        route = rows.route or _same
        return self.each_piece(lambda table: {"rows": route(table)}, rows)["rows"].held()

    def _run(self, work: Callable[[int], Iterable[Piece]], numbers: Iterable[int], collect: Collection[str]) -> Result:
        """Calls `work` for each number, on a thread for each core, and keeps the pieces that it gives."""
        spool = _Spool()
        interrupted = Event()

        def work_and_keep(number: int) -> list[Stored]:
            kept = []
            for piece in work(number):
                if interrupted.is_set():
                    break
                kept.append(self._keep(piece, spool))
            return kept

        tables = defaultdict(list)
        threads = ThreadPoolExecutor(self.cores)
        try:
            for kept in threads.map(work_and_keep, numbers):
                for stored in kept:
                    tables[stored.name].append(stored)
        except KeyboardInterrupt:
            interrupted.set()
            raise
        finally:
            # A scheduler gives a job only seconds to stop, and a fit can take minutes.
            threads.shutdown(wait=not interrupted.is_set(), cancel_futures=True)

        result = Result(nothing=_as_rows([]))
        for name, pieces in tables.items():
            result.rows[name] = _as_rows(pieces)
            if name in collect:
                result.collected[name] = [stored.load() for stored in pieces]
        return result

    def _keep(self, piece: Piece, spool: "_Spool") -> Stored:
        size = piece.table.nbytes
        if self._bytes_in_memory + size > MEMORY:
            load = spool.add(piece.table)
        else:
            load = partial(_same, piece.table)
            self._count_bytes(size)
            weakref.finalize(load, self._count_bytes, -size)
        return Stored(piece.name, piece.bucket, load, len(piece.table), size)

    def _count_bytes(self, size: int) -> None:
        self._bytes_in_memory += size


class _Spool:
    """A temporary file with no name, so that not even a killed job leaves applicants' rows behind."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._lock = Lock()

    def add(self, table: pa.Table) -> Callable[[], pa.Table]:
        """Writes the table, and returns a function that reads it back."""
        content = to_bytes(table)
        with self._lock, writing_to(f"the temporary folder {tempfile.gettempdir()}"):
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            start = self._file.tell()
            self._file.write(content)
            self._file.flush()
        return partial(self._read, start, len(content))

    def _read(self, start: int, size: int) -> pa.Table:
        assert self._file is not None
        return from_bytes(os.pread(self._file.fileno(), size, start))


def _as_rows(pieces: list[Stored]) -> Rows:
    return Rows(
        partial(_same, pieces),
        count=sum(stored.rows for stored in pieces),
        buckets=len({stored.bucket for stored in pieces}),
        nbytes=sum(stored.nbytes for stored in pieces),
    )


def _same(value: Any) -> Any:
    return value
