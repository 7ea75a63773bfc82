"""The tables of a call that was given no lake."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import conformed, with_columns
from fairrank.engines import Engine, Rows
from fairrank.lake.files import WrittenFiles
from fairrank.lake.store import Commit, Content, Lake
from fairrank.lake.tables import tables

Partition = tuple[tuple[str, str], ...]
"""The name and value of each partition column."""


class MemoryLake(Lake):
    """The tables stay with the engine, and go when this object goes."""

    def __init__(self, engine: Engine) -> None:
        self.location = ""
        self.root = None
        self.engine = engine
        self.direct = False
        self._tables: dict[str, dict[Partition, Rows | pa.Table]] = {}

    @property
    def tasks_write(self) -> bool:
        return False

    def format(self, table: str = "runs") -> int | None:
        return tables()[table].format if table in self._tables else None

    def release(self, keep: Iterable[Rows]) -> None:
        stored = [rows for partitions in self._tables.values() for rows in partitions.values()]
        super().release([*keep, *(rows for rows in stored if isinstance(rows, Rows))])

    def read(self, table: str, columns: Sequence[str] | None = None, **where: Any) -> Rows:
        """The rows stay with the engine, which on Spark keeps them off the driver."""
        parts = []
        for partition, rows in self._tables.get(table, {}).items():
            select = partial(_selected, table, partition, columns, where)
            parts.append(self.engine.each_piece(select, self.engine.union(rows))["rows"])
        return self.engine.union(*parts or [pa.table({})])

    def scan(self, table: str, columns: Sequence[str] | None, where: Mapping[str, Any]) -> Iterator[pa.RecordBatch]:
        for partition, rows in self._tables.get(table, {}).items():
            pieces = [rows] if isinstance(rows, pa.Table) else self.engine.pieces(rows)
            for piece in pieces:
                yield from _selected(table, partition, columns, where, piece)["rows"].to_batches()

    def dataset(self, table: str) -> Any:
        return self.fetch(table)

    def replace(self, table: str, rows: Content, **partition: str) -> Commit:
        assert not isinstance(rows, WrittenFiles)
        self._tables.setdefault(table, {})[tuple(partition.items())] = rows
        return Commit(0, len(rows) if isinstance(rows, pa.Table) else rows.count or 0)


def _selected(
    table: str, partition: Partition, columns: Sequence[str] | None, where: Mapping[str, Any], rows: pa.Table
) -> dict[str, pa.Table]:
    """What a stored table would give for these columns and this condition."""
    rows = conformed(with_columns(rows, **dict(partition)), tables()[table].schema_of(None))
    for name, value in where.items():
        values = value if isinstance(value, tuple) else [value]
        rows = rows.filter(pc.field(name).is_null() if value is None else pc.field(name).isin(values))
    return {"rows": rows.select(columns or rows.column_names)}
