"""An employer's own export: text files, workbooks, Parquet, a Delta table, a catalog table or a DataFrame."""

import json
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from fairrank.config.documents import PathPattern
from fairrank.config.options import FileOptions
from fairrank.config.sources import Join, TableSource
from fairrank.engines import Result, Rows, Tables
from fairrank.errors import InputError, UsageError
from fairrank.progress import silenced
from fairrank.sources import conditions, where
from fairrank.sources.base import Cells, Reader, with_ids
from fairrank.sources.documents import folder
from fairrank.sources.inputs import Inputs
from fairrank.sources.layout import Absent, Layout, layout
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
"""`source.table` for a pandas or Arrow table from the Python API. The names of further ones start so."""
ROW_NUMBER = "fairrank row number"
"""The column in which the Python API numbers a DataFrame's rows."""


class Place(NamedTuple):
    """Where one input is, and how it is written."""

    location: str
    options: FileOptions
    is_table: bool
    """Whether it is a catalog's table or a caller's, and not a path."""


class TableReader(Reader):
    source: TableSource

    def __init__(self, source: Any) -> None:
        super().__init__(source)
        self._layout: Layout | None = None

    @property
    def wanted(self) -> Wanted:
        """The columns to read from the main and the joined inputs: those that the source names or tests."""
        source = self.source
        elsewhere = [*source.documents, *(source.sensitive if source.sensitive_path else ())]
        text_columns = [name for name in source.text_columns if name not in elsewhere]
        named = (*text_columns, *source.value_columns)
        only_tested = [name for name in conditions.tested_columns(source) if name not in named]
        return Wanted(
            text=text_columns,
            values=[*source.value_columns, *only_tested],
            ids=[source.id] if source.id else [],
        )

    def layout(self, inputs: Inputs) -> Layout:
        """Which input gives each column. The headers are looked at once, and only if there is something to join."""
        if not self.source.join:
            return Layout(self.wanted, [])
        if self._layout is None:
            self._layout = layout(self.wanted, self._main.location, self.source.join, partial(self._absent, inputs))
        return self._layout

    def fingerprints(self, inputs: Inputs) -> dict[str, str]:
        source = self.source
        plan = self.layout(inputs)
        fingerprints = _fingerprints(inputs, self._main, plan.main)
        for joined in plan.joined:
            fingerprints |= _fingerprints(inputs, _joined_place(joined.join, inputs), joined.wanted)
        if source.sensitive_path:
            fingerprints |= _fingerprints(inputs, self._second_file(inputs), self._wanted_attributes)
        for pattern in source.documents.values():
            fingerprints[pattern] = folder.fingerprint(PathPattern(pattern))
        return fingerprints

    def read(self, inputs: Inputs, recorded: Mapping[str, str]) -> Rows:
        plan = self.layout(inputs)
        trained = self.readings
        self.readings = {}
        # Without a join, one pass over the rows does everything.
        applications, count = self._read(inputs, recorded, self._main, plan.main, trained, finish=not plan.joined)
        rows = applications.rows
        for joined in plan.joined:
            assert self.join is not None
            place = _joined_place(joined.join, inputs)
            theirs, their_count = self._read(inputs, recorded, place, joined.wanted, trained)
            if count and not their_count:
                raise InputError(f"{place.location}: the joined input has no rows")
            added = self._cell_names(joined.supplied)
            applications = self.join(applications, Cells(theirs.rows, added), joined)
            rows = applications.rows
            count = rows.count or 0
        if plan.joined:
            rows = inputs.engine.apply(partial(_finish, self.source, self.readings), rows=rows)["rows"]
        self.filtered = count - (rows.count or 0)
        return rows

    def read_attributes(self, inputs: Inputs, recorded: Mapping[str, str]) -> Rows | None:
        if not self.source.sensitive_path:
            return None
        return _read_place(inputs, recorded, self._second_file(inputs), self._wanted_attributes, self.source)["rows"]

    @property
    def _main(self) -> Place:
        return Place(str(self.source.table or self.source.path), self.source, is_table=bool(self.source.table))

    def _second_file(self, inputs: Inputs) -> Place:
        location = str(self.source.sensitive_path)
        without_sheet = self.source.model_copy(update={"sheet": None})  # The sheet is the main file's.
        return Place(location, without_sheet, is_table=location in inputs.given)

    @property
    def _wanted_attributes(self) -> Wanted:
        id_column = self.source.sensitive_id or str(self.source.id)
        return Wanted(text=[id_column, *self.source.sensitive], values=[], ids=[id_column])

    def _cell_names(self, columns: Sequence[str]) -> list[str]:
        """The cells that these columns become: a tested one is also kept as it was written."""
        tested = conditions.tested_columns(self.source)
        return [*columns, *(where.as_written(column) for column in columns if column in tested)]

    def _read(
        self,
        inputs: Inputs,
        recorded: Mapping[str, str],
        place: Place,
        wanted: Wanted,
        trained: Mapping[str, dict],
        finish: bool = False,
    ) -> tuple[Cells, int]:
        """Reads and respells one input. Returns its rows, and how many there were before any was filtered."""
        written = _read_place(inputs, recorded, place, wanted, self.source)
        # The last row of the last file may settle how the first is read.
        records = [json.loads(row["record"]) for row in written.records("evidence")]
        readings = settle(records, place.options, trained)
        self.readings = readings.to_store() | self.readings
        step = partial(_respell, self.source, readings, finish)
        respelt = inputs.engine.apply(step, rows=written["rows"])["rows"]
        return Cells(respelt, self._cell_names(wanted.columns)), written["rows"].count or 0

    def _absent(self, inputs: Inputs, join: Join | None, columns: list[str]) -> Absent:
        """Which of these columns the main input or a joined one lacks. Of several files, the first is looked at."""
        place = self._main if join is None else _joined_place(join, inputs)
        wanted = Wanted(text=[], values=columns)
        pick_columns = partial(_pick_columns, place.location, wanted)
        try:
            if place.is_table:
                inputs.table_rows(place.location, None, pick_columns)
            elif (version := _delta_version_in(inputs.delta_version(place.location))) is not None:
                inputs.delta_rows(place.location, version, pick_columns)
            else:
                first_file = inputs.files(place.location)[:1]
                looked = inputs.read_files(first_file, partial(_absent_from_file, place.options, wanted), ["absent"])
                return {row["column"]: row["similar"] for row in looked.records("absent")}
        except InputError as error:
            if not error.absent_columns:
                raise
            return error.absent_columns
        return {}


def _joined_place(join: Join, inputs: Inputs) -> Place:
    if join.path.startswith(IN_MEMORY) and join.path not in inputs.given:
        raise UsageError(f"The study joined {join.path}, which is not stored. Give join again, or add its columns.")
    return Place(join.path, join, is_table=join.path in inputs.given)


def _fingerprints(inputs: Inputs, place: Place, wanted: Wanted) -> dict[str, str]:
    location = place.location
    if place.is_table:
        return {location: inputs.table_version(location, partial(_pick_columns, location, wanted))}
    if version := inputs.delta_version(location):
        return {location: version}
    return inputs.fingerprints(inputs.files(location))


def _read_place(
    inputs: Inputs, recorded: Mapping[str, str], place: Place, wanted: Wanted, source: TableSource
) -> Result:
    """Reads a table or files into `rows`, with cells as they were written, and the `evidence` of those."""
    location = place.location
    pick_columns = partial(_pick_columns, location, wanted)
    if place.is_table:
        rows = inputs.table_rows(location, _delta_version_in(recorded.get(location)), pick_columns)
    elif (version := _delta_version_in(recorded.get(location) or inputs.delta_version(location))) is not None:
        rows = inputs.delta_rows(location, version, pick_columns)
    else:
        files = inputs.files(location)
        for file in files:
            _refuse_revealing_folders(
                location, file.name, [source.id or "", source.sensitive_id or "", *source.sensitive]
            )
        return inputs.read_files(files, partial(_from_file, place.options, wanted), ["evidence"])
    return inputs.engine.apply(partial(_from_table, location, wanted), ["evidence"], rows=rows)


def _absent_from_file(options: FileOptions, wanted: Wanted, name: str, content: bytes | Path) -> Iterator[Tables]:
    try:
        with silenced(True):  # The file's remarks are made when it is really read.
            deque(read_file(name, content, wanted, options), maxlen=0)
    except InputError as error:
        if not error.absent_columns:
            raise
        absent = error.absent_columns
        yield {"absent": pa.table({"column": list(absent), "similar": pa.array(absent.values(), pa.string())})}


def _refuse_revealing_folders(location: str, file_name: str, secret_columns: Sequence[str]) -> None:
    """Refuses a folder such as `gender=female`. Every row keeps its file's name, in tables that are not sensitive."""
    partition_keys = set(map(header_key, partitions(file_name)))
    for column in secret_columns:
        if column and header_key(column) in partition_keys:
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


def _from_file(options: FileOptions, wanted: Wanted, name: str, content: bytes | Path) -> Iterator[Tables]:
    for rows in read_file(name, content, wanted, options):
        yield _with_evidence(rows, wanted)


def _from_table(name: str, wanted: Wanted, rows: pa.Table) -> Tables:
    first_row = rows[ROW_NUMBER][0].as_py() if ROW_NUMBER in rows.column_names else None
    return _with_evidence(read_table(name, rows, wanted, first_row), wanted)


def _with_evidence(rows: pa.Table, wanted: Wanted) -> Tables:
    records = [json.dumps(record) for record in evidence(rows, wanted)]
    return {"rows": rows, "evidence": pa.table({"record": records})}


def _respell(source: TableSource, readings: Readings, finish: bool, rows: pa.Table) -> Tables:
    """Respells one piece of an input. With `finish`, it also does what otherwise follows the joins."""
    respelt = respell(rows, readings)
    if tested := [column for column in conditions.tested_columns(source) if column in rows["cells"].type.names]:
        respelt = conditions.with_written(respelt, rows, tested)
    return _finish(source, readings.columns, respelt) if finish else {"rows": respelt}


def _finish(source: TableSource, readings: where.Readings, rows: pa.Table) -> Tables:
    """Applies the conditions to rows that have all their columns, and adds the ids."""
    if source.where or source.requires or source.join:
        rows = conditions.applied(rows, source, readings)
    return {"rows": with_ids(rows, source.id)}
