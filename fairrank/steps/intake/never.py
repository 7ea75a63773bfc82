"""Checks `source.never` against the input, since a misspelt value would keep its points unnoticed."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from fairrank.columns import records
from fairrank.config.sources import Source
from fairrank.errors import InputError
from fairrank.features import KINDS
from fairrank.sources.tabular import as_text

UNITS = {"category": "value", "list": "item", "text": "word or phrase"}
"""The kinds that have something to bar."""


def occurrences(cells: Mapping[str, pa.Array], source: Source) -> pa.Table:
    """A row for each barred value that this piece of a study's input holds, for each kind that its column may be."""
    found = []
    for column, barred in source.never.items() if source.score else ():
        distinct_cells = as_text(cells[column]).unique()
        for kind in UNITS:
            if source.kinds.get(column, kind) == kind:
                values = KINDS[kind].parse(distinct_cells)
                present = KINDS[kind].holds(values, barred)
                found += [{"column": column, "kind": kind, "value": value, "pieces": 1} for value in present]
    return records(found)


def remarks(occurring: Sequence[Mapping[str, Any]], kinds: Mapping[str, str], source: Source) -> list[str]:
    """Lines on the barred values that no application of a study has. Refuses a feature that has nothing to bar."""
    present = {(row["column"], row["kind"], row["value"]) for row in occurring}
    lines = []
    for column, barred in source.never.items() if source.score else ():
        kind = kinds[column]
        if kind not in UNITS:
            raise InputError(
                f"source.never: {column!r} was read as a {kind}, which has no levels, items or terms. "
                "Take it out of source.features, or name another kind in source.kinds."
            )
        if absent := [repr(value) for value in barred if (column, kind, value) not in present]:
            lines.append(f"  source.never: no application has the {UNITS[kind]} {' or '.join(absent)} in {column}")
    return lines
