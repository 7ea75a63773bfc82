"""Reading and writing a lake's Delta tables without a JVM."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import unquote

import pyarrow as pa
from deltalake import DeltaTable, Schema
from deltalake.exceptions import CommitFailedError, DeltaError, TableNotFoundError
from deltalake.transaction import create_table_with_add_actions

from fairrank import storage
from fairrank.columns import conformed
from fairrank.engines import Engine, Rows
from fairrank.engines.embedded import EmbeddedEngine
from fairrank.errors import FairrankError, StorageError, UsageError, writing_to
from fairrank.lake import locks
from fairrank.lake.files import FileWriter, StoredFile, WrittenFiles
from fairrank.lake.tables import checked_format, lake_location, tables
from fairrank.locations import local_path, object_store

PROPERTIES = {
    # Statistics would put ids into the transaction log, which no erasure reaches.
    "delta.dataSkippingNumIndexedCols": "0",
    # Some platforms turn these on, and a deleted row then stays in its file.
    "delta.enableDeletionVectors": "false",
}
RESERVED_BYTES = 256_000
"""Enough for one commit to the run log."""
COMMIT_RETRIES = 3
TABLES_AT_ONCE = 4
"""Much of the work on a Delta table is waiting, so several overlap well."""
Content: TypeAlias = Rows | pa.Table | WrittenFiles
"""What a table can be given: an engine's rows, the driver's, or files that tasks have written."""


class Commit(NamedTuple):
    version: int
    rows: int


class UnreadableTable(FairrankError):
    """The caller may not read a table's folder, or its files are damaged."""


class Lake:
    """A table that nobody has written yet reads as empty. `where` takes only names that `check_name` would pass."""

    def __init__(self, location: str, engine: Engine | None = None) -> None:
        self.location = lake_location(location)
        self.root = local_path(self.location)
        self.engine = engine or EmbeddedEngine()
        self.direct = True
        """Whether this process reads the files itself, and not through Spark."""

    def format(self, table: str = "runs") -> int | None:
        """The lake format that the table was made in, or None if there is no such table."""
        delta = self.delta(table)
        return None if delta is None else self._format(table, delta)

    def exists(self, table: str) -> bool:
        return self.format(table) is not None

    def require_runs(self) -> None:
        if not self.exists("runs"):
            raise UsageError(f"{self.location} is not a lake: it has no table runs")

    def release(self, keep: Iterable[Rows]) -> None:
        """Lets the engine free every table but these."""
        self.engine.release(keep)

    def read(self, table: str, columns: Sequence[str] | None = None, **where: Any) -> Rows:
        """Rows for the engine's steps. They are read when they are used."""
        assert isinstance(self.engine, EmbeddedEngine)
        return self.engine.stream(lambda: self.scan(table, columns, where))

    def fetch(self, table: str, columns: Sequence[str] | None = None, **where: Any) -> pa.Table:
        """Reads rows that are few enough for the driver."""
        return pa.Table.from_batches(self.scan(table, columns, where), tables()[table].schema_of(columns))

    def records(self, table: str, columns: Sequence[str] | None = None, **where: Any) -> list[dict[str, Any]]:
        return self.fetch(table, columns, **where).to_pylist(maps_as_pydicts="strict")

    def scan(self, table: str, columns: Sequence[str] | None, where: Mapping[str, Any]) -> Iterator[pa.RecordBatch]:
        """Reads rows on the driver, a batch at a time. A column that the stored table lacks is null."""
        if (delta := self.delta(table)) is None:
            return
        schema = tables()[table].schema_of(columns)
        stored = {field.name for field in delta.schema().fields}
        with self._explaining(table):
            batches = delta.scan([name for name in schema.names if name in stored], predicate(where) or None)
            for batch in pa.RecordBatchReader.from_stream(batches):
                yield from conformed(pa.table(batch), schema).to_batches()

    def dataset(self, table: str) -> Any:
        """The table for DuckDB, which then reads only the files and columns that a query needs."""
        delta = self.delta(table)
        return delta.to_pyarrow_dataset() if delta else self.fetch(table)

    @property
    def tasks_write(self) -> bool:
        """Whether the engine's tasks can write the lake's files themselves."""
        return True

    def file_writer(self, table: str, **partition: str) -> FileWriter:
        """A way for any task to write rows of this partition. `replace` commits the files."""
        locks.require(self.location)
        if self.root is not None:
            with writing_to(f"the table {table} of {self.location}"):
                (self.root / table).mkdir(parents=True, exist_ok=True)  # The log in it is the driver's to write.
        return FileWriter(self.location, tables()[table], partition)

    def replace(self, table: str, rows: Content, **partition: str) -> Commit:
        """In one commit, replaces the rows of a partition. With no partition, replaces the table."""
        written = rows if isinstance(rows, WrittenFiles) else self._written(table, rows, partition)
        return self._commit(table, written, {name: [value] for name, value in partition.items()})

    def plain_files(self, table: str) -> list[StoredFile] | None:
        """The table's files, or None unless the tasks can read and replace each by itself."""
        delta = self.delta(table) if self.tasks_write else None
        # With deletion vectors or mapped columns, a file does not hold what the table does.
        if delta is None or delta.protocol().min_reader_version > 1:
            return None
        actions = pa.table(delta.get_add_actions()).select(["path", "size_bytes", "partition"])
        return [
            StoredFile(unquote(file["path"]), file["size_bytes"], file["partition"]) for file in actions.to_pylist()
        ]

    def swap_files(self, table: str, old: Sequence[StoredFile], new: WrittenFiles) -> None:
        """In one commit, puts new files in the place of some of the table's. The old ones stay until `vacuum`."""
        actions: list[Any] = [*(file.remove_action() for file in old), *new.add_actions()]
        with self._committing(table):
            delta = self.delta(table)
            assert delta is not None
            # If the answer to the commit is lost, the client's retry conflicts with it. The check below tells.
            with suppress(CommitFailedError):
                delta.create_write_transaction(actions, "append", delta.schema(), list(tables()[table].partitions))
            delta.update_incremental()
            if {_file_name(file.path) for file in old}.intersection(map(_file_name, delta.file_uris())):
                raise FairrankError(f"Could not replace files of the table {table}; repeat the command")

    def replace_all(self, contents: Mapping[str, Content], run_id: str, job: str) -> dict[str, Commit]:
        """Replaces a job's rows in each of these tables, several at a time."""

        def replace(table: str) -> Commit:
            return self.replace(table, contents[table], **job_partition(table, run_id, job))

        with ThreadPoolExecutor(TABLES_AT_ONCE) as threads:
            try:
                return dict(zip(contents, threads.map(replace, contents), strict=True))
            except KeyboardInterrupt:
                self.engine.cancel()  # Leaving the pool waits for the writes that have begun.
                raise

    @contextmanager
    def reserving_space(self, run_id: str) -> Iterator[None]:
        """Keeps some of the disk back until the end, so that a job that fills it can still record its failure."""
        if self.root is None:
            yield
            return
        reserve = self.root / "_locks" / f"reserve-{run_id}"
        try:
            with writing_to(f"the lake {self.location}"):
                reserve.write_bytes(os.urandom(RESERVED_BYTES))  # Zeros take no space on a disk that compresses.
            yield
        finally:
            reserve.unlink(missing_ok=True)

    def drop(self, table: str, run_ids: Sequence[str]) -> None:
        """Takes these runs' rows out of the table. Their files stay until `vacuum`."""
        self._commit(table, WrittenFiles([]), {"run_id": run_ids})

    def vacuum(self, table: str) -> None:
        """Deletes every data file that the table no longer uses, those of killed jobs too, or fails.

        Delta's own vacuum passes over some half-written files, and Spark's ignores a delete that fails.
        """
        delta = self.delta(table)
        used = set(map(_file_name, delta.file_uris())) if delta else set()
        if self.root is None:
            return self._vacuum_store(table, used)
        try:
            for file in _data_files(self.root / table):
                if file.name not in used:
                    file.unlink()
        except OSError as error:
            raise FairrankError(
                f"Could not delete {error.filename}: {error.strerror}. It may still hold the removed rows; "
                "mend that and repeat the command."
            ) from None

    def check_catalog(self, name: str) -> None:
        """Fails before any work is done if the catalog's schema cannot take this lake's tables."""
        raise UsageError(f"catalog: {name} is one of Spark's, so this call needs the Spark engine")

    def register(self, name: str) -> None:
        """Adds the tables and views to the catalog's schema."""
        self.check_catalog(name)

    def delta(self, table: str) -> DeltaTable | None:
        """Opens the table, or returns None if nobody has written it."""
        path = f"{self.location}/{table}"
        try:
            if self.root is not None:
                # deltalake takes a folder that it may not list for no table, which would read as empty.
                next((self.root / table / "_delta_log").iterdir(), None)
            with self._explaining(table):
                delta = DeltaTable(path, storage_options=storage.delta_options(path))
        except (FileNotFoundError, TableNotFoundError):
            if object_store(path):
                next(storage.files(f"{path}/_delta_log"), None)  # Fails if the whole bucket is missing.
            return None
        except StorageError as error:
            raise UnreadableTable(f"Cannot read {error}") from error
        except (OSError, DeltaError) as error:
            # A store's message can quote a credential.
            cause = type(error).__name__ if object_store(path) else str(error).partition("\n")[0]
            raise UnreadableTable(f"Cannot read the table {table} of {self.location}: {cause}") from error
        self._format(table, delta)
        return delta

    def _explaining(self, table: str) -> AbstractContextManager[None]:
        return nullcontext() if self.root else storage.explaining(f"{self.location}/{table}")

    def _vacuum_store(self, table: str, used: set[str]) -> None:
        def unused() -> list[str]:
            names = (file.name for file in storage.files(f"{self.location}/{table}") if file.size)
            data_files = (
                name for name in names if not re.search(f"/{table}/(_delta_log/|(.*/)?deletion_vector_)", name)
            )
            return [name for name in data_files if _file_name(name) not in used]

        doomed = unused()
        locks.require(self.location)
        try:
            storage.delete(doomed)
            for name in unused() if doomed else ():
                raise StorageError(name, "the store still lists it")
        except StorageError as error:
            raise FairrankError(
                f"Could not delete {error}. It may still hold the removed rows; mend that and repeat the command."
            ) from error

    def _format(self, table: str, delta: DeltaTable) -> int:
        marks = next((field.metadata for field in delta.schema().fields if field.name == "run_id"), {})
        return checked_format(f"{self.location}/{table}", marks)

    def _written(self, table: str, rows: Rows | pa.Table, partition: Mapping[str, str]) -> WrittenFiles:
        """Writes the rows' files where the rows are: on the driver, or in the engine's tasks."""
        writer = self.file_writer(table, **partition)
        try:
            if isinstance(rows, pa.Table):
                files = writer.write(rows).to_pylist() if len(rows) else []
            else:
                written = self.engine.each_piece(lambda piece: {"files": writer.write(piece)}, rows, ["files"])
                files = written.records("files")
            locks.require(self.location)
        except BaseException:
            writer.discard()
            raise
        return WrittenFiles(files)

    def _commit(self, table: str, written: WrittenFiles, replaced: Mapping[str, Sequence[str]]) -> Commit:
        """Puts these files in the place of those whose partition columns have the `replaced` values."""
        rows = sum(file["rows"] for file in written.files)
        with self._committing(table):
            # If the answer to a commit is lost, the client's retry conflicts with that very commit.
            for _ in range(COMMIT_RETRIES):
                with suppress(CommitFailedError):
                    return Commit(self._try_commit(table, written, replaced), rows)
            return Commit(self._try_commit(table, written, replaced), rows)

    @contextmanager
    def _committing(self, table: str) -> Iterator[None]:
        target = f"the table {table} of {self.location}"
        with locks.committing(self.location, table), self._explaining(table), writing_to(target):
            yield

    def _try_commit(self, table: str, written: WrittenFiles, replaced: Mapping[str, Sequence[str]]) -> int:
        """Returns the table's new version."""
        declared = tables()[table]
        actions = written.add_actions()
        delta = self.delta(table)
        if delta is None:
            create_table_with_add_actions(
                f"{self.location}/{table}",
                Schema.from_arrow(declared.schema_with_metadata()),
                actions,
                partition_by=list(declared.partitions),
                configuration=PROPERTIES,
                storage_options=storage.delta_options(self.location),
            )
            return 0
        if actions and _file_name(actions[0].path) in map(_file_name, delta.file_uris()):
            return delta.version()  # An earlier try did arrive.
        schema = Schema.from_arrow(declared.schema_with_metadata())
        if replaced:
            # Other runs' rows stay, and so do their columns.
            stored = delta.schema().fields
            stored_names = {column.name for column in stored}
            schema = Schema([*stored, *(column for column in schema.fields if column.name not in stored_names)])
        filters = [(name, "in", list(values)) for name, values in replaced.items()]
        delta.create_write_transaction([*actions], "overwrite", schema, list(declared.partitions), filters or None)
        delta.update_incremental()
        return delta.version()


def job_partition(table: str, run_id: str, job: str) -> dict[str, str]:
    """The part of a table that one job of a run writes."""
    if "job" in tables()[table].partitions:
        return {"run_id": run_id, "job": job}
    return {"run_id": run_id}


def predicate(where: Mapping[str, Any]) -> str:
    """The SQL condition that each column has its value. A tuple stands for any of its values."""
    conditions = []
    for name, value in where.items():
        if value is None:
            conditions.append(f"{name} IS NULL")
        else:
            values = value if isinstance(value, tuple) else [value]
            conditions.append(f"{name} IN ({', '.join(map(_literal, values))})")
    return " AND ".join(conditions)


def _file_name(path: str) -> str:
    return path.rpartition("/")[2]


def _literal(value: Any) -> str:
    assert not set(str(value)) & set("'\\")
    return f"'{value}'" if isinstance(value, str) else str(value).lower()


def _data_files(folder: Path) -> Iterator[Path]:
    for entry in folder.iterdir() if folder.exists() else ():
        if entry.name != "_delta_log" and not entry.name.startswith("deletion_vector_"):
            yield from _data_files(entry) if entry.is_dir() else [entry]
