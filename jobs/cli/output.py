"""Query results as a table, CSV or JSON on standard output."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterator
from decimal import Decimal
from enum import StrEnum
from itertools import islice
from typing import Any

import pyarrow as pa
from rich.cells import cell_len

from fairrank.report.formats import readable

MOST_SHOWN = 1000
"""Rows in a table. CSV and JSON give all."""
FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")
"""A spreadsheet would run a cell that starts like this."""

Row = tuple[Any, ...]


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def show(batches: pa.RecordBatchReader, output_format: Format = Format.table, rule: bool = True) -> None:
    """Prints a query's rows. With `rule`, a table has a line under its header."""
    names = batches.schema.names
    rows = _rows(batches)
    if output_format == Format.csv:
        _print_csv(names, rows)
    elif output_format == Format.json:
        _print_json(names, rows)
    else:
        _print_table(names, rows, rule)


def _rows(batches: pa.RecordBatchReader) -> Iterator[Row]:
    """Yields tuples and not dicts, since two columns may share a name."""
    for batch in batches:
        columns = [column.to_pylist(maps_as_pydicts="strict") for column in batch.columns]
        yield from zip(*columns, strict=True)


def _print_table(names: list[str], rows: Iterator[Row], rule: bool) -> None:
    """Prints aligned columns. They are never wrapped or cut to fit the terminal, because half a number misleads."""
    shown = list(islice(rows, MOST_SHOWN))
    columns = range(len(names))
    is_numeric = [any(isinstance(row[column], int | float | Decimal) for row in shown) for column in columns]
    lines = [[readable(value) for value in row] for row in (names, *shown)]
    widths = [max(cell_len(line[column]) for line in lines) for column in columns]
    if rule:
        lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        cells = [_padded(line[column], widths[column], align_right=is_numeric[column]) for column in columns]
        print("  ".join(cells).rstrip())
    if next(rows, None) is not None:
        print(f"(the first {MOST_SHOWN:,} rows; --format csv gives all)")


def _padded(text: str, width: int, align_right: bool) -> str:
    # Not str.rjust: some characters fill two places of a terminal.
    padding = " " * (width - cell_len(text))
    return padding + text if align_right else text + padding


def _print_csv(names: list[str], rows: Iterator[Row]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_csv_cell, names))
    writer.writerows(map(_csv_cell, row) for row in rows)


def _csv_cell(value: Any) -> Any:
    """Turns a map or list into JSON, and marks a text that looks like a formula as text."""
    if isinstance(value, dict | list):
        return json.dumps(value, default=str)
    if isinstance(value, str) and FORMULA_START.match(value):
        return f"'{value}"
    return value


def _print_json(names: list[str], rows: Iterator[Row]) -> None:
    """Prints an array with one object a line. A column whose name is taken gets its position added."""
    keys = [f"{name}_{position}" if name in names[:position] else name for position, name in enumerate(names)]
    print("[", end="")
    separator = "\n"
    for row in rows:
        record = dict(zip(keys, map(_json_value, row), strict=True))
        print(separator + json.dumps(record, default=str), end="")
        separator = ",\n"
    print("\n]")


def _json_value(value: Any) -> Any:
    """Turns a decimal into a number, and NaN and infinity, which JSON lacks, into null."""
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    if isinstance(value, list):
        return list(map(_json_value, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
