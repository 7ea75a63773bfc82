"""An employer's own export: text files, workbooks, Parquet, a Delta table, a catalog table or a DataFrame."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa

from fairrank.columns import packed, unpacked, with_columns
from fairrank.config.sources import TableSource
from fairrank.engines import Result, Rows, Tables
from fairrank.errors import InputError
from fairrank.sources import where
from fairrank.sources.base import Reader, with_ids
from fairrank.sources.inputs import Inputs
from fairrank.sources.tabular import (
    Readings,
    Wanted,
    evidence,
    header_key,
    partitions,
    read_file,
    read_table,
    respell,
    settle,
)

IN_MEMORY = "the DataFrame"
"""`source.table` for a pandas or Arrow table from the Python API."""
ROW_NUMBER = "fairrank row number"
"""The column in which the Python API numbers a DataFrame's rows."""


class TableReader(Reader):
    source: TableSource

    @property
    def wanted(self) -> Wanted:
        """The columns to read from the main input: those that the source names, and those that `where` tests."""
        source = self.source
        in_second_file = source.sensitive if source.sensitive_path else ()
        text_columns = [name for name in source.text_columns if name not in in_second_file]
        named_keys = {header_key(name) for name in (*text_columns, *source.value_columns)}
        tested = where.columns_in(source.where) if source.where else ()
        only_tested = {header_key(name): name for name in tested if header_key(name) not in named_keys}
        return Wanted(
            text=text_columns,
            values=[*source.value_columns, *only_tested.values()],
            ids=[source.id] if source.id else [],
        )

    def fingerprints(self, inputs: Inputs) -> dict[str, str]:
        source = self.source
        fingerprints = {}
        if source.table:
            pick_columns = partial(_pick_columns, source.table, self.wanted)
            fingerprints[source.table] = inputs.table_version(source.table, pick_columns)
        for location in (source.path, source.sensitive_path):
            if not location:
                continue
            if version := inputs.delta_version(location):
                fingerprints[location] = version
            else:
                fingerprints |= inputs.fingerprints(inputs.files(location))
        return fingerprints

    def read(self, inputs: Inputs, recorded: Mapping[str, str]) -> Rows:
        source = self.source
        wanted = self.wanted
        if source.table:
            version = _delta_version_in(recorded.get(source.table))
            rows = inputs.table_rows(source.table, version, partial(_pick_columns, source.table, wanted))
            written = inputs.engine.apply(partial(_from_table, source.table, wanted), ["evidence"], rows=rows)
        else:
            written = _read_location(inputs, recorded, str(source.path), source, wanted)

        # The last row of the last file may settle how the first is read.
        records = [json.loads(row["record"]) for row in written.records("evidence")]
        readings = settle(records, source, self.readings)
        self.readings = readings.to_store()

        finish = partial(_finish, source, wanted, _tested_cells(source.where, wanted), readings)
        kept = inputs.engine.apply(finish, rows=written["rows"])["rows"]
        self.filtered = (written["rows"].count or 0) - (kept.count or 0)
        return kept

    def read_attributes(self, inputs: Inputs, recorded: Mapping[str, str]) -> Rows | None:
        source = self.source
        if not source.sensitive_path:
            return None
        id_column = source.sensitive_id or str(source.id)
        wanted = Wanted(text=[id_column, *source.sensitive], values=[], ids=[id_column])
        without_sheet = source.model_copy(update={"sheet": None})  # The sheet is the main file's.
        return _read_location(inputs, recorded, source.sensitive_path, without_sheet, wanted)["rows"]


def _read_location(
    inputs: Inputs, recorded: Mapping[str, str], location: str, source: TableSource, wanted: Wanted
) -> Result:
    """Reads a Delta table or files into `rows`, with cells as they were written, and the `evidence` of those."""
    version = _delta_version_in(recorded.get(location) or inputs.delta_version(location))
    if version is not None:
        rows = inputs.delta_rows(location, version, partial(_pick_columns, location, wanted))
        return inputs.engine.apply(partial(_from_table, location, wanted), ["evidence"], rows=rows)
    files = inputs.files(location)
    for file in files:
        _refuse_revealing_folders(location, file.name, [*wanted.ids, *source.sensitive])
    return inputs.read_files(files, partial(_from_file, source, wanted), ["evidence"])


def _refuse_revealing_folders(location: str, file_name: str, secret_columns: Sequence[str]) -> None:
    """Refuses a folder such as `gender=female`. Every row keeps its file's name, in tables that are not sensitive."""
    partition_keys = set(map(header_key, partitions(file_name)))
    for column in secret_columns:
        if header_key(column) in partition_keys:
            raise InputError(f"{location}: its folder names hold {column!r}; write it without that partition")


def _delta_version_in(fingerprint: str | None) -> int | None:
    match = re.match(r"Delta version (\d+)", fingerprint or "")
    return int(match[1]) if match else None


def _pick_columns(name: str, wanted: Wanted, present: Sequence[str]) -> list[str]:
    """Returns those of a table's columns that are wanted. Refuses a table that lacks one, before any of it is read."""
    without_rows = pa.table([pa.nulls(0)] * len(present), list(present))
    read_table(name, without_rows, wanted)
    keys = {header_key(column) for column in (*wanted.columns, ROW_NUMBER)}
    return [column for column in present if header_key(column) in keys]


def _from_file(source: TableSource, wanted: Wanted, name: str, content: bytes | Path) -> Iterator[Tables]:
    for rows in read_file(name, content, wanted, source):
        yield _with_evidence(rows, wanted)


def _from_table(name: str, wanted: Wanted, rows: pa.Table) -> Tables:
    first_row = rows[ROW_NUMBER][0].as_py() if ROW_NUMBER in rows.column_names else None
    return _with_evidence(read_table(name, rows, wanted, first_row), wanted)


def _with_evidence(rows: pa.Table, wanted: Wanted) -> Tables:
    records = [json.dumps(record) for record in evidence(rows, wanted)]
    return {"rows": rows, "evidence": pa.table({"record": records})}


def _tested_cells(condition: str | None, wanted: Wanted) -> dict[str, str]:
    """Returns the wanted column that each name in the condition means."""
    if not condition:
        return {}
    cell_names = {}
    for name in where.columns_in(condition):
        cell_names[name] = next(column for column in wanted.columns if header_key(column) == header_key(name))
    return cell_names


def _finish(
    source: TableSource, wanted: Wanted, tested_cells: Mapping[str, str], readings: Readings, rows: pa.Table
) -> Tables:
    """Respells one piece of the input, applies `source.where` to it, and adds the ids."""
    respelt = respell(rows, readings)
    if source.where:
        respelt = where.kept(respelt, rows, source.where, tested_cells, readings.columns)
        # A column that was read only for the condition goes no further.
        named = [name for name in wanted.columns if name in (*source.text_columns, *source.value_columns)]
        respelt = with_columns(respelt, cells=packed(unpacked(respelt["cells"], named), len(respelt)))
    return {"rows": with_ids(respelt, source.id)}
