"""Counts of faulty rows that remember where the first of them is, so that a message can point to it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from fairrank.columns import with_columns
from fairrank.errors import row_location

PLACE = ["source_file", "row_number"]


def count(rows: pa.Table, **labels: Any) -> pa.Table:
    """For each combination of the labels: the number of `rows`, and the file and row number of the first.

    A label is a column, or one value for all rows.
    """
    return merge(with_columns(rows.select(PLACE), rows=1, **labels))


def merge(counts: pa.Table) -> pa.Table:
    """Puts several results of `count` together."""
    if not len(counts):
        return counts
    labels = [name for name in counts.column_names if name not in (*PLACE, "rows")]
    ordered = in_input_order(counts)
    numbered = with_columns(ordered, position=np.arange(len(ordered)))
    totals = numbered.group_by(labels, use_threads=False).aggregate([("rows", "sum"), ("position", "min")])
    return with_columns(ordered.take(totals["position_min"]), rows=totals["rows_sum"])


def in_input_order(rows: pa.Table) -> pa.Table:
    return rows.sort_by([(name, "ascending") for name in PLACE])


def spelt(row: Mapping[str, Any]) -> str:
    """A row's place as a message gives it, such as `export.csv, row 14`."""
    return row_location(row["source_file"], row["row_number"])
