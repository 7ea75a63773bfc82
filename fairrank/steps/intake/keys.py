"""The keys by which rows of two inputs meet."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fairrank.columns import packed, single, with_columns
from fairrank.config.documents import KEY_SEPARATOR
from fairrank.errors import InputError
from fairrank.sources.tabular import header_key
from fairrank.steps.buckets import by_key
from fairrank.steps.intake import first_place
from fairrank.steps.intake.identify import with_text_cells

MOST_MISSPELT = 0.05
"""Of the keys without a match. A few can look alike by chance, as where ids differ by letter case."""


def by_loose_key(rows: pa.Table, columns: Sequence[str], count: int) -> pa.Table:
    """Sends raw rows to `count` buckets, with a `key` of these cells. Keys that differ only in spelling meet.

    The key is null if any of its cells is blank.
    """
    rows = with_text_cells(rows)
    cells = single(rows["cells"])
    by_header = dict(zip(map(header_key, cells.type.names), cells.flatten(), strict=True))
    key = pc.binary_join_element_wise(*(by_header[header_key(column)] for column in columns), KEY_SEPARATOR)
    return with_key_routed(with_columns(rows, key=key), count)


def with_key_routed(rows: pa.Table, count: int) -> pa.Table:
    """The same for rows that have their `key`."""
    return by_key(rows, loose(rows["key"]), count)


def loose(keys: Any) -> pa.Array:
    """The keys without their spelling: `1281`, `001281`, `1,281` and `1281.0` are all one."""
    without_decimals = pc.replace_substring_regex(pc.utf8_lower(single(keys)), r"[.,]0{1,2}$", "")
    without_punctuation = pc.replace_substring_regex(without_decimals, r"[^\pL\pN]", "")
    return pc.utf8_ltrim(without_punctuation, "0")


def unmatched(keys: pa.Array, others: pa.Array) -> pa.Array:
    return keys.filter(pc.invert(pc.is_in(keys, others)))


def misspelt(unmatched_keys: pa.Array, unmatched_others: pa.Array) -> pa.Array:
    """Those of the keys that would match one of the others but for their spelling."""
    return unmatched_keys.filter(pc.is_in(loose(unmatched_keys), loose(unmatched_others)))


def misspelt_error(first: Mapping[str, Any], count: int, others: str) -> InputError:
    """The refusal of an input in which `count` keys are `misspelt`. `first` is the place of the first."""
    return InputError(
        f"{first_place.spelt(first)}: this id, and {count - 1:,} more, match one in {others} "
        "but for their spelling (a decimal point, leading zeros, punctuation or letter case). "
        "Export the ids alike in both files."
    )


def without_rows(columns: Sequence[str]) -> pa.Table:
    """Stands for an input that has no rows in this bucket."""
    no_text = pa.array([], pa.string())
    return pa.table(
        {
            "source_file": no_text,
            "problem": no_text,
            "key": no_text,
            "row_number": pa.array([], pa.int64()),
            "cells": packed(dict.fromkeys(columns, no_text), 0),
        }
    )
