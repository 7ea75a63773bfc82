"""Runs the steps on this machine's cores, with no JVM."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from threading import Event, Lock
from typing import Any

import pyarrow as pa

from fairrank import progress
from fairrank.columns import conformed
from fairrank.engines.base import NO_MERGES, Engine, Merge, Merger, Result, Rows
from fairrank.engines.pieces import (
    Piece,
    Step,
    Tables,
    dealt,
    in_pieces,
    recut,
    run_step,
    unshared_bucket,
)
from fairrank.engines.waiting import Memory, Spool, Stored
from fairrank.engines.workers import Parcel, Workers


class EmbeddedEngine(Engine):
    """`Rows.held` is a function that lists the rows' `Stored` pieces."""

    name = "embedded"

    def __init__(self) -> None:
        self.cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._memory = Memory()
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

        return self._run(read_task, dict.fromkeys(range(len(tasks)), 1), collect)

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
        workers = self._workers if heavy else None

        def run_bucket(bucket: int) -> Iterable[Piece | Parcel]:
            if workers:
                return workers.run_step(step, list(inputs), [stored.parcel() for stored in buckets[bucket]], bucket)
            pieces = (Piece(stored.name, bucket, stored.load()) for stored in buckets[bucket])
            return run_step(step, list(inputs), pieces, bucket)

        sizes = {bucket: sum(stored.rows for stored in buckets[bucket]) for bucket in sorted(buckets)}
        result = self._run(run_bucket, sizes, collect)
        for name in merge.keys() & result.rows.keys():
            merger = Merger(merge[name])
            for part in self.pieces(result[name]):
                merger.add(part)
            result.collected[name] = [merger.merged()]
        return result

    def each_piece(self, step: Callable[[pa.Table], Tables], rows: Rows, collect: Collection[str] = ()) -> Result:
        numbered_tables = enumerate(recut(self.pieces(rows)))
        turn = Lock()
        rows_done: list[int] = []

        def work_until_done(_thread: int) -> Iterator[Piece]:
            while True:
                with turn:
                    place, table = next(numbered_tables, (0, None))
                if table is None:
                    return
                yield from dealt(step(table), place)
                rows_done.append(len(table))

        with progress.step(lambda: sum(rows_done) / rows.count if rows.count else None):
            return self._run(work_until_done, dict.fromkeys(range(self.cores), 1), collect)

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

    def _run(
        self, work: Callable[[int], Iterable[Piece | Parcel]], sizes: Mapping[int, int], collect: Collection[str]
    ) -> Result:
        """Calls `work` for each key of `sizes`, on a thread for each core, and keeps the pieces that it gives."""
        spool = Spool()
        interrupted = Event()
        sizes_done: list[int] = []

        def work_and_keep(number: int) -> list[Stored]:
            kept = []
            for piece in work(number):
                if interrupted.is_set():
                    break
                kept.append(self._memory.keep(piece, spool))
            sizes_done.append(sizes[number])
            return kept

        tables = defaultdict(list)
        threads = ThreadPoolExecutor(self.cores)
        try:
            with progress.step(lambda: sum(sizes_done) / max(sum(sizes.values()), 1)):
                for stored in chain.from_iterable(threads.map(work_and_keep, sizes)):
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


def _as_rows(pieces: list[Stored]) -> Rows:
    return Rows(
        partial(_same, pieces),
        count=sum(stored.rows for stored in pieces),
        buckets=len({stored.bucket for stored in pieces}),
        nbytes=sum(stored.nbytes for stored in pieces),
    )


def _same(value: Any) -> Any:
    return value
