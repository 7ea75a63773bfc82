"""Arrow columns as the steps use them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.arrays.types import UNKNOWN, Array

APPLICATION = ["occupation", "pool", "candidate_id"]
"""The columns that name one application."""
COUNTED_CODES_A_ROW = 4
"""Up to so many possible codes for each row, counting them is quicker than sorting."""


def single(column: Any) -> pa.Array:
    """The column as one array, where it may be in chunks."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def packed(columns: Mapping[str, Any], rows: int) -> pa.Array:
    """Packs columns that the user named into one struct column, inside which their names cannot clash with ours."""
    if not columns:
        return pa.repeat(pa.scalar({}, pa.struct([])), rows)
    return pa.StructArray.from_arrays([single(column) for column in columns.values()], list(columns))


def unpacked(column: Any, names: Iterable[str]) -> dict[str, pa.Array]:
    """Takes these columns out of a `packed` one, or out of the map as which the lake stores it."""
    column = single(column)
    if pa.types.is_struct(column.type):
        return {name: pc.struct_field(column, [name]) for name in names}
    # Looking each name up in turn would read the whole map once for each.
    names = list(dict.fromkeys(names))
    entries = column.cast(pa.list_(pa.struct([column.type.key_field, column.type.item_field])))
    keys, values = entries.flatten().flatten()
    row = np.repeat(np.arange(len(column)), entries.value_lengths().fill_null(0))
    # For each name and row, the number of its entry. Those of other names go to a spare one, by the index -1.
    entry_of = np.full((len(names) + 1, len(column)), -1, np.int32)
    name_number = pc.index_in(keys, pa.array(names, pa.string())).fill_null(-1).to_numpy()
    entry_of[name_number[::-1], row[::-1]] = np.arange(len(keys))[::-1]  # Of two with one name, the first counts.
    return {name: values.take(pa.array(entry, mask=entry < 0)) for name, entry in zip(names, entry_of, strict=False)}


def fields_of(column: Any) -> dict[str, pa.Array]:
    """All the columns in a `packed` one."""
    return unpacked(column, column.type.names)


def with_columns(table: pa.Table, **columns: Any) -> pa.Table:
    """Adds or replaces columns. A plain value holds for every row."""
    all_columns = dict(zip(table.column_names, table.columns, strict=True))
    for name, column in columns.items():
        is_array = isinstance(column, pa.Array | pa.ChunkedArray | np.ndarray)
        all_columns[name] = column if is_array else pa.repeat(column, len(table))
    return pa.table(all_columns)


def blanked(column: Any, where: Any) -> Any:
    """The column, with null in the rows that the mask `where` marks."""
    return pc.if_else(where, pa.scalar(None, column.type), column)


def stacked(tables: Iterable[pa.Table]) -> pa.Table:
    """The rows of all the tables. A column that one of them lacks is null there."""
    return pa.concat_tables(list(tables) or [pa.table({})], promote_options="permissive")


def records(rows: Sequence[Mapping[str, Any]]) -> pa.Table:
    """Makes a table of rows, which need not have the same keys. NaN becomes null."""
    columns = {}
    for name in dict.fromkeys(chain.from_iterable(rows)):
        columns[name] = pa.array([row.get(name) for row in rows], from_pandas=True)
    return pa.table(columns)


def encode(column: Any) -> tuple[Array, tuple[str, ...]]:
    """Returns a code for each row, and the sorted names that the codes index. The code of null is UNKNOWN."""
    encoded = single(column).cast(pa.string()).dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    # Null reads the last entry, by the index -1.
    code_of_entry = np.append(np.argsort(order), UNKNOWN)
    codes = code_of_entry[encoded.indices.fill_null(-1).to_numpy()]
    return codes, tuple(encoded.dictionary.take(order).to_pylist())


def repeated(texts: Sequence[str | None], codes: Array) -> pa.Array:
    """The column `texts[codes]`, in which no text is copied."""
    return pa.array(texts, pa.string()).dictionary_encode().take(codes)


def combined(*codes: Array) -> Array:
    """Numbers from 0 the combinations of codes that occur, in their sorted order. A code may be UNKNOWN."""
    combination = np.zeros(len(codes[0]), np.int64)
    for code in codes:
        # Each code is one more digit, and UNKNOWN is its 0.
        base = code.max(initial=0) + 2
        combination = _renumbered(combination * base + code + 1)
    return combination


def _renumbered(codes: Array) -> Array:
    """The same codes from 0, without gaps."""
    if codes.max(initial=0) < COUNTED_CODES_A_ROW * len(codes):
        occurs = np.bincount(codes) > 0
        return (np.cumsum(occurs) - 1)[codes]
    return np.unique(codes, return_inverse=True)[1]


def firsts(codes: Array) -> Array:
    """The first row that has each code, in the order of the codes."""
    return np.unique(codes, return_index=True)[1]


def as_lists(matrix: Array, mask: Array | None = None) -> pa.Array:
    """Makes a matrix one column, with a list for each row. The cells that `mask` marks are null."""
    cells = pa.array(matrix.ravel(), mask=None if mask is None else mask.ravel())
    return pa.FixedSizeListArray.from_arrays(cells, matrix.shape[1])


def as_matrix(lists: Any) -> Array:
    """Makes a matrix of a column whose lists are equally long."""
    return single(lists).flatten().to_numpy(zero_copy_only=False).reshape(len(lists), -1)


def map_distinct(column: Any, convert: Callable[[Any], Any], kind: pa.DataType) -> pa.Array:
    """Converts a column to the type `kind`, calling `convert` once for each distinct value. Null stays null."""
    encoded = single(column).dictionary_encode()
    return pa.array([convert(value) for value in encoded.dictionary.to_pylist()], kind).take(encoded.indices)


def joined(table: pa.Table, names: Sequence[str]) -> pa.Array:
    """Joins the text of these columns into one key for each row."""
    return single(pc.binary_join_element_wise(*(table[name].cast(pa.string()) for name in names), "\0"))


def summed(table: pa.Table, keys: Sequence[str]) -> pa.Table:
    """The sum of every other column, for each combination of the keys."""
    others = [name for name in table.column_names if name not in keys]
    sums = table.group_by(keys, use_threads=False).aggregate([(name, "sum") for name in others])
    return sums.rename_columns({f"{name}_sum": name for name in others})


def sum_of(*figures: str) -> Callable[[pa.Table], pa.Table]:
    """A function that sums these columns of a table, for each combination of its other columns."""
    return lambda table: summed(table, [name for name in table.column_names if name not in figures])


def distinct(table: pa.Table) -> pa.Table:
    """Each different row once."""
    return table.group_by(table.column_names, use_threads=False).aggregate([]) if len(table) else table


def conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Gives the table the schema's columns and types. A column that it lacks is null."""
    columns = []
    for field in schema:
        column = table[field.name] if field.name in table.column_names else pa.nulls(len(table), field.type)
        if pa.types.is_struct(column.type):
            column = _as_map(single(column), field.type)
        columns.append(column.cast(field.type))
    return pa.table(columns, schema)


def _as_map(struct: pa.StructArray, kind: pa.MapType) -> pa.Array:
    """Makes each row of a struct a map from the names of its fields to their values."""
    names = [field.name for field in struct.type]
    row_count = len(struct)
    # A struct holds its values field after field, and a map holds them row after row.
    field_after_field = pa.chunked_array([column.cast(kind.item_type) for column in struct.flatten()], kind.item_type)
    row, field_number = np.divmod(np.arange(row_count * len(names)), max(len(names), 1))
    keys = pa.array(names, pa.string()).take(field_number)
    values = single(field_after_field.take(field_number * row_count + row))
    offsets = pa.array(np.arange(row_count + 1) * len(names), pa.int32())
    return pa.MapArray.from_arrays(offsets, keys, values, mask=struct.is_null())
