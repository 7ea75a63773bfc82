"""A table's Parquet files. Whoever holds the rows writes them, and one commit then makes them the table's."""

import json
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.parquet as pq

from fairrank import storage
from fairrank.arrays.segments import segments
from fairrank.columns import combined, conformed, encode, records
from fairrank.errors import writing_to
from fairrank.lake.tables import Table
from fairrank.locations import local_path

if TYPE_CHECKING:
    from deltalake.transaction import AddAction, RemoveAction

NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
"""How a folder's name spells null."""
SELDOM_REPEATED = {"candidate_id", "row_number", "state"}
"""Looking for repeats in these columns, or in floats, takes time and saves no space."""


@dataclass(frozen=True)
class FileWriter:
    """Writes rows into a table's folder, in any task. No reader sees them before `Lake.replace` commits them."""

    lake: str
    table: Table
    partition: Mapping[str, str]
    """The partition columns that have one value in all rows, such as the run's id. The rows need not hold them."""
    mark: str = field(default_factory=lambda: uuid.uuid4().hex[:12])
    """It is in the name of each of this writer's files."""

    def write(self, rows: pa.Table) -> pa.Table:
        """Writes a file for each partition of the rows. Returns each file's `path`, `size` and number of `rows`."""
        schema = self.table.schema_of([name for name in self.table.columns if name not in self.table.partitions])
        files = []
        for values, part in self._partitions(rows):
            # No two files may share a name, even in different folders: `Lake.vacuum` tells them apart by it.
            path = f"{_folder_name(values)}/part-{self.mark}-{uuid.uuid4().hex[:16]}.snappy.parquet"
            content = _as_parquet(conformed(part, schema))
            with writing_to(f"the table {self.table.name} of {self.lake}"):
                put(f"{self.lake}/{self.table.name}/{path}", content)
            files.append({"path": path, "size": len(content), "rows": len(part)})
        return records(files)

    def discard(self) -> None:
        """Deletes what any task wrote for this writer. It must not have been committed."""
        with suppress(Exception):  # Whatever is left goes with the next erase or prune.
            folder = f"{self.lake}/{self.table.name}/{_folder_name(self.partition)}".rstrip("/")
            if local := local_path(folder):
                for file in local.rglob(f"part-{self.mark}-*"):
                    file.unlink()
            else:
                storage.delete([file.name for file in storage.files(folder) if f"/part-{self.mark}-" in file.name])

    def _partitions(self, rows: pa.Table) -> Iterator[tuple[Mapping[str, object], pa.Table]]:
        """The values of the partition columns in each partition, with its rows."""
        varying = [name for name in self.table.partitions if name not in self.partition]
        if not varying:
            yield self.partition, rows
            return
        for numbers in segments(combined(*(encode(rows[name])[0] for name in varying))):
            is_one_stretch = numbers[-1] - numbers[0] + 1 == len(numbers)
            part = rows.slice(numbers[0], len(numbers)) if is_one_stretch else rows.take(numbers)
            yield {**self.partition, **{name: part[name][0].as_py() for name in varying}}, part


class StoredFile(NamedTuple):
    """One of a table's files, as Delta's log has it."""

    path: str
    """Within the table's folder."""
    size: int
    partition: dict[str, Any]

    def opened(self, lake: str, table: str) -> pq.ParquetFile:
        location = f"{lake}/{table}/{self.path}"
        return pq.ParquetFile(local_path(location) or pa.BufferReader(storage.read(location)))

    def remove_action(self) -> "RemoveAction":
        from deltalake.transaction import RemoveAction

        values = {name: None if value is None else str(value) for name, value in self.partition.items()}
        return RemoveAction(self.path, True, int(time.time() * 1000), self.size, values)


@dataclass(frozen=True)
class WrittenFiles:
    """What `FileWriter.write` returned in all tasks."""

    files: list[dict[str, Any]]

    def add_actions(self) -> list["AddAction"]:
        """What Delta's log is to say of the files. Their only statistic is the number of rows, so no id is in it."""
        from deltalake.transaction import AddAction  # Only the driver needs it.

        now = int(time.time() * 1000)
        actions = []
        for file in self.files:
            statistics = json.dumps({"numRecords": file["rows"]})
            actions.append(
                AddAction(file["path"], file["size"], _partition_values(file["path"]), now, True, statistics)
            )
        return actions


def _partition_values(path: str) -> dict[str, str | None]:
    """The values of the partition columns, from a file's path within its table."""
    values: dict[str, str | None] = {}
    for folder in path.split("/")[:-1]:
        name, _, value = folder.partition("=")
        values[name] = None if value == NO_VALUE else unquote(value)
    return values


def put(location: str, content: bytes) -> None:
    """Writes a file to a disk or an object store."""
    file = local_path(location)
    if file is None:
        storage.write(location, content)
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)


def _folder_name(values: Mapping[str, object]) -> str:
    spelt = {name: NO_VALUE if value is None else quote(str(value), safe="") for name, value in values.items()}
    return "/".join(f"{name}={value}" for name, value in spelt.items())


def _as_parquet(rows: pa.Table) -> bytes:
    repeating = []
    for column in rows.schema:
        if pa.types.is_map(column.type):
            repeating += [f"{column.name}.key_value.key", f"{column.name}.key_value.value"]
        elif column.name not in SELDOM_REPEATED and not pa.types.is_floating(column.type):
            repeating.append(column.name)
    content = pa.BufferOutputStream()
    pq.write_table(rows, content, use_dictionary=repeating, write_statistics=repeating, store_schema=False)
    return content.getvalue().to_pybytes()
