"""The contract of a reader, and what readers share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from fairrank.columns import packed, unpacked, with_columns
from fairrank.engines import Engine, Rows
from fairrank.sources.inputs import Inputs
from fairrank.sources.layout import JoinedInput


class Identity(NamedTuple):
    """The columns from which rows without an id get one."""

    content: Sequence[str]
    """The digest of these cells becomes the id."""
    sensitive: Sequence[str]
    """These put rows with the same content in order."""


class Cells(NamedTuple):
    """Raw rows, with the names of their cells."""

    rows: Rows
    names: list[str]


Joiner = Callable[[Cells, Cells, JoinedInput], Cells]
"""Adds the cells of a joined input to the applications."""


class Reader(ABC):
    """Reads one kind of source into rows of `source_file`, `row_number`, `problem` and `cells`."""

    raw_table = "raw_applicants"
    """The table of the lake that keeps those rows."""

    def __init__(self, source: Any) -> None:
        self.source = source
        self.readings: dict[str, dict[str, Any]] = {}
        """How each column's numbers and dates are read. Set it to those of a model; `read` updates it."""
        self.filtered = 0
        """How many rows `read` left out for `source.where`."""
        self.join: Joiner | None = None
        """Whoever reads a source with `join` sets this first."""

    def fingerprints(self, inputs: Inputs) -> dict[str, str]:
        """Returns each file or table that `read` would open, with its digest or version."""
        return {}

    @abstractmethod
    def read(self, inputs: Inputs, recorded: Mapping[str, str]) -> Rows:
        """Returns the source's rows, with a `candidate_id` if the source names an id.

        `recorded` is what `fingerprints` gave. Delta tables are read at those versions, whatever was committed since.
        """

    def read_attributes(self, inputs: Inputs, recorded: Mapping[str, str]) -> Rows | None:
        """Returns the rows of a second file that holds the sensitive attributes, if there is one."""
        return None

    def identity(self) -> Identity:
        """Returns the columns from which rows without an id get one."""
        source = self.source
        features = [name for name in source.features if name not in source.documents]
        content = [source.occupation, source.pool, *features, source.score, *source.document_keys]
        return Identity([name for name in content if name], source.sensitive)

    def derive(self, engine: Engine, raw: Rows) -> Rows:
        """Turns raw cells into the columns that the source's settings name."""
        return raw


class Record(NamedTuple):
    """What a reader that works row by row makes of one row."""

    cells: Sequence[str | None] | None = None
    problem: str | None = None
    """Why the row goes to the quarantine."""


def with_ids(rows: pa.Table, column: str | None) -> pa.Table:
    """Adds the cells of `column`, if one is named, as `candidate_id`."""
    if not column:
        return rows
    return with_columns(rows, candidate_id=unpacked(rows["cells"], [column])[column])


def content_of(file: bytes | Path) -> bytes:
    return file.read_bytes() if isinstance(file, Path) else file


def table_of(file_name: str, row_numbers: Sequence[int], records: Sequence[Record], columns: Sequence[str]) -> pa.Table:
    """Returns one file's records as a reader's table. `columns` names their cells."""
    table = pa.table({"row_number": pa.array(row_numbers, pa.int64()), "problem": _problems(records)})
    return with_columns(table, source_file=file_name, cells=_packed_cells(records, columns))


def derived(
    rows: pa.Table, reads: Sequence[str], writes: Sequence[str], derive: Callable[..., Record]
) -> dict[str, pa.Table]:
    """Replaces the cells `reads` of each sound row by the cells `writes`, which `derive` works out from them."""
    raw_columns = [cells.to_pylist() for cells in unpacked(rows["cells"], reads).values()]
    records = []
    for problem, *raw_cells in zip(rows["problem"].to_pylist(), *raw_columns, strict=True):
        records.append(Record(problem=problem) if problem else derive(*raw_cells))
    return {"rows": with_columns(rows, problem=_problems(records), cells=_packed_cells(records, writes))}


def _problems(records: Sequence[Record]) -> pa.Array:
    return pa.array([record.problem for record in records], pa.string())


def _packed_cells(records: Sequence[Record], columns: Sequence[str]) -> pa.Array:
    cells = {
        column: pa.array([record.cells[index] if record.cells else None for record in records], pa.string())
        for index, column in enumerate(columns)
    }
    return packed(cells, len(records))
