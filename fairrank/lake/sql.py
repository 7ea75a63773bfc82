"""SQL over a lake through DuckDB, with no JVM."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import duckdb
import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError, TableNotFoundError

from fairrank.errors import FairrankError, UsageError
from fairrank.lake.tables import check_format, lake_location, tables, views
from fairrank.locations import local_path


class UnreadableTable(FairrankError):
    """The caller may not read a table's folder, or its files are damaged."""


class Queries:
    """Opens a table only when a query names it, so that an analyst needs no access to the others."""

    def __init__(self, lake: str) -> None:
        self.location = lake_location(lake)
        root = local_path(self.location)
        if root is not None and not (root / "runs").is_dir():
            raise UsageError(f"{self.location} is not a lake: it has no table runs")
        # Left on, DuckDB would download extensions, and let a query read Python's variables.
        self._duck = duckdb.connect(config={"autoinstall_known_extensions": False, "python_enable_replacements": False})
        self._duck.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        self._opened: set[str] = set()

    def rows(self, query: str, parameters: Sequence[Any] = ()) -> list[dict[str, Any]]:
        return self.stream(query, parameters).read_all().to_pylist(maps_as_pydicts="strict")

    def stream(self, query: str, parameters: Sequence[Any] = ()) -> pa.RecordBatchReader:
        """The result of the last statement."""
        try:
            statements = self._duck.extract_statements(query)
            if not statements:
                raise UsageError("The query is empty")
            results = [self._execute(statement.query, parameters) for statement in statements]
            result = pa.table({}).to_reader() if results[-1] is None else results[-1].to_arrow_reader(10_000)
            return pa.RecordBatchReader.from_batches(result.schema, _batches(result))
        except duckdb.Error as error:
            raise UsageError(str(error)) from None

    def refresh(self) -> None:
        """Makes the next query see what jobs have committed since."""
        self._opened.clear()
        for name in (*views(), *tables()):
            self._duck.execute(f"DROP VIEW IF EXISTS {name}")

    def _execute(self, statement: str, parameters: Sequence[Any]) -> Any:
        known = (*tables(), *views())
        if re.search(r"^\s*show\s+(all\s+)?tables|information_schema|duckdb_(views|columns)", statement, re.I):
            for name in known:
                with suppress(UnreadableTable):
                    self._open(name)
        while True:
            try:
                return self._duck.sql(statement, params=list(parameters) or None)
            except duckdb.CatalogException as error:
                missing = re.search(r'Table with name "?(\w+)', str(error))
                if missing is None:
                    raise
                if (name := missing[1].lower()) not in known or name in self._opened:
                    raise UsageError(f"There is no table {missing[1]}. The lake has: {', '.join(known)}") from None
                self._open(name)

    def _open(self, name: str) -> None:
        if name in self._opened:
            return
        if name in views():
            for needed in views()[name].needs:
                self._open(needed)
            self._duck.execute(f"CREATE TEMP VIEW {name} AS {views()[name].sql()}")
        else:
            dataset = self._dataset(name)
            self._duck.register(name, tables()[name].arrow_schema.empty_table() if dataset is None else dataset)
        self._opened.add(name)

    def _dataset(self, name: str) -> Any:
        """None for a table that no job has written yet."""
        location = f"{self.location}/{name}"
        try:
            if (path := local_path(location)) is not None:
                # deltalake reports a folder that it may not list as no table, which would read as empty.
                next((path / "_delta_log").iterdir(), None)
            table = DeltaTable(location)
            check_format(location, next((f.metadata for f in table.schema().fields if f.name == "run_id"), {}))
            return table.to_pyarrow_dataset()
        except (FileNotFoundError, TableNotFoundError):
            return None
        except (OSError, DeltaError) as error:
            raise UnreadableTable(f"Cannot read the table {name}: {error}") from None


def _batches(result: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    """A query can still fail after its first rows."""
    try:
        yield from result
    except OSError as error:
        raise UsageError(str(error)) from None
