"""One of several values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairrank.arrays.types import UNKNOWN, Array
from fairrank.columns import blanked, encode, map_distinct
from fairrank.features.base import ColumnKind, as_level


class Coded(NamedTuple):
    codes: Array
    """Each row's value as a number, or UNKNOWN for a blank."""
    code_of: dict[str, int]


class Category(ColumnKind):
    stored_in = "categories"
    most_columns = 20
    most_flags = 300

    def parse(self, cells: pa.Array) -> pa.Array:
        return map_distinct(cells.cast(pa.string()), as_level, pa.string())

    def without(self, values: pa.Array, barred: Sequence[str]) -> pa.Array:
        return blanked(values, pc.is_in(values, self.parse(pa.array(barred, pa.string()))))

    def uses(self, values: pa.Array) -> tuple[Array, pa.Array]:
        return np.arange(len(values)), values

    def prepare(self, values: pa.Array) -> Coded:
        codes, names = encode(values)
        return Coded(codes, {name: code for code, name in enumerate(names)})

    def columns(self, prepared: Coded, rows: Array, levels: Sequence[str]) -> list[Array]:
        """Returns a column of 0 and 1 for each level. Another value is 0 in all of them, and a blank is NaN."""
        codes = prepared.codes[rows]
        is_blank = codes == UNKNOWN
        unused_code = len(prepared.code_of)
        return [np.where(is_blank, np.nan, codes == prepared.code_of.get(level, unused_code)) for level in levels]
