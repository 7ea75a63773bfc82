"""Turns cells into values, once it is settled how each column is read."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.sources.tabular.readings import Readings
from fairrank.sources.tabular.shapes import by_shape
from fairrank.sources.tabular.strings import as_text, trimmed
from fairrank.sources.tabular.units import period_factor
from fairrank.sources.tabular.values import FORMS, meaning_of, plain_floats


def respell(rows: pa.Table, readings: Readings) -> pa.Table:
    """Returns rows of one file with each column of values as floats, or else as strings in one spelling."""
    if not len(rows):
        return rows
    file = rows["source_file"][0].as_py()
    names = [field.name for field in rows["cells"].type]
    # A column that is wanted both as text and as values is there twice, with the values last.
    last_index = {name: index for index, name in enumerate(names)}
    chunks = [chunk.flatten() for chunk in rows["cells"].chunks if len(chunk)]
    for column in readings.columns.keys() & names:
        index = last_index[column]
        reading = readings.columns[column] | readings.files.get((file, column), {})
        respelt = [_respelt(fields[index], column, reading) for fields in chunks]
        all_floats = all(cells.type == pa.float64() for cells in respelt)
        for fields, cells in zip(chunks, respelt, strict=True):
            fields[index] = cells if all_floats else as_text(cells)
    packed = pa.chunked_array(pa.StructArray.from_arrays(fields, names) for fields in chunks)
    return rows.set_column(rows.column_names.index("cells"), "cells", packed)


def _respelt(cells: pa.Array, column: str, reading: Mapping[str, Any]) -> pa.Array:
    is_text = reading["kind"] == "text"
    if cells.type != pa.string():
        if cells.type != pa.float64():
            return as_text(cells)
        return as_text(_finite(cells)) if is_text else _finite(cells)
    if is_text:
        return _without_gaps(cells)
    if reading["decimal"] != ",":
        floats = plain_floats(cells)
        if floats is not None:
            return _finite(floats)
    return _read_by_shape(cells, column, reading)


def _finite(floats: pa.Array) -> pa.Array:
    is_finite = pc.is_finite(floats)
    return pc.if_else(is_finite, floats, None) if is_finite.false_count else floats


def _without_gaps(cells: pa.Array) -> pa.Array:
    """Returns the text with null for each spelling of a gap, such as `N/A`."""
    gaps = next(by_shape(cells, FORMS))
    is_filled = cells.is_valid().to_numpy(zero_copy_only=False)
    is_filled[gaps.positions] = False
    return trimmed(pc.if_else(is_filled, cells, None))


def _read_by_shape(cells: pa.Array, column: str, reading: Mapping[str, Any]) -> pa.Array:
    """Returns floats if every cell is a number or a gap. Otherwise strings, in which unreadable cells stay as typed."""
    numbers = np.full(len(cells), np.nan)
    seconds = np.full(len(cells), np.nan)
    is_unread = cells.is_valid().to_numpy(zero_copy_only=False)
    for shape, positions, digits in by_shape(cells, FORMS):
        if shape is None:
            is_unread[positions] = False
        elif meaning := meaning_of(shape, digits):
            # A cell that makes sense only under the other choice is read under that one.
            any_reading = np.fmax(*meaning.values.values())
            settled = meaning.values.get(reading[meaning.setting], any_reading)
            values = np.where(np.isnan(settled), any_reading, settled)
            target = numbers if meaning.setting == "decimal" else seconds
            target[positions] = values * period_factor(meaning.unit, column)
            is_unread[positions] = np.isnan(any_reading)

    floats = pa.array(numbers, mask=~np.isfinite(numbers))
    is_date = np.isfinite(seconds)
    if not is_unread.any() and not is_date.any():
        return floats
    moments = pa.array(seconds, mask=~is_date).cast(pa.int64()).cast(pa.timestamp("s"))
    return pc.coalesce(as_text(moments), as_text(floats), pc.if_else(is_unread, cells, None))
