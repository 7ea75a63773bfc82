"""What runs in Spark's Python workers.

A piece is one Spark row that holds an Arrow table as bytes. So one bucket can take several tables and give several
back, and no value is converted on the way: pandas would turn a long integer with gaps into a float.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import pandas as pd
import pyarrow as pa

from fairrank.columns import conformed
from fairrank.engines.base import Merge, Merger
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

PIECES = "name string, bucket long, content binary"
PIECE_SCHEMA = pa.schema({"name": pa.string(), "bucket": pa.int64(), "content": pa.binary()})
TASK = "__task"
"""The column that tells a worker which partition it reads."""
CONTENTS = "(contents)"
"""The name of the piece that lists what one call of a step made. It is all that the driver needs of the others."""
BATCH_ROWS = 50_000
Batches = Iterator[pa.RecordBatch]


def read_tasks(read: Callable[[dict[str, Any]], Iterable[Tables]], batches: Batches) -> Batches:
    """Calls `read` for each row. Each set of tables that it yields is a bucket."""
    place = 0
    for batch in batches:
        for task in batch.to_pylist():
            for tables in read(task):
                yield _as_batch(_with_contents(dealt(tables, unshared_bucket(task[TASK], place))))
                place += 1


def run_on_group(step: Step, arguments: Sequence[str], group: pd.DataFrame) -> pd.DataFrame:
    """Runs a step on the pieces that a shuffle has brought to one bucket."""
    bucket = int(group["bucket"].iloc[0])
    contents = zip(group["name"], group["content"], strict=True)
    pieces = (Piece(name, bucket, from_bytes(content)) for name, content in contents)
    return as_frame(_with_contents(run_step(step, arguments, pieces, bucket)))


def run_in_place(step: Step, tables: Mapping[str, str | None], batches: Batches) -> Batches:
    """Runs a step on each bucket of a partition. `tables` says which table each argument takes, if any.

    An earlier step made a bucket's pieces in one call, so they follow each other.
    """
    for bucket, of_bucket in groupby(_pieces(batches), key=lambda piece: piece.bucket):
        pieces = []
        for piece in of_bucket:
            pieces += [piece._replace(name=argument) for argument, table in tables.items() if table == piece.name]
        yield _as_batch(_with_contents(run_step(step, tables, pieces, bucket)))


def run_on_each_piece(
    step: Callable[[pa.Table], Tables], are_pieces: bool, list_contents: bool, batches: Batches
) -> Batches:
    """Cuts a partition into pieces, and runs a step on each. It holds either pieces or a table's own rows."""
    task = 0

    def without_task() -> Batches:
        nonlocal task
        for batch in batches:
            if len(batch):
                task = batch[TASK][0].as_py()
                yield batch.drop_columns(TASK)

    tables = recut(piece.table for piece in _pieces(without_task())) if are_pieces else in_pieces(without_task())
    for place, table in enumerate(tables):
        pieces = dealt(step(table), unshared_bucket(task, place))
        yield _as_batch(_with_contents(pieces) if list_contents else pieces)


def merge_all(merges: Mapping[str, Merge], batches: Batches) -> Batches:
    """Merges each table's pieces into one."""
    mergers: dict[str, Merger] = {}
    for piece in _pieces(batches):
        mergers.setdefault(piece.name, Merger(merges[piece.name])).add(piece.table)
    yield _as_batch(Piece(name, 0, merger.merged()) for name, merger in mergers.items())


def unpack(schema: pa.Schema, batches: Batches) -> Batches:
    """Turns pieces into a table's own rows."""
    for piece in _pieces(batches):
        yield from conformed(piece.table, schema).to_batches(BATCH_ROWS)


def as_frame(pieces: Iterable[Piece]) -> pd.DataFrame:
    return pd.DataFrame([_as_row(piece) for piece in pieces], columns=PIECE_SCHEMA.names)


def _with_contents(pieces: Iterable[Piece]) -> list[Piece]:
    """Adds a piece that gives the size of each table, and the last bucket that it is sent to, if it is sent."""
    pieces = list(pieces)
    contents: dict[str, dict[str, Any]] = {}
    for piece in pieces:
        entry = contents.setdefault(piece.name, {"name": piece.name, "rows": 0, "nbytes": 0, "last_bucket": None})
        entry["rows"] += len(piece.table)
        entry["nbytes"] += piece.table.nbytes
        if piece.is_sent:
            entry["last_bucket"] = piece.bucket
    return [*pieces, Piece(CONTENTS, 0, pa.Table.from_pylist(list(contents.values())))]


def _pieces(batches: Batches) -> Iterator[Piece]:
    for batch in batches:
        for name, bucket, content in zip(batch["name"], batch["bucket"], batch["content"], strict=True):
            yield Piece(name.as_py(), bucket.as_py(), from_bytes(content.as_buffer()))


def _as_batch(pieces: Iterable[Piece]) -> pa.RecordBatch:
    return pa.RecordBatch.from_pylist([_as_row(piece) for piece in pieces], PIECE_SCHEMA)


def _as_row(piece: Piece) -> dict[str, Any]:
    return {"name": piece.name, "bucket": piece.bucket, "content": to_bytes(piece.table).to_pybytes()}
