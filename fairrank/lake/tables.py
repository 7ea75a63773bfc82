"""The tables and views that `schemas/` declares."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import pyarrow as pa
import yaml

from fairrank.errors import UsageError
from fairrank.locations import absolute

FORMAT_KEY = "fairrank.format"
"""Kept in the metadata of every table's `run_id` column, so that whoever can open a table can check it."""
ARROW_TYPES = {
    "string": pa.string(),
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "bigint": pa.int64(),
    "double": pa.float64(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us", "UTC"),
    "array<int>": pa.list_(pa.int32()),
    "array<double>": pa.list_(pa.float64()),
    "map<string,string>": pa.map_(pa.string(), pa.string()),
    "map<string,bigint>": pa.map_(pa.string(), pa.int64()),
    "map<string,double>": pa.map_(pa.string(), pa.float64()),
}


class Column(NamedTuple):
    sql_type: str
    comment: str


@dataclass(frozen=True)
class Table:
    """One table's declaration in `schemas/tables.yaml`."""

    name: str
    comment: str
    job: str
    """The jobs that write it."""
    access: str
    """Open, personal, sensitive or secret."""
    keys: tuple[str, ...]
    partitions: tuple[str, ...]
    columns: dict[str, Column]
    format: int

    @property
    def holds_ids(self) -> bool:
        return "candidate_id" in self.columns

    @property
    def holds_people(self) -> bool:
        """Whether it has a row for each person, or figures that are too small to publish."""
        return self.holds_ids or self.name.startswith("exact_")

    def schema_of(self, columns: Sequence[str] | None = None) -> pa.Schema:
        """Returns the Arrow schema of these columns, by default of all."""
        types = {}
        for name in columns or self.columns:
            # A column of an earlier format, which only its migration asks for, is text.
            types[name] = ARROW_TYPES[self.columns[name].sql_type] if name in self.columns else pa.string()
        return pa.schema(types)

    def column_metadata(self, column: str) -> dict[str, str]:
        """Returns the metadata that is stored with a column."""
        metadata = {"comment": self.columns[column].comment}
        if column == "run_id":
            metadata[FORMAT_KEY] = str(self.format)
        return metadata

    def schema_with_metadata(self) -> pa.Schema:
        """Returns the Arrow schema with the metadata of every column."""
        return pa.schema(field.with_metadata(self.column_metadata(field.name)) for field in self.schema_of())


@dataclass(frozen=True)
class View:
    """One file of `schemas/views/`."""

    name: str
    text: str
    """A query, in which `{name}` stands for a table or another view. Its comment lines describe the view."""

    @property
    def comment(self) -> str:
        return " ".join(re.findall(r"^-- (.*)$", self.text, re.MULTILINE))

    @property
    def needs(self) -> list[str]:
        """The tables and views that it reads."""
        return list(dict.fromkeys(re.findall(r"\{(\w+)\}", self.text)))

    def sql(self, prefix: str = "") -> str:
        """Returns the query, with `prefix` before the name of each table and view."""
        query = re.sub(r"^--.*\n", "", self.text, flags=re.MULTILINE)
        return query.format(**{name: prefix + name for name in self.needs})


@cache
def _declarations() -> dict[str, Any]:
    return yaml.load((files("fairrank.schemas") / "tables.yaml").read_bytes(), yaml.CSafeLoader)


@cache
def tables() -> dict[str, Table]:
    """Returns every table's declaration, by name."""
    return {name: _table(name, declaration) for name, declaration in _declarations()["tables"].items()}


def _table(name: str, declaration: dict[str, Any]) -> Table:
    """Adds `run_id`, which is the first column, key and partition of every table."""
    columns = {"run_id": Column("string", "The run")}
    for column, (sql_type, comment) in declaration["columns"].items():
        columns[column] = Column(sql_type, comment)
    return Table(
        name=name,
        comment=declaration["comment"],
        job=declaration["job"],
        access=declaration["access"],
        keys=("run_id", *declaration["keys"]),
        partitions=("run_id", *declaration.get("partitions", ())),
        columns=columns,
        format=format_version(),
    )


@cache
def views() -> dict[str, View]:
    """Returns every view, by name in alphabetical order."""
    sql_files = {file.name.removesuffix(".sql"): file for file in (files("fairrank.schemas") / "views").iterdir()}
    return {name: View(name, sql_files[name].read_text("utf-8")) for name in sorted(sql_files)}


def format_version() -> int:
    """Returns the lake format that this release writes."""
    return _declarations()["format"]


def checked_format(location: str, run_id_metadata: Mapping[str, Any]) -> int:
    """Returns a stored table's format. Fails if fairrank did not write the table, or a later release did."""
    stored_format = run_id_metadata.get(FORMAT_KEY)
    if stored_format is None:
        raise UsageError(f"{location} is a Delta table that fairrank did not write; use another folder for the lake")
    if int(stored_format) > format_version():
        raise UsageError(
            f"{location} has lake format {stored_format}, and this release knows formats up to {format_version()}; "
            "upgrade fairrank"
        )
    return int(stored_format)


def lake_location(lake: str) -> str:
    """Returns the lake's absolute path or URI. Fails if an engine would misread it."""
    location = absolute(lake)
    # Spark reads these as a pattern and deltalake as an escape, so each would open some other folder.
    if re.search(r"%[0-9A-Fa-f]{2}|[*?\[\]{}\\`#]", location):
        raise UsageError(f"{location}: a lake's path cannot hold * ? [ ] {{ }} \\ ` # or a percent escape such as %20")
    if location.startswith("/") and ":" in location:
        raise UsageError(f"{location}: a lake's path cannot hold a colon, which Hadoop reads as a scheme")
    return location


def check_name(what: str, name: str) -> str:
    """Returns a run id or alias, and fails unless it is plain enough for folder names and Delta's predicates."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.:+@-]{0,99}", name):
        raise UsageError(
            f"The {what} {name!r} is refused: use up to 100 of A-Z a-z 0-9 _ . : + @ -, a letter or digit first"
        )
    return name
