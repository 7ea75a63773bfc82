"""SQL over a lake through DuckDB, with no JVM."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import duckdb
import pyarrow as pa

from fairrank.errors import UsageError
from fairrank.lake import format_1
from fairrank.lake.store import Lake, UnreadableTable
from fairrank.lake.tables import Table, View, tables, views

BATCH_ROWS = 10_000
LISTS_TABLES = re.compile(r"^\s*show\s+(all\s+)?tables|information_schema|duckdb_(views|columns)", re.IGNORECASE)
MISSING_TABLE = re.compile(r'Table with name "?(?P<name>\w+)')


class Queries:
    """Runs SQL on a lake. A table is opened only when a query names it, so an analyst needs no access to the others."""

    def __init__(self, lake: Lake | str, exact: bool = False) -> None:
        """With `exact`, the name of an open table means its restricted twin: `funnel` reads `exact_funnel`."""
        self.exact = exact
        self.lake = Lake(lake) if isinstance(lake, str) else lake
        self.location = self.lake.location
        self.lake.require_runs()
        # Left on, DuckDB would download extensions, and let a query read Python's variables.
        self._duck = duckdb.connect(config={"autoinstall_known_extensions": False, "python_enable_replacements": False})
        self._duck.execute("SET TimeZone = 'UTC'")
        with suppress(duckdb.InvalidInputException):  # In a notebook without widgets, it cannot be on.
            self._duck.execute("SET enable_progress_bar = false")
        self._opened: set[str] = set()

    def rows(self, query: str, parameters: Sequence[Any] = ()) -> list[dict[str, Any]]:
        """Runs the query, and returns all of its rows."""
        return self.stream(query, parameters).read_all().to_pylist(maps_as_pydicts="strict")

    def stream(self, query: str, parameters: Sequence[Any] = ()) -> pa.RecordBatchReader:
        """Runs each statement of the query, and returns the rows of the last in batches."""
        try:
            statements = self._duck.extract_statements(query)
            if not statements:
                raise UsageError("The query is empty")
            for statement in statements:
                relation = self._execute(statement.query, parameters)
            # A statement such as SET gives no relation.
            reader = pa.table({}).to_reader() if relation is None else relation.to_arrow_reader(BATCH_ROWS)
            return pa.RecordBatchReader.from_batches(reader.schema, _with_usage_errors(reader))
        except duckdb.Error as error:
            raise UsageError(str(error)) from None

    def refresh(self) -> None:
        """Makes the next query see what jobs have committed since the last."""
        self._opened.clear()
        for name in (*views(), *tables()):
            self._duck.execute(f"DROP VIEW IF EXISTS {name}")

    def _execute(self, statement: str, parameters: Sequence[Any]) -> Any:
        """Runs one statement. Each time that DuckDB misses a table, opens that table and tries again."""
        known_names = (*tables(), *views())
        if LISTS_TABLES.search(statement):
            for name in known_names:
                with suppress(UnreadableTable):
                    self._open(name)
        while True:
            try:
                return self._duck.sql(statement, params=list(parameters) or None)
            except duckdb.CatalogException as error:
                missing = MISSING_TABLE.search(str(error))
                if missing is None:
                    raise
                name = missing["name"].lower()
                if name not in known_names or name in self._opened:
                    listing = ", ".join(known_names)
                    raise UsageError(f"There is no table {missing['name']}. The lake has: {listing}") from None
                self._open(name)

    def _open(self, name: str) -> None:
        """Makes a table or view known to DuckDB."""
        if name in self._opened:
            return
        if name in views():
            self._open_view(views()[name])
        elif name == "averages" and format_1.is_format_1(self.lake):
            self._open_view(format_1.AVERAGES)
        elif name == "model_states" and format_1.is_format_1(self.lake):
            self._open_table(tables()[name], format_1.model_states(self.lake))
        else:
            self._open_table(tables()[name], self.lake.dataset(self._stored_as(name)))
        self._opened.add(name)

    def _open_view(self, view: View) -> None:
        for needed in view.needs:
            self._open(needed)
        self._duck.execute(f"CREATE TEMP VIEW {view.name} AS {view.sql()}")

    def _open_table(self, declared: Table, stored: Any) -> None:
        """Registers an Arrow table or dataset with the declared columns. One that is newer than the table is null."""
        if stored.schema.names == list(declared.columns):
            self._duck.register(declared.name, stored)
            return
        empty = self._duck.from_arrow(declared.schema_of().empty_table())
        expressions = [
            f'"{column}"' if column in stored.schema.names else f'NULL::{sql_type} AS "{column}"'
            for column, sql_type in zip(empty.columns, empty.types, strict=True)
        ]
        self._duck.register(declared.name, self._duck.from_arrow(stored).select(", ".join(expressions)))

    def _stored_as(self, name: str) -> str:
        """Returns the table that a name in a query stands for."""
        # `exact_metrics` is no twin: it holds only what `metrics` withholds.
        has_twin = f"exact_{name}" in tables() and name != "metrics"
        return f"exact_{name}" if self.exact and has_twin else name


def _with_usage_errors(reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    """Passes the batches on. A query can still fail after its first rows, which Arrow reports as an OSError."""
    try:
        yield from reader
    except OSError as error:
        raise UsageError(str(error)) from None
