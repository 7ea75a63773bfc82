"""Parquet, and other tables that have types of their own."""

from collections.abc import Iterator
from typing import IO
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from fairrank.errors import InputError
from fairrank.sources.tabular import limits
from fairrank.sources.tabular.header import header_key, positions
from fairrank.sources.tabular.rows import DAMAGED_ID, LIST_END, LIST_SEPARATOR, LIST_START, Wanted, assemble
from fairrank.sources.tabular.strings import trimmed

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def read_table(name: str, table: pa.Table, wanted: Wanted, first_row: int | None = None) -> pa.Table:
    """Returns the wanted columns of a table in the form that `read_file` gives.

    Rows are numbered from `first_row`. Without it they have no numbers.
    """
    table = table.select(positions(name, table.column_names, wanted.columns))
    batches = table.to_batches() or [pa.RecordBatch.from_pylist([], table.schema)]
    parts = []
    for batch in batches:
        fields = [
            _field(name, column, cells, is_text=index < len(wanted.text), is_id=column in wanted.ids)
            for index, (column, cells) in enumerate(zip(wanted.columns, batch.columns, strict=True))
        ]
        if first_row is None:
            row_numbers = pa.nulls(len(batch), pa.int64())
        else:
            row_numbers = pa.array(np.arange(first_row, first_row + len(batch)))
            first_row += len(batch)
        parts.append(assemble(name, wanted, row_numbers, fields))
    return pa.concat_tables(parts)


def _field(name: str, column: str, cells: pa.Array, is_text: bool, is_id: bool) -> pa.Array:
    """Converts one column to text or to values, or refuses it."""
    if types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    try:
        if not is_id:
            cells = _unnested(cells)
        converted = _text(cells) if is_text else _values(cells)
    except pa.ArrowException:
        raise InputError(f"{name}: the column {column!r} holds no single numbers, dates or text.") from None
    if is_id and types.is_floating(cells.type):
        # Beyond its mantissa, a float makes one id of several.
        mantissa_bits = 24 if cells.type == pa.float32() else 53
        largest = pc.max(pc.abs(cells)).as_py() or 0
        if largest >= 2**mantissa_bits:
            raise InputError(f"{name}, column {column!r}: {DAMAGED_ID}")
    return converted


def _unnested(cells: pa.Array) -> pa.Array:
    """Returns lists, and the bands that `pandas.cut` makes, as they would be printed. Other cells stay as they are."""
    stored_type = getattr(cells.type, "storage_type", cells.type)
    if types.is_struct(stored_type) and stored_type.names == ["left", "right"]:
        return _bands_as_text(cells.view(stored_type), closed=getattr(cells.type, "closed", "right"))
    if hasattr(stored_type, "value_field"):
        return _lists_as_text(cells)
    return cells


def _bands_as_text(bands: pa.Array, closed: str) -> pa.Array:
    opening = "[" if closed in ("left", "both") else "("
    closing = "]" if closed in ("right", "both") else ")"
    left, right = map(_text, bands.flatten())
    return pc.binary_join_element_wise(opening, left, ", ", right, closing, "")


def _lists_as_text(cells: pa.Array) -> pa.Array:
    """Spells each list without its blank items. A list that has no others gives null."""
    items = _text(pc.list_flatten(cells))
    # The copy starts at offset 0, even if the cells are a slice of a longer array.
    row_of_item = pc.list_parent_indices(pa.concat_arrays([cells])).filter(items.is_valid())
    offsets = pa.array(np.searchsorted(row_of_item, np.arange(len(cells) + 1)), pa.int32())
    lists = pa.ListArray.from_arrays(offsets, items.drop_null(), mask=pa.array(np.diff(offsets) == 0))
    return pc.binary_join_element_wise(LIST_START, pc.binary_join(lists, LIST_SEPARATOR), LIST_END, "")


def _text(cells: pa.Array) -> pa.Array:
    """Returns cells of any type as trimmed strings."""
    if types.is_floating(cells.type):
        # pandas stores a column of whole numbers with gaps as floats.
        floats = _values(cells)
        integers = floats.cast(pa.int64(), safe=False)
        is_whole = pc.equal(integers.cast(pa.float64(), safe=False), floats)
        spelt = pc.if_else(is_whole, integers.cast(pa.string()), floats.cast(pa.string()))
        return pc.if_else(pc.is_nan(floats), None, spelt)
    if types.is_timestamp(cells.type):
        cells = _values(cells)
    return trimmed(cells.cast(pa.string()))


def _values(cells: pa.Array) -> pa.Array:
    """Returns numbers as floats, times and durations as hours, dates as local timestamps, and the rest as strings."""
    cell_type = cells.type
    if cell_type == pa.float64() or types.is_integer(cell_type):
        return cells.cast(pa.float64(), safe=False)
    if types.is_floating(cell_type) or types.is_decimal(cell_type):
        return cells.cast(pa.string()).cast(pa.float64())  # Through its digits, so that 0.1 stays 0.1.
    if types.is_duration(cell_type) or types.is_time(cell_type):
        ticks = cells.view(f"int{cell_type.bit_width}").cast(pa.float64(), safe=False)
        return pc.divide(ticks, np.timedelta64(1, "h") / np.timedelta64(1, cell_type.unit))
    if types.is_timestamp(cell_type):
        return pc.floor_temporal(pc.local_timestamp(cells), unit="second").cast(pa.timestamp("s"))
    if types.is_date(cell_type):
        return cells.cast(pa.timestamp("s"))
    return trimmed(cells.cast(pa.string()))


def read_parquet(name: str, stream: IO[bytes], wanted: Wanted) -> Iterator[pa.Table]:
    """Yields a Parquet file's rows in tables. A folder such as `job=nurse` in its path counts as a column."""
    import pyarrow.parquet as pq

    file = pq.ParquetFile(stream, buffer_size=limits.MB, pre_buffer=False)
    stored_columns = file.schema_arrow.names
    stored_keys = set(map(header_key, stored_columns))
    from_folders = {column: cell for column, cell in partitions(name).items() if header_key(column) not in stored_keys}
    positions(name, [*stored_columns, *from_folders], wanted.columns)  # Refuses even a file without rows.

    wanted_keys = set(map(header_key, wanted.columns))
    columns = [column for column in stored_columns if header_key(column) in wanted_keys]
    byte_count = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
    first_row = 1
    for batch in file.iter_batches(limits.rows_per_table(file.metadata.num_rows, byte_count), columns=columns):
        for column, cell in from_folders.items():
            batch = batch.append_column(column, pa.repeat(cell, len(batch)))
        yield read_table(name, pa.table(batch), wanted, first_row)
        first_row += len(batch)


def partitions(path: str) -> dict[str, str]:
    """Returns the column and value that each folder such as `job=nurse` in a file's path stands for."""
    values = {}
    for folder in path.split("/")[:-1]:
        column, equals, value = folder.partition("=")
        if equals:
            values[unquote(column)] = "" if value == _HIVE_NULL else unquote(value)
    return values
