"""Tables travel between steps in pieces, and each piece belongs to a numbered bucket."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fairrank.arrays.segments import segments
from fairrank.columns import stacked

BUCKET = "bucket"
"""A table with this column has its rows sent to those buckets."""
PIECE_ROWS = 100_000
PIECE_BYTES = 32_000_000
MOST_CHUNKS = 16

Tables = Mapping[str, pa.Table | None]
"""What a step returns, by name. None stands for a table without rows."""
Step = Callable[..., Tables]


class Piece(NamedTuple):
    """Some rows of the table `name`."""

    name: str
    bucket: int
    table: pa.Table
    is_sent: bool = False
    """Whether the rows named their bucket. Otherwise they stay in the one where they were made."""


def run_step(step: Step, arguments: Iterable[str], pieces: Iterable[Piece], bucket: int) -> list[Piece]:
    """Calls the step on one bucket. Each argument gets the pieces of its name as one table, or None."""
    tables: dict[str, list[pa.Table]] = {name: [] for name in arguments}
    for piece in pieces:
        tables[piece.name].append(piece.table)
    inputs = {name: stacked(parts) if parts else None for name, parts in tables.items()}
    return list(dealt(step(**inputs), bucket))


def dealt(tables: Tables, bucket: int) -> Iterator[Piece]:
    """Cuts what a step returned into a piece for each bucket. Rows that name no bucket stay in this one."""
    for name, table in tables.items():
        if table is None or len(table) == 0:
            continue
        if BUCKET in table.column_names:
            yield from _sent(name, table)
        else:
            yield Piece(name, bucket, table)


def _sent(name: str, table: pa.Table) -> Iterator[Piece]:
    buckets = table[BUCKET].to_numpy()
    rows_of_buckets = segments(buckets)
    table = table.drop_columns(BUCKET)
    if len(rows_of_buckets) > 1:
        table = table.take(np.concatenate(rows_of_buckets))
    start = 0
    for rows in rows_of_buckets:
        yield Piece(name, int(buckets[rows[0]]), table.slice(start, len(rows)), is_sent=True)
        start += len(rows)


def unshared_bucket(task: int, place: int) -> int:
    """A bucket for a task's `place`th piece that no other piece has.

    An engine deals buckets to its cores by their remainder. The odd factor spreads one task's pieces over the cores,
    and also the first pieces of all tasks.
    """
    return (task << 24) * 15_015 + task + place


def in_pieces(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Joins small batches and cuts large ones, into tables of about PIECE_ROWS rows or PIECE_BYTES bytes."""
    waiting: list[pa.RecordBatch] = []
    rows = 0
    size = 0
    for batch in batches:
        for part in _cut(batch):
            is_full = rows >= PIECE_ROWS or size > PIECE_BYTES
            if waiting and (is_full or waiting[0].schema != part.schema):
                yield _joined(waiting)
                waiting = []
                rows = 0
                size = 0
            waiting.append(part)
            rows += len(part)
            size += part.nbytes
    if waiting:
        yield _joined(waiting)


def recut(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The same rows, in pieces of the usual size."""
    return in_pieces(batch for table in tables for batch in table.to_batches())


def _cut(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    """Cuts a batch into parts that are no larger than a piece, in rows and in bytes."""
    fitting_rows = PIECE_BYTES * len(batch) // (batch.nbytes + 1) + 1
    length = min(PIECE_ROWS, fitting_rows)
    return (batch.slice(start, length) for start in range(0, len(batch), length))


def _joined(batches: Sequence[pa.RecordBatch]) -> pa.Table:
    table = pa.Table.from_batches(batches)
    # Steps pay for each chunk, and Spark 3.5 sends thousands of tiny ones.
    return table.combine_chunks() if len(batches) > MOST_CHUNKS else table


def to_bytes(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
        writer.write_table(table)
    return sink.getvalue()


def from_bytes(content: bytes | pa.Buffer) -> pa.Table:
    return pa.ipc.open_stream(content).read_all()
