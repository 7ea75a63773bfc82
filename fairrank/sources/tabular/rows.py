"""The table that every format is read into."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import time, timedelta
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.errors import InputError, row_location
from fairrank.sources.tabular import limits
from fairrank.sources.tabular.strings import trimmed, utf8_of

Row = tuple[int, list[Any] | str]
"""A row's number, then its cells, or a string that says why it has none. A plain tuple is the quickest to make."""
STORED = "\u2060"
"""Starts a number that the file stores as one, whose point is never in doubt. Trimming takes it off typed text."""
# How a cell that is a real list is spelt as text.
LIST_START = '["'
LIST_SEPARATOR = '", "'
LIST_END = '"]'
DAMAGED_ID = "a spreadsheet has damaged the ids by treating them as numbers. Export the column again as text."
_SCIENTIFIC_NOTATION = r"^\d([.,]\d+)?[eE]\+\d+$"
_OVERHEAD_BYTES = 16
"""Roughly what a cell takes besides its text."""
_LARGEST_IN_FULL = 1e21
"""From here on a whole number is shown with an exponent."""


class Wanted(NamedTuple):
    """The columns to read. `text` stays as typed, `values` may hold numbers or dates, and `ids` are among `text`."""

    text: Sequence[str]
    values: Sequence[str]
    ids: Sequence[str] = ()

    @property
    def columns(self) -> list[str]:
        return [*self.text, *self.values]


def assemble(
    name: str, wanted: Wanted, row_numbers: pa.Array, fields: list[pa.Array], problems: Sequence[str | None] = ()
) -> pa.Table:
    """Builds the table of `source_file`, `row_number`, `problem` and `cells`. `fields` are the wanted columns."""
    for column, cells in zip(wanted.text, fields, strict=False):
        if column in wanted.ids:
            _refuse_damaged_ids(name, column, cells, row_numbers)
    return pa.table(
        {
            "source_file": pa.repeat(name, len(row_numbers)),
            "row_number": row_numbers,
            "problem": pa.array(problems, pa.string()) if problems else pa.nulls(len(row_numbers), pa.string()),
            "cells": pa.StructArray.from_arrays(fields, wanted.columns),
        }
    )


def _refuse_damaged_ids(name: str, column: str, ids: pa.Array, row_numbers: pa.Array) -> None:
    """Refuses ids such as `1.23E+15`, whose last digits a spreadsheet has dropped."""
    if ord("+") not in utf8_of(ids).data:
        return
    damaged_rows = row_numbers.filter(pc.match_substring_regex(ids, _SCIENTIFIC_NOTATION))
    if len(damaged_rows):
        raise InputError(f"{row_location(name, damaged_rows[0].as_py())}, column {column!r}: {DAMAGED_ID}")


def gather(name: str, wanted: Wanted, rows: Iterable[Row]) -> Iterator[pa.Table]:
    """Collects rows that were read one by one into tables of a bounded size."""
    unread = iter(rows)
    width = len(wanted.columns)
    while True:
        row_numbers = []
        problems: list[str | None] = []
        # One flat list: keeping a list for each row would spend much of the time in the garbage collector.
        cells: list[Any] = []
        size = 0
        for number, row in unread:
            row_numbers.append(number)
            if isinstance(row, str):
                problems.append(row)
                cells += [""] * width
            else:
                problems.append(None)
                cells += row
            size += _OVERHEAD_BYTES * width + sum([len(cell) for cell in row if type(cell) is str])
            if size > limits.TABLE_BYTES // 2:
                break
        if not row_numbers:
            return
        fields = [_as_strings(cells[index::width], holds_values=index >= len(wanted.text)) for index in range(width)]
        yield assemble(name, wanted, pa.array(row_numbers, pa.int64()), fields, problems)


def _as_strings(cells: list[Any], holds_values: bool) -> pa.Array:
    """Turns one column's cells, which may be of any type, into trimmed strings."""
    if set(map(type, cells)) == {str}:
        return trimmed(pa.array(cells, pa.string()))
    texts = trimmed(pa.array(map(shown, cells), pa.string()))
    if not holds_values:
        return texts
    stored_numbers = pa.array(map(_stored_number, cells), pa.string())
    return pc.coalesce(stored_numbers, texts)


def _stored_number(cell: Any) -> str | None:
    """Spells a float, or a time or duration in hours, so that it cannot be misread. Other cells give None."""
    if isinstance(cell, time):
        cell = timedelta(hours=cell.hour, minutes=cell.minute, seconds=cell.second)
    if isinstance(cell, timedelta):
        cell = cell / timedelta(hours=1)
    if not isinstance(cell, float):
        return None
    return shown(cell) if cell.is_integer() else STORED + shown(cell)


def shown(cell: Any) -> str:
    """Returns a cell of any type as a spreadsheet shows it."""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < _LARGEST_IN_FULL:
        return str(int(cell))
    return str(cell)
