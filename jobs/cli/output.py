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


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def show(result: pa.RecordBatchReader, form: Format = Format.table, rule: bool = True) -> None:
    names = result.schema.names
    rows = (
        row
        for batch in result
        for row in zip(*(column.to_pylist(maps_as_pydicts="strict") for column in batch.columns), strict=True)
    )
    if form == Format.table:
        _table(names, rows, rule)
    else:
        {Format.csv: _csv, Format.json: _json}[form](names, rows)


def _table(names: list[str], rows: Iterator[tuple[Any, ...]], rule: bool) -> None:
    """Never wrapped or cut to fit the terminal: half a number misleads."""
    shown = list(islice(rows, MOST_SHOWN))
    numeric = [any(isinstance(row[i], int | float | Decimal) for row in shown) for i in range(len(names))]
    lines = [[readable(value) for value in row] for row in (names, *shown)]
    widths = [max(cell_len(line[i]) for line in lines) for i in range(len(names))]
    for line in (lines[0], *[["-" * width for width in widths]] * rule, *lines[1:]):
        gaps = [" " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True)]
        print(
            "  ".join(
                gap + text if right else text + gap for text, gap, right in zip(line, gaps, numeric, strict=True)
            ).rstrip()
        )
    if next(rows, None) is not None:
        print(f"(the first {MOST_SHOWN:,} rows; --format csv gives all)")


def _csv(names: list[str], rows: Iterator[tuple[Any, ...]]) -> None:
    def text(value: Any) -> Any:
        if isinstance(value, dict | list):
            return json.dumps(value, default=str)
        # A spreadsheet would run these as formulas.
        return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value) else value

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(text, names))
    writer.writerows(map(text, row) for row in rows)


def _json(names: list[str], rows: Iterator[tuple[Any, ...]]) -> None:
    def plain(value: Any) -> Any:
        if isinstance(value, Decimal):
            return int(value) if value == int(value) else float(value)
        if isinstance(value, list):
            return list(map(plain, value))
        return None if isinstance(value, float) and not math.isfinite(value) else value

    keys = [name if name not in names[:i] else f"{name}_{i}" for i, name in enumerate(names)]
    print("[", end="")
    for i, row in enumerate(rows):
        print("," * (i > 0), json.dumps(dict(zip(keys, map(plain, row), strict=True)), default=str), sep="\n", end="")
    print("\n]")
