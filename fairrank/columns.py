"""Arrow columns as the steps use them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.arrays.types import UNKNOWN, Array

APPLICATION = ["occupation", "pool", "candidate_id"]
"""The columns that name one application."""


def single(column: Any) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def packed(columns: Mapping[str, Any], rows: int) -> pa.Array:
    """Columns with the user's names as one column, where those names cannot clash with ours."""
    if not columns:
        return pa.repeat(pa.scalar({}, pa.struct([])), rows)
    return pa.StructArray.from_arrays([single(column) for column in columns.values()], list(columns))


def unpacked(column: Any, names: Iterable[str]) -> dict[str, pa.Array]:
    """The reverse of `packed`. The lake stores such a column as a map."""
    column = single(column)
    if pa.types.is_struct(column.type):
        return {name: pc.struct_field(column, [name]) for name in names}
    return {name: pc.map_lookup(column, name, "first") for name in names}


def with_columns(table: pa.Table, **columns: Any) -> pa.Table:
    """Adds or replaces columns. A plain value holds for every row."""
    filled = {
        name: column if isinstance(column, pa.Array | pa.ChunkedArray | np.ndarray) else pa.repeat(column, len(table))
        for name, column in columns.items()
    }
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | filled)


def blanked(column: Any, where: Any) -> Any:
    return pc.if_else(where, pa.scalar(None, column.type), column)


def stacked(tables: Iterable[pa.Table]) -> pa.Table:
    return pa.concat_tables(list(tables) or [pa.table({})], promote_options="permissive")


def records(rows: Sequence[Mapping[str, Any]]) -> pa.Table:
    """Rows need not have the same keys. NaN becomes null."""
    names = dict.fromkeys(name for row in rows for name in row)
    return pa.table({name: pa.array([row.get(name) for row in rows], from_pandas=True) for name in names})


def encode(column: Any) -> tuple[Array, tuple[str, ...]]:
    """Codes and the sorted names that they index. Null is UNKNOWN."""
    encoded = single(column).cast(pa.string()).dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    codes = np.append(np.argsort(order), UNKNOWN)[encoded.indices.fill_null(-1).to_numpy()]
    return codes, tuple(encoded.dictionary.take(order).to_pylist())


def combined(*codes: Array) -> Array:
    """One code, from 0, for each combination that occurs. They sort as the combinations do."""
    found = np.zeros(len(codes[0]), np.int64)
    for own in codes:
        found = found * (own.max(initial=0) + 2) + own + 1
        # Counting is quicker than sorting, unless most combinations do not occur.
        dense = found.max(initial=0) < 4 * len(found)
        found = (np.cumsum(np.bincount(found) > 0) - 1)[found] if dense else np.unique(found, return_inverse=True)[1]
    return found


def firsts(codes: Array) -> Array:
    """The first row of each code."""
    return np.unique(codes, return_index=True)[1]


def as_lists(matrix: Array, mask: Array | None = None) -> pa.Array:
    """A matrix as one column."""
    return pa.FixedSizeListArray.from_arrays(
        pa.array(matrix.ravel(), mask=mask if mask is None else mask.ravel()), matrix.shape[1]
    )


def as_matrix(lists: Any) -> Array:
    return single(lists).flatten().to_numpy(zero_copy_only=False).reshape(len(lists), -1)


def each_value(column: Any, convert: Callable[[Any], Any], kind: pa.DataType) -> pa.Array:
    """Calls `convert` once for each distinct value. Null stays null."""
    encoded = single(column).dictionary_encode()
    return pa.array([convert(value) for value in encoded.dictionary.to_pylist()], kind).take(encoded.indices)


def joined(table: pa.Table, names: Sequence[str]) -> pa.Array:
    """Several text columns as one key."""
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
    """With the schema's columns and types. A column that the table lacks is null."""
    columns = []
    for field in schema:
        column = table[field.name] if field.name in table.column_names else pa.nulls(len(table), field.type)
        columns.append(_as_map(single(column), field.type) if pa.types.is_struct(column.type) else column)
    return pa.table([column.cast(field.type) for column, field in zip(columns, schema, strict=True)], schema)


def _as_map(struct: pa.StructArray, kind: pa.MapType) -> pa.Array:
    names, rows = [field.name for field in struct.type], len(struct)
    values = pa.chunked_array([column.cast(kind.item_type) for column in struct.flatten()], kind.item_type)
    row, place = np.divmod(np.arange(rows * len(names)), max(len(names), 1))
    offsets = pa.array(np.arange(rows + 1) * len(names), pa.int32())
    keys = pa.array(names, pa.string()).take(place)
    return pa.MapArray.from_arrays(offsets, keys, single(values.take(place * rows + row)), mask=struct.is_null())
